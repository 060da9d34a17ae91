"""jest, vitest, mocha and node:test have an inventory behind a plain `npm test`, on the real tools."""

import fcntl
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import bench
import pytest
from confined import Confined

PACKAGES = ["jest@30", "vitest@5", "mocha@12", "pnpm@10", "@yarnpkg/cli-dist@4"]
COMMANDS = {"jest": "jest", "vitest": "vitest run", "mocha": "mocha", "node": "node --test"}
HEADERS = {
    "jest": "",
    "vitest": "import { describe, it } from 'vitest'\n",
    "mocha": "",
    "node": "const { describe, it } = require('node:test')\n",
}
SOURCE = "exports.half = x => x / 3\nexports.broken = () => undefined_in_the_source\n"
SUMS = """describe('sums', () => {
  it('adds', () => {})
  it('halves', () => require('assert').equal(require('../calc.js').half(4), 2))
  it.skip('rounds', () => {})
})
"""
OTHER = "describe('other', () => { it('works', () => {}) })\n"
EXPECTED = {
    "test/sums.test.js::sums > adds": "passed",
    "test/sums.test.js::sums > halves": "failed",
    "test/sums.test.js::sums > rounds": "skipped",
    "test/other.test.js::other > works": "passed",
}
each_runner = pytest.mark.parametrize("runner", COMMANDS)


@pytest.fixture(scope="session")
def node_modules():
    """Installed once, into the development environment."""
    if shutil.which("npm") is None:
        assert not os.environ.get("CI"), "CI must have npm"
        pytest.skip("npm is not installed")
    if int(subprocess.check_output(["node", "-p", "parseInt(process.versions.node)"])) < 24:
        assert not os.environ.get("CI"), "CI must have node 24 or later"
        pytest.skip("these runners need node 24 or later")
    folder = Path(sys.prefix, "javascript-runners", "-".join(PACKAGES).replace("/", "-"))
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "node_modules/.package-lock.json").exists():
            install = ["npm", "install", "--prefix", ".", "--silent", "--no-audit", "--no-fund", *PACKAGES]
            subprocess.run(install, cwd=folder, check=True)
    return folder / "node_modules"


@pytest.fixture
def package(project, node_modules):
    def make(runner, script=None, files=None):
        manifest = {"scripts": {"test": script or COMMANDS[runner]}}
        tests = {"test/sums.test.js": HEADERS[runner] + SUMS, "test/other.test.js": HEADERS[runner] + OTHER}
        basics = {".gitignore": "node_modules\n", "package.json": json.dumps(manifest), "calc.js": SOURCE}
        project.commit(basics | tests | (files or {}))
        return project

    project.env["PATH"] = f"{Path(shutil.which('node')).parent}:{project.env['PATH']}:{node_modules / '.bin'}"
    project.env["npm_config_update_notifier"] = "false"
    (project.root / "node_modules").symlink_to(node_modules)
    return make


@each_runner
def test_each_test_is_listed_with_its_outcome_and_its_file(package, runner):
    inventory = bench.run(package(runner), "npm test").inventory
    assert inventory.tests == EXPECTED
    assert inventory.files == {test: test.partition("::")[0] for test in EXPECTED}
    assert inventory.uncollected == ()


@each_runner
def test_only_the_files_of_the_chosen_tests_run(package, runner):
    chosen = "test/other.test.js::other > works"
    assert bench.run(package(runner), COMMANDS[runner], only=[chosen]).inventory.tests == {chosen: "passed"}


@each_runner
def test_source_that_exits_with_0_is_not_green(package, runner):
    project = package(runner, files={"calc.js": "process.exit(0)\n"})
    assert bench.run(project, COMMANDS[runner]).why


@pytest.mark.parametrize(
    ("runner", "script", "files", "shown"),
    [
        ("jest", "jest --bail", {"jest.config.js": "exports.reporters = ['summary']"}, "Tests:"),
        ("vitest", "vitest run", {"vitest.config.mjs": "export default {test: {bail: 1, reporters: 'tap'}}"}, "TAP"),
        ("mocha", "mocha --bail --parallel --jobs 2 --reporter tap", {}, "not ok"),
        ("node", "node --test --test-reporter=spec", {}, "▶ sums"),
    ],
)
def test_the_users_reporter_still_reports_and_bail_hides_no_test(package, runner, script, files, shown):
    result = bench.run(package(runner, files=files), script)
    assert shown in result.excerpt
    assert result.inventory.tests == EXPECTED


@each_runner
def test_the_command_goes_on_past_a_failure(package, runner):
    assert bench.past_failures(package(runner), COMMANDS[runner]).tests == EXPECTED


def test_a_recursive_pnpm_goes_on_to_the_package_after_a_failure(package):
    files = {"pnpm-workspace.yaml": "packages: [a, b]\n"}
    for name, body in {"a": "throw 1", "b": ""}.items():
        files[f"{name}/package.json"] = json.dumps({"name": name, "scripts": {"test": "node it.js"}})
        files[f"{name}/it.js"] = f"require('node:test').it('runs', () => {{ {body} }})\n"
    inventory = bench.past_failures(package("node", files=files), "pnpm -r --workspace-concurrency=1 test")
    assert inventory.tests == {"a/it.js::runs": "failed", "b/it.js::runs": "passed"}


def test_an_expected_failure_under_node_is_no_pass(package):
    expecting = "require('node:test').it('is known', { expectFailure: true }, () => { throw 1 })\n"
    project = package("node", files={"known.js": expecting})
    assert bench.run(project, "node --test known.js").inventory.tests == {"known.js::is known": "skipped"}


def test_a_script_under_pnpm_may_set_node_options(package):
    titled = "it('has its title', () => require('assert').equal(process.title, 'mine'))"
    project = package("mocha", "NODE_OPTIONS=--title=mine mocha test/title.js", {"test/title.js": titled})
    assert bench.run(project, "pnpm test").inventory.tests == {"test/title.js::has its title": "passed"}


def test_the_users_own_node_options_are_kept(package):
    project = package("node")
    project.env["NODE_OPTIONS"] = "--title=mine"
    assert bench.run(project, "node -p process.title").excerpt == "mine"


def test_a_runner_that_a_test_starts_is_not_reported(package):
    starts = "it('starts', () => { require('child_process').spawnSync('mocha', ['test/sums.test.js']) }).timeout(0)"
    project = package("mocha", files={"starts.js": starts})
    assert bench.run(project, "mocha starts.js").inventory.tests == {"starts.js::starts": "passed"}


@each_runner
@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("require('../calc.js').broken()", "failed"),
        ("undefined_in_the_test()", "it has a mistake of its own"),
        ("require('../nothing.js')", "it failed before it reached the code"),
        ("(", "it failed before it reached the code"),
    ],
)
def test_a_reproduction_counts_only_if_it_fails_in_the_code(package, runner, body, verdict):
    path, content = "test/bug.test.js", f"{HEADERS[runner]}it('shows the bug', () => {{ {body} }})\n"
    assert bench.trial(package(runner), f"{COMMANDS[runner]} {path}", path, content) == verdict


@pytest.mark.parametrize("command", ["node bug.js", "node --test bug.js"])
def test_a_script_that_only_asserts_is_a_reproduction(package, command):
    content = "require('assert').equal(require('./calc.js').half(4), 2)\n"
    assert bench.trial(package("node"), command, "bug.js", content) == "failed"


@pytest.fixture
def plug_n_play(package):
    """As Yarn installs by default: with no node_modules, and its packages in a cache under the home folder."""
    archives = {}
    for name, peers in {"half": {"twice": "*"}, "twice": {}, "extra": {}}.items():
        archives[f"lib/{name}/package.json"] = json.dumps({"name": name, "version": "1.0.0", "peerDependencies": peers})
        archives[f"lib/{name}/index.js"] = ""
    files = {".gitignore": ".pnp.*\n.yarn/\n", "yarn.lock": "", "package.json": yarn_manifest("half", "twice")}
    test = "require('node:test').it('loads', () => { require('half'), require('twice') })\n"
    project = package("node", files=archives | files | {"it.js": test})
    project.git("rm", "-q", "node_modules")
    project.sh("yarn", "install", YARN_ENABLE_IMMUTABLE_INSTALLS="false", YARN_ENABLE_TELEMETRY="0")
    project.commit({})
    return project


def yarn_manifest(*names):
    dependencies = {name: f"file:lib/{name}" for name in names}
    return json.dumps({"name": "shop", "scripts": {"test": "node --test it.js"}, "dependencies": dependencies})


@pytest.mark.parametrize("sandbox", ["required", "off"])
def test_yarns_plug_n_play_needs_no_setting(plug_n_play, sandbox):
    assert bench.run(plug_n_play, "yarn test", sandbox=sandbox).inventory.tests == {"it.js::loads": "passed"}


def test_a_new_dependency_is_installed_under_plug_n_play(plug_n_play):
    confined = Confined(plug_n_play)
    confined.sync(plug_n_play.commit({"package.json": yarn_manifest("half", "twice", "extra")}))
    assert confined.attempt("""yarn node -e 'require("extra"), require("half")'""") == (0, "")
