"""Which changes call for an install, and with which tool."""

import json

import pytest

from gate.checkout.installers import needed_installs

PROJECT = '[project]\nname = "shop"\nversion = "1"\ndependencies = ["attrs"]\n'
MORE = PROJECT.replace('"attrs"', '"attrs", "six>=1"')
PACKAGE, NEW_PACKAGE = json.dumps({"version": "1"}), json.dumps({"version": "1", "dependencies": {"ms": "2"}})


def installs(before, changes, missing=()):
    def reader(files):
        return lambda path: files[path].encode() if path in files else None

    found = needed_installs(changes, reader(before), reader(before | changes), "", lambda tool: tool not in missing)
    return [(install.tool, install.folder, *install.options) for install in found]


@pytest.mark.parametrize(
    ("lock_file", "tool"), [("package-lock.json", "npm"), ("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn")]
)
def test_a_workspaces_package_is_installed_by_the_tool_of_the_lock_file_above_it(lock_file, tool):
    assert installs({lock_file: "", "a/package.json": PACKAGE}, {"a/package.json": NEW_PACKAGE}) == [(tool, "")]


@pytest.mark.parametrize(("lock_file", "tool"), [("uv.lock", "uv"), ("poetry.lock", "poetry")])
def test_a_manifest_and_its_lock_file_are_one_install(lock_file, tool):
    before = {lock_file: "old", "pyproject.toml": PROJECT}
    assert installs(before, {lock_file: "new", "pyproject.toml": MORE}) == [(tool, "")]


def test_pip_installs_only_what_was_added():
    assert installs({"pyproject.toml": PROJECT}, {"pyproject.toml": MORE}) == [("pip", "", "'six>=1'")]


def test_pip_stands_in_for_a_python_tool_that_is_missing():
    before = {"uv.lock": "", "pyproject.toml": PROJECT}
    assert installs(before, {"pyproject.toml": MORE}, missing=["uv"]) == [("pip", "", "'six>=1'")]


def test_npm_never_stands_in_for_another_tool():
    before = {"pnpm-lock.yaml": "", "package.json": PACKAGE}
    assert installs(before, {"package.json": NEW_PACKAGE}, missing=["pnpm"]) == []


def test_a_requirements_file_is_installed_from_its_project():
    assert installs({}, {"api/requirements/dev.txt": "six\n"}) == [("pip", "api", "-r requirements/dev.txt")]


def test_a_changed_extra_is_asked_for():
    extra = PROJECT + '[project.optional-dependencies]\nfast = ["orjson"]\n'
    assert installs({"uv.lock": "", "pyproject.toml": PROJECT}, {"pyproject.toml": extra}) == [
        ("uv", "", "--extra=fast")
    ]


@pytest.mark.parametrize(
    "changes",
    [
        {"pyproject.toml": PROJECT.replace('"1"', '"2"') + "[tool.ruff]\n"},
        {"pyproject.toml": "not [toml"},
        {"package.json": "\ufeff" + json.dumps({"version": "2", "scripts": {"a": "b"}})},
        {"requirements.txt": "# why\r\nsix  # also why\r\n"},
        {"docs/requirements.txt": "sphinx\n"},
        {"tests/fixtures/package.json": NEW_PACKAGE},
    ],
)
def test_a_change_that_adds_no_dependency_installs_nothing(changes):
    assert installs({"pyproject.toml": PROJECT, "package.json": PACKAGE, "requirements.txt": "six\n"}, changes) == []


@pytest.mark.parametrize(
    ("changes", "dropped"),
    [
        ({"requirements.txt": "attrs\n"}, {"py-yaml"}),
        ({"requirements.txt": None}, {"py-yaml"}),
        ({"requirements.txt": "py_yaml==2\n"}, set()),
        ({"requirements.txt": "attrs\n", "requirements-dev.txt": "Py.Yaml\n"}, set()),
        ({"pyproject.toml": PROJECT.replace('"attrs"', "")}, set()),
    ],
    ids=["removed", "file-deleted", "upgraded", "moved", "declared-elsewhere"],
)
def test_a_package_is_removed_only_if_no_manifest_declares_it_any_more(changes, dropped):
    base = {"pyproject.toml": PROJECT.encode(), "requirements.txt": b"attrs\nPy_Yaml>=1\n"}
    now = base | {path: text and text.encode() for path, text in changes.items()}
    found = needed_installs(changes, base.get, now.get, "", lambda tool: True, base)
    assert {name for install in found for name in install.dropped} == dropped
