"""Submodules and Git LFS files are filled from what the user's clone already has."""

import shutil

import pytest
from harness import ADDS_UP, BROKEN, DONE, FIX, FIXED, RUNS_TOTAL, ending
from tools import needs

from supervisor import SupervisorError
from supervisor.testing import bash, claim, write


def test_a_submodule_is_filled_from_local_objects(project, model):
    library = project.folder / "library"
    project.git("init", "-q", str(library))
    (library / "rates.py").write_text("VAT = 0\n")
    project.git("-C", str(library), "add", ".")
    project.git("-C", str(library), "commit", "-qm", "Start")
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library), "library")
    project.commit({"shop.py": "import library.rates\n" + BROKEN})
    shutil.rmtree(library)
    model.script(
        "maker", [write("shop.py", "import library.rates\n" + FIXED), bash("echo 1/0 > library/rates.py"), claim()]
    )
    summary = project.embed(checks=[RUNS_TOTAL])
    assert ending(summary) == DONE and "changed library," in summary["warnings"][-1]
    assert project.git("diff", "--name-only", "main", "supervisor/job") == "shop.py"

    project.git("submodule", "deinit", "-q", "library")
    model.script("maker", [claim("blocked")])
    empty = project.embed(name="empty", checks=[RUNS_TOTAL])
    assert any("git submodule update --init" in warning for warning in empty["warnings"])


def test_lfs_is_filled_from_local_objects_or_refused(project, model):
    needs(project, "git-lfs")
    project.git("lfs", "install")
    project.commit({".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n", "data.bin": "real content"})
    model.script("maker", [bash("echo edited > data.bin; git stash"), *FIX])
    assert ending(project.embed(checks=[f"grep -q real data.bin && {ADDS_UP}"])) == DONE
    assert project.git("diff", "--name-only", "main", "supervisor/job") == "shop.py"
    shutil.rmtree(project.root / ".git/lfs/objects")
    project.write({"data.bin": None})
    with pytest.raises(SupervisorError, match="git lfs pull"):
        project.embed(name="missing")
