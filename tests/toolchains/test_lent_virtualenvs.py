"""The user's virtualenv is lent to the checks wherever it is, and is never changed."""

import sys
import sysconfig
import tempfile

from harness import DONE, FIX, ending

from supervisor.testing import bash


def test_the_active_virtualenv_is_lent_and_never_changed(project, model):
    venv = project.folder / "elsewhere"
    project.sh(sys.executable, "-m", "venv", "--without-pip", str(venv))
    packages = next(venv.glob("lib/*/site-packages"))
    (packages / "ours.pth").write_text(sysconfig.get_path("purelib"))
    project.env |= {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin:{project.env['PATH']}"}
    model.script("maker", [bash(f"touch {packages}/planted.pth && echo wrote-$((1+1))"), *FIX])
    assert ending(project.embed(checks=["python -m pytest -q"])) == DONE
    assert any("wrote-2" in call.text for call in model.calls) and not (packages / "planted.pth").exists()


def test_a_virtualenv_inside_an_ignored_folder_and_a_script_under_tmp(project, model):
    project.commit({".gitignore": ".direnv/\n"})
    project.sh(sys.executable, "-m", "venv", "--without-pip", ".direnv/python")
    project.env["VIRTUAL_ENV"] = str(project.root / ".direnv/python")
    with tempfile.NamedTemporaryFile("w", dir="/tmp") as script:
        print("import sys; assert '.direnv' in sys.prefix", file=script, flush=True)
        assert ending(project.embed(checks=[f".direnv/python/bin/python {script.name}"])) == DONE
