"""The user's own environment works with no configuration, and a task may add to it: on the real package managers.

Each new dependency is a local package, so that only the tools themselves come from a registry.
"""

import json
import os
import subprocess
import sys
import sysconfig
import zipfile

import pytest
from confined import Confined, empty_virtualenv, use_bubblewrap_without_overlays
from harness import DONE, ending
from tools import needs

from gate.checkout.setup import SetupFailed
from supervisor.testing import bash, claim, write

PYPROJECT = '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.11"\ndependencies = [{}]\n'
LOCAL_SOURCES_ARE_FINE = {"policy": "ack"}
IMPORT = "python -c 'import extra'"
REQUIRE = """node -e 'require("extra")'"""


@pytest.fixture(scope="session")
def poetry_programs(tmp_path_factory):
    folder, uv = tmp_path_factory.mktemp("poetry"), [sys.executable, "-m", "uv", "-q"]
    subprocess.run([*uv, "venv", "--python", sys.executable, folder], check=True)
    subprocess.run([*uv, "pip", "install", "--compile-bytecode", "--python", folder, "poetry>=2,<3"], check=True)
    return folder / "bin"


@pytest.fixture
def wheel(project):
    """A package called extra."""
    path = project.folder / "wheels/extra-1-py3-none-any.whl"
    path.parent.mkdir()
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("extra.py", "")
        archive.writestr("extra-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: extra\nVersion: 1\n")
        archive.writestr("extra-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr("extra-1.dist-info/RECORD", "extra.py,,\n")
    return path


@pytest.fixture
def poetry_project(project, poetry_programs):
    """Installed as Poetry does by default: editable, in a virtualenv under the home folder."""
    project.env["PATH"] += f"{os.pathsep}{poetry_programs}"
    project.commit(
        {"shop.py": None, "src/shop/__init__.py": "WHOSE = 'commit'\n", "pyproject.toml": PYPROJECT.format("")}
    )
    project.sh("poetry", "install", "-q", POETRY_VIRTUALENVS_OPTIONS_NO_PIP="true")
    project.commit({})
    project.write({"src/shop/__init__.py": "WHOSE = 'user'\n"})
    return project


def test_poetry_run_tests_the_checkout_in_the_users_virtualenv(poetry_project):
    command = "poetry run python -c 'import shop; print(shop.WHOSE)'"
    assert Confined(poetry_project).output(command) == "commit"
    assert Confined(poetry_project, name="off", sandbox="off").output(command) == "commit"


def adds_a_dependency(project, model, check, edit, tool, **options):
    """The maker's next command has the dependency, the gate's check has it, and the report says so."""
    model.script("maker", [edit, bash(f"{check} && echo found-$((1+1))"), claim()])
    summary = project.embed(checks=[check], **options)
    assert (ending(summary), summary["passes"]) == (DONE, 1)
    assert any("found-2" in call.text for call in model.calls)
    assert any(f"installed by {tool}. Install them" in warning for warning in summary["warnings"])
    return project.git("diff", "--name-only", "main", "supervisor/job").split()


def fails_for_the_user(project, check):
    return subprocess.run(check, shell=True, cwd=project.root, env=project.env, capture_output=True).returncode != 0


def after_the_commit(project, files, **settings):
    """The gate's checkout of a commit that changes these files. The user's own checkout is not installed again."""
    confined = Confined(project, **settings)
    confined.sync(project.commit(files))
    return confined


def test_poetry_installs_a_new_dependency(poetry_project, wheel):
    manifest = PYPROJECT.format(json.dumps(f"extra @ {wheel.as_uri()}"))
    confined = after_the_commit(poetry_project, {"pyproject.toml": manifest}, lend=[str(wheel.parent)])
    assert confined.attempt(IMPORT) == (0, "")
    assert not list(poetry_project.home.glob(".cache/pypoetry/virtualenvs/*/lib/*/site-packages/extra.py"))


@pytest.mark.parametrize("sandbox", ["required", "off"])
def test_uv_installs_a_new_dependency(project, model, wheel, sandbox):
    project.env |= {"UV_FIND_LINKS": str(wheel.parent), "UV_OFFLINE": "1"}
    project.commit({"pyproject.toml": PYPROJECT.format("")})
    project.sh("uv", "sync", "-q", "--python", sys.executable)
    project.commit({})
    changed = adds_a_dependency(project, model, f"uv run {IMPORT}", bash("uv add extra"), "uv", sandbox=sandbox)
    assert changed == ["pyproject.toml", "uv.lock"]
    assert fails_for_the_user(project, f".venv/bin/{IMPORT}")


@pytest.mark.parametrize("sandbox", ["required", "off"])
def test_pip_installs_a_new_requirement_into_a_copy_of_the_active_virtualenv(project, wheel, sandbox):
    active = project.folder / "active"
    (empty_virtualenv(project, active) / "pip.pth").write_text(sysconfig.get_path("purelib"))  # quicker than ensurepip
    project.env |= {"VIRTUAL_ENV": str(active), "PATH": f"{active}/bin:{project.env['PATH']}"}
    confined = after_the_commit(project, {"requirements.txt": str(wheel)}, sandbox=sandbox, lend=[str(wheel.parent)])
    assert confined.attempt(f"{IMPORT} && {active}/bin/{IMPORT}") == (0, "")
    assert fails_for_the_user(project, IMPORT)


@pytest.fixture
def node_project(project):
    needs(project, "npm")
    project.env["npm_config_update_notifier"] = "false"
    packages = {f"lib/{name}/package.json": json.dumps({"name": name, "version": "1.0.0"}) for name in ("old", "extra")}
    code = {"lib/old/index.js": "", "lib/extra/index.js": "", ".gitignore": "node_modules/\n"}
    project.commit(packages | code | {"package.json": manifest("old")})
    return project


def manifest(*names):
    return json.dumps({"name": "shop", "dependencies": {name: f"file:lib/{name}" for name in names}})


def test_npm_installs_a_new_dependency(node_project, model):
    node_project.sh("npm", "install", "--offline")
    node_project.commit({})
    edit = write("package.json", manifest("old", "extra"))
    changed = adds_a_dependency(node_project, model, REQUIRE, edit, "npm", oracle=LOCAL_SOURCES_ARE_FINE)
    assert changed == ["package-lock.json", "package.json"]
    assert fails_for_the_user(node_project, REQUIRE)


def test_pnpm_installs_a_new_dependency_on_a_bubblewrap_without_overlays(node_project):
    project = node_project
    use_bubblewrap_without_overlays(project)
    subprocess.run(["npm", "install", "--silent", "--prefix", project.folder / "tools", "pnpm@9"], check=True)
    project.env["PATH"] += f"{os.pathsep}{project.folder}/tools/node_modules/.bin"
    project.sh("pnpm", "install", "--offline")
    project.commit({})
    assert after_the_commit(project, {"package.json": manifest("old", "extra")}).attempt(REQUIRE) == (0, "")
    assert fails_for_the_user(project, REQUIRE)


def test_an_installs_scripts_cannot_edit_the_tests(node_project):
    edits = json.loads(manifest("extra")) | {"scripts": {"postinstall": "echo > tests/test_shop.py; touch conftest.py"}}
    confined = after_the_commit(node_project, {"package.json": json.dumps(edits)})
    assert confined.output(f"{REQUIRE} && git status --short") == ""


def test_a_failed_install_says_that_the_run_has_no_network(node_project):
    missing = json.dumps({"dependencies": {"extra": "file:missing.tgz"}})
    with pytest.raises(SetupFailed, match="has no network"):
        after_the_commit(node_project, {"package.json": missing}, network="none").output("true")


def test_an_install_that_fails_is_red_and_a_stale_lock_file_is_named(node_project, model):
    node_project.sh("npm", "install", "--offline")
    node_project.commit({})
    missing = json.dumps({"dependencies": {"extra": "file:missing.tgz"}})
    model.script(
        "maker", [write("package.json", missing), claim()], [write("package.json", manifest("extra")), claim()]
    )
    summary = node_project.embed(checks=["true"], oracle=LOCAL_SOURCES_ARE_FINE)
    assert (ending(summary), summary["passes"]) == (DONE, 2)
    assert any("package-lock.json, so the committed one is out of date" in each for each in summary["warnings"])


@pytest.mark.parametrize("overlays", [True, False], ids=["overlays", "no overlays"])
def test_go_unpacks_a_module_from_the_users_cache_and_leaves_that_as_it_was(project, overlays):
    needs(project, "go")
    if not overlays:
        use_bubblewrap_without_overlays(project)
    versions = project.home / "go/pkg/mod/cache/download/example.invalid/extra/@v"
    versions.mkdir(parents=True)
    (versions / "v1.0.0.mod").write_text("module example.invalid/extra\n")
    (versions / "v1.0.0.info").write_text('{"Version": "v1.0.0"}')
    with zipfile.ZipFile(versions / "v1.0.0.zip", "w") as archive:
        archive.writestr("example.invalid/extra@v1.0.0/extra.go", "package extra\n")
        archive.writestr("example.invalid/extra@v1.0.0/large.txt", "x" * 3_000_000)
    project.env |= {"GOPROXY": "off", "GOSUMDB": "off", "GOFLAGS": "-mod=mod"}
    project.commit({"go.mod": "module shop\ngo 1.19\nrequire example.invalid/extra v1.0.0\n"})
    before = sorted(project.home.glob("go/**/*"))
    assert Confined(project).output("go list example.invalid/extra").endswith("example.invalid/extra")
    assert sorted(project.home.glob("go/**/*")) == before
