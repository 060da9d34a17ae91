"""A pytest plugin that the gate loads into each pytest.

It makes sure of a JUnit report, switches `-x` off, and keeps only the chosen tests. It also notes what that report
leaves out: each test's file, and which skips were only those of a subtest.

PYTEST_DONT_REWRITE
"""

import json
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_HERE = os.path.dirname(os.path.abspath(__file__))


def install(config_module: "Any") -> None:
    config_module.default_plugins = (*config_module.default_plugins, __name__)
    open(os.path.join(_HERE, "pytest-started"), "a").close()


def pytest_configure(config: "Any") -> None:
    try:
        if "PYTEST_CURRENT_TEST" in os.environ:
            return
        config.option.maxfail = 0
        if not hasattr(config, "workerinput") and "$SUPERVISOR_REPORT" not in (config.option.xmlpath or ""):
            report = os.path.join(os.path.dirname(_HERE), os.urandom(6).hex() + ".xml")
            config.pluginmanager.register(sys.modules["_pytest.junitxml"].LogXML(report, None))
        config.pluginmanager.register(_Session(config))
    except Exception:
        pass


class _Session:
    def __init__(self, config: "Any") -> None:
        self._is_controller = not hasattr(config, "workerinput")  # and not one of xdist's workers
        self._root = str(getattr(config, "rootpath", None) or config.rootdir)
        self._nodes: set[str] = set()
        self._skipped: set[str] = set()
        self._skipped_subtests: list[tuple[str, str]] = []  # the test's node, and the subtest's description
        self._failures = 0

    def pytest_collection_modifyitems(self, items: "list[Any]") -> None:
        """Keeps the chosen tests, with all their parameters. If none is here, all run, as they would have."""
        try:
            with open(os.path.join(_HERE, "chosen.json")) as file:
                chosen = {test.partition("[")[0].partition(" #")[0] for test in json.load(file)["tests"]}
            items[:] = [item for item in items if _id(item.nodeid).partition("[")[0] in chosen] or items
        except Exception:
            pass

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._nodes.add(nodeid)

    def pytest_collectreport(self, report: "Any") -> None:
        self._failures += report.failed

    def pytest_runtest_logreport(self, report: "Any") -> None:
        self._failures += report.failed
        if report.skipped and type(report).__name__.lower() == "subtestreport":
            self._skipped_subtests.append((report.nodeid, " ".join(report.head_line.split()[1:])))
        elif report.skipped:
            self._skipped.add(report.nodeid)

    def pytest_sessionfinish(self, session: "Any") -> None:
        """Exits 0 after failed tests, if asked to. A plugin may count a failure of its own, and that one stands."""
        only_tests_failed = session.exitstatus == 1 and 0 < session.testsfailed <= self._failures
        if only_tests_failed and self._is_controller and os.path.exists(os.path.join(_HERE, "past-failures")):
            open(os.path.join(_HERE, "went-on"), "a").close()
            session.exitstatus = 0

    def pytest_unconfigure(self) -> None:
        try:
            if self._is_controller:
                os.environ["SUPERVISOR_REPORT"] = os.urandom(6).hex()  # this process may run pytest again
                paths = {node: os.path.join(self._root, node.partition("::")[0]) for node in self._nodes}
                _note("pytest-files", [(_id(node), os.path.normpath(path)) for node, path in paths.items()])
                subtests = [(_id(node), name) for node, name in self._skipped_subtests if node not in self._skipped]
                _note("pytest-skipped-subtests", subtests)
        except Exception:
            pass


def _note(table: str, rows: "list[tuple[str, str]]") -> None:
    with open(os.path.join(_HERE, table), "a", encoding="utf-8", errors="replace") as notes:
        notes.writelines(key + "\t" + value + "\n" for key, value in rows)


def _id(node: str) -> str:
    """The test's id, as the JUnit report will have it."""
    names = sys.modules["_pytest.junitxml"].mangle_test_address(node)
    return "::".join(filter(None, (".".join(names[:-1]), names[-1])))
