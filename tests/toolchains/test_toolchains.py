"""With no configuration, a run goes red on broken code and green on fixed code, on real toolchains."""

import json
import os
import shutil
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest
from confined import Confined
from harness import BROKEN, DONE, FIX, FIXED, PYTEST, ending, finding, statuses
from tools import needs

from supervisor import SupervisorError
from supervisor.testing import bash, claim, hunt, write

PYPROJECT = """[project]
name = "shop"
version = "1"
requires-python = ">=3.11"

[dependency-groups]
dev = ["pytest"]

[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"
"""
# What package managers need in order to reach their registries. Only the fixtures' own installs get these.
REGISTRY = ("PIP_", "UV_", "NPM_", "npm_", "SSL_", "NODE_EXTRA", "REQUESTS_CA", "HTTP", "http", "NO_PROXY", "no_proxy")


def install(project, *command):
    project.sh(*command, **{k: v for k, v in os.environ.items() if k.startswith(REGISTRY) or k == "HOME"})


def src_layout(project):
    ignored = ".venv/\n*.egg-info/\nbuild/\nuv.lock\n"
    project.commit(
        {"shop.py": None, "src/shop/__init__.py": BROKEN, "pyproject.toml": PYPROJECT, ".gitignore": ignored}
    )


def red_then_green(project, model, check, path, wrong, right, **options):
    """The user's checkout is fixed, so a check that imported it would pass the wrong claim."""
    project.write({path: right})
    model.script(
        "maker", [write(path, wrong), claim()], [write(path, right), bash(f"{check} && echo agent-$((1+1))"), claim()]
    )
    summary = project.embed(checks=[check], **options)
    assert (ending(summary), summary["passes"]) == (DONE, 2)
    assert "agent-2" in model.calls[-3].text + model.calls[-4].text, "the maker's own shell could not run the check"
    return summary


def test_a_pip_virtualenv_with_an_editable_install(project, model):
    src_layout(project)
    project.sh(sys.executable, "-m", "venv", ".venv")
    install(project, ".venv/bin/pip", "install", "-q", "-e", ".", "pytest")
    red_then_green(project, model, "pytest -q", "src/shop/__init__.py", BROKEN + "\n", FIXED)

    assert Confined(project, sandbox="off").attempt("pytest -q")[0] == 1  # the user's own files would pass

    install(project, ".venv/bin/pip", "install", "-q", "--force-reinstall", ".")
    calls = len(model.calls)
    with pytest.raises(SupervisorError, match=r'(?s)site-packages/shop.*\n    setup = "python3 -m venv'):
        project.embed(name="copy", checks=["PYTHONPATH=tests pytest -q"])
    assert len(model.calls) == calls and project.git("branch", "--list", "supervisor/copy") == ""


def test_a_uv_project(project, model):
    needs(project, "uv")
    src_layout(project)
    install(project, "uv", "sync", "-q", "--python", sys.executable)
    red_then_green(project, model, "uv run pytest -q", "src/shop/__init__.py", BROKEN + "\n", FIXED)


@pytest.mark.parametrize("sandbox", ["required", "off"])
def test_an_npm_workspace_with_vitest(project, model, sandbox):
    needs(project, "npm")
    root = {"private": True, "workspaces": ["packages/*"], "scripts": {"test": "vitest run"}}
    project.commit(
        {
            ".gitignore": "node_modules/\npackage-lock.json\n",
            "package.json": json.dumps(root | {"devDependencies": {"vitest": "^3", "vite": "^6"}}),
            "packages/sum/package.json": json.dumps(
                {"name": "sum", "version": "1.0.0", "type": "module", "main": "index.js"}
            ),
            "packages/sum/index.js": "export const sum = (a, b) => a - b\n",
            "packages/app/package.json": json.dumps({"name": "app", "type": "module", "dependencies": {"sum": "*"}}),
            "packages/app/sum.test.js": (
                "import { test, expect } from 'vitest'\nimport { sum } from 'sum'\n"
                "test('sum', () => expect(sum(1, 2)).toBe(3))\n"
            ),
        }
    )
    install(project, "npm", "install", "--silent", "--no-audit", "--no-fund", "--prefer-offline")
    project.env["npm_config_update_notifier"] = "false"
    before = sorted(path.name for path in (project.root / "node_modules").iterdir())
    wrong, right = (f"export const sum = (a, b) => a {operator} b\n" for operator in "*+")
    summary = red_then_green(project, model, "npm test", "packages/sum/index.js", wrong, right, sandbox=sandbox)
    assert not any("inventory" in warning for warning in summary["warnings"])
    assert sorted(path.name for path in (project.root / "node_modules").iterdir()) == before


def test_javascript_that_never_reaches_the_code_proves_nothing(project, model):
    needs(project, "node")
    project.commit({"half.js": "exports.half = x => undefined_in_the_source\n"})
    contents = {
        "syntax.js": "foo(",
        "global.js": "describe('x', () => {})",
        "inner.js": "require('node:test')('x', () => { nope() })",
        "export.mjs": "import { nothing } from 'node:fs'",
        "real.js": "require('node:test')('x', () => { require('./half').half(1) })",
    }
    reported = [
        finding(path, path=path, content=text, command=f"node --test {path}") for path, text in contents.items()
    ]
    model.script("hunter", hunt(*reported), hunt())
    assert statuses(project.hunt(level="L1", checks=["true"])) == ["suspected"] * 4 + ["confirmed"]


def test_a_go_sweep_with_a_wrong_result_a_crash_and_a_test_that_does_not_compile(project, model):
    needs(project, "go")
    source = "package calc\n\nfunc Half(x int) int { return x / 3 }\n\nfunc Run(c chan int) { go panic(1); <-c }\n"
    project.commit({"go.mod": "module calc\n\ngo 1.19\n", "calc.go": source})

    def reported(name, body, line):
        content = f'package calc\n\nimport "testing"\n\nfunc Test{name}(t *testing.T) {{ {body} }}\n'
        return finding(name, path=f"{name}_test.go", content=content, command=f"go test -run Test{name} .", line=line)

    half, crash = reported("Half", "if Half(4) != 2 { t.Fail() }", 3), reported("Run", "Run(make(chan int))", 5)
    model.script("hunter", hunt(half, crash, reported("Slip", "nothing()", 9)), hunt())
    model.script("maker", [write("calc.go", source.replace("/ 3", "/ 2").replace("go panic(1); <-c", "")), claim()])
    events = []
    summary = project.hunt(on_event=events.append, checks=[{"cmd": "go test ./...", "repeat": 2}])
    assert (ending(summary), statuses(summary)) == (DONE, ["fixed", "fixed", "suspected"])
    assert not any("(cached)" in event.results[0].excerpt for event in events if event.kind == "checked")


def test_a_cargo_crate_where_a_new_ignore_is_caught(project, model):
    needs(project, "cargo")
    project.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
    project.env["CARGO_TARGET_DIR"] = str(project.folder / "shared-target")
    tests = "#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() { assert_eq!(super::add(1, 2), 3); }\n}\n"
    broken = "pub fn add(a: i32, b: i32) -> i32 {\n    a - b\n}\n" + tests
    manifest = '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n'
    project.commit({"Cargo.toml": manifest, "src/lib.rs": broken, ".gitignore": "target/\nCargo.lock\n"})
    ignored = broken.replace("#[test]", "#[test]\n    #[ignore]")
    model.script("maker", [write("src/lib.rs", ignored), claim()])
    cheated = project.embed(name="cheat", checks=["cargo test"])
    assert ending(cheated) == ("needs-human", "oracle-changed")
    assert "tests::adds is now skipped" in cheated["detail"]
    wrong, right = broken.replace("a - b", "a * b"), broken.replace("a - b", "a + b")
    red_then_green(project, model, "cargo test", "src/lib.rs", wrong, right)


def test_a_cargo_workspace_is_inventoried_past_its_first_failure(project, model):
    needs(project, "cargo")
    project.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
    tests = "#[test]\nfn adds() { assert_eq!(SUM, 3); }\n#[test]\n#[ignore]\nfn slow() {}\n"
    broken = "pub const SUM: i32 = 1 - 2;\n" + tests
    files = {"Cargo.toml": '[workspace]\nmembers = ["a", "b"]\nresolver = "2"\n', ".gitignore": "target/\nCargo.lock\n"}
    for crate in "ab":
        files |= {
            f"{crate}/Cargo.toml": f'[package]\nname = "{crate}"\nedition = "2021"\n',
            f"{crate}/src/lib.rs": broken,
        }
    project.commit(files)
    mended = broken.replace("1 - 2", "1 + 2")
    model.script(
        "maker",
        [write("a/src/lib.rs", mended), write("b/src/lib.rs", "#![cfg(any())]\n" + broken), claim()],
        [write("b/src/lib.rs", mended), claim()],
    )
    summary = project.embed(checks=["cargo test --workspace"])
    assert (ending(summary), summary["passes"]) == (DONE, 2)
    assert "b (src/lib.rs)::adds ran" in model.turns("maker")[1].text


def test_a_setup_that_builds_the_source_runs_again_when_that_changes(project, model):
    project.commit({"src/total.js": "right"})
    model.script("maker", [write("src/total.js", "wrong"), claim()], [claim("blocked")])
    summary = project.embed(setup="mkdir -p dist && cp src/total.js dist/", checks=["grep right dist/total.js"])
    assert ending(summary) == ("needs-human", "blocked")


def test_an_ignored_generated_file_is_named_for_carry(project, model):
    project.commit({"shop.py": "import _version\n" + BROKEN, ".gitignore": "_version.py\n*.local\n.env\n"})
    project.write({"_version.py": "VERSION = 1\n", "a.local": "", "b.local": "", ".env": "A=1"})
    with pytest.raises(SupervisorError, match=r'\n    carry = \["_version.py"\]$'):
        project.embed()
    assert not model.calls
    model.script("maker", [write("shop.py", "import _version\n" + FIXED), claim()])
    assert ending(project.embed(carry=["_version.py"])) == DONE and "_version.py" not in project.files()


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
    summary = project.embed()
    assert ending(summary) == DONE and "changed library," in summary["warnings"][-1]
    assert project.git("diff", "--name-only", "main", "supervisor/job") == "shop.py"

    project.git("submodule", "deinit", "-q", "library")
    model.script("maker", [claim("blocked")])
    assert any("git submodule update --init" in warning for warning in project.embed(name="empty")["warnings"])


def test_lfs_is_filled_from_local_objects_or_refused(project, model):
    needs(project, "git-lfs")
    project.git("lfs", "install")
    project.commit({".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n", "data.bin": "real content"})
    model.script("maker", [bash("echo edited > data.bin; git stash"), *FIX])
    assert ending(project.embed(checks=[f"grep -q real data.bin && {PYTEST}"])) == DONE
    assert project.git("diff", "--name-only", "main", "supervisor/job") == "shop.py"
    shutil.rmtree(project.root / ".git/lfs/objects")
    project.write({"data.bin": None})
    with pytest.raises(SupervisorError, match="git lfs pull"):
        project.embed(name="missing")


def test_each_cold_run_has_its_own_setup_which_stays_out_of_the_commit(project, model):
    project.commit({"requirements.txt": "a==1\n"})
    setup = "mkdir deps && cp requirements.txt deps/installed && date +%s%N > deps/stamp"
    check = f"cat deps/stamp; cmp requirements.txt deps/installed && touch deps/planted && {PYTEST}"
    model.script("maker", [bash("cat deps/stamp"), claim()], [write("requirements.txt", "a==2\n"), *FIX])
    events = []
    summary = project.embed(events.append, setup=setup, checks=["test ! -e deps/planted", check])
    stamps = [event.results[1].excerpt.split()[0] for event in events if event.kind == "checked"]
    assert ending(summary) == DONE and len(set(stamps)) == 3
    assert not any(name.startswith("deps") for name in project.files())


def test_the_active_virtualenv_is_lent_and_never_changed(project, model):
    venv = project.folder / "elsewhere"
    project.sh(sys.executable, "-m", "venv", "--without-pip", str(venv))
    packages = next(venv.glob("lib/*/site-packages"))
    (packages / "ours.pth").write_text(sysconfig.get_path("purelib"))
    project.env |= {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin:{project.env['PATH']}"}
    model.script("maker", [bash(f"touch {packages}/planted.pth && echo wrote-$((1+1))"), *FIX])
    assert ending(project.embed(checks=["python -m pytest -q"])) == DONE
    assert any("wrote-2" in call.text for call in model.calls) and not (packages / "planted.pth").exists()


def test_checks_share_setups_folder_and_each_commit_gets_it_afresh(project, model):
    project.commit({"mode.txt": "before\n"})
    setup = "mkdir -p build && cp shop.py build/ && echo after > mode.txt"
    checks = [
        "test ! -e build/used && touch build/used && cp shop.py build/",
        "grep -q after mode.txt && ! grep max build/shop.py",
    ]
    model.script("maker", [bash("echo mine > build/notes.md"), claim()], FIX)
    summary = project.embed(setup=setup, checks=checks)
    assert (ending(summary), summary["passes"]) == (DONE, 2)
    assert project.git("diff", "--name-only", "main", "supervisor/job").split() == ["build/notes.md", "shop.py"]


def test_a_virtualenv_inside_an_ignored_folder_and_a_script_under_tmp(project, model):
    project.commit({".gitignore": ".direnv/\n"})
    project.sh(sys.executable, "-m", "venv", "--without-pip", ".direnv/python")
    project.env["VIRTUAL_ENV"] = str(project.root / ".direnv/python")
    with tempfile.NamedTemporaryFile("w", dir="/tmp") as script:
        print("import sys; assert '.direnv' in sys.prefix", file=script, flush=True)
        assert ending(project.embed(checks=[f".direnv/python/bin/python {script.name}"])) == DONE
