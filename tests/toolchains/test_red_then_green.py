"""With no configuration, a run goes red on broken code and green on fixed code, under pip, uv, npm and cargo."""

import json
import os
import sys
from pathlib import Path

import pytest
from confined import Confined
from harness import BROKEN, DONE, FIXED, ending
from tools import needs

from supervisor import SupervisorError
from supervisor.testing import bash, claim, write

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
    project.sh(sys.executable, "-m", "venv", "--without-pip", ".venv")
    pip = (sys.executable, "-m", "pip", "--python", ".venv")
    install(project, *pip, "install", "-q", "-e", ".", "pytest")
    red_then_green(project, model, "pytest -q", "src/shop/__init__.py", BROKEN + "\n", FIXED)

    assert Confined(project, sandbox="off").attempt("pytest -q")[0] == 1  # the user's own files would pass

    install(project, *pip, "install", "-q", "--force-reinstall", ".")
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
    root = {"private": True, "workspaces": ["packages/*"], "scripts": {"test": "vitest run --pool=threads"}}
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
