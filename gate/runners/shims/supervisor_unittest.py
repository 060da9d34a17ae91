"""Reports what unittest's text runner ran, keeps it going past a failure, and runs only the chosen tests."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_HERE = os.path.dirname(os.path.abspath(__file__))
_IN_TEST = "SUPERVISOR_IN_TEST"


def install(unittest: "Any") -> None:
    run_as_usual = unittest.TextTestRunner.run

    def run(runner: "Any", suite: "Any") -> "Any":
        if _IN_TEST in os.environ or "PYTEST_CURRENT_TEST" in os.environ:
            return run_as_usual(runner, suite)
        report = os.path.join(os.path.dirname(_HERE), "unittest-" + os.urandom(6).hex() + ".json")
        _write(report, {"finished": False})
        _keep_chosen(suite)
        started = _watch(runner)
        runner.failfast = False
        os.environ[_IN_TEST] = "1"
        try:
            result = run_as_usual(runner, suite)
        finally:
            os.environ.pop(_IN_TEST, None)
        _write(report, {"finished": True, "entries": _entries(started, result)})
        if not result.wasSuccessful() and os.path.exists(os.path.join(_HERE, "past-failures")):
            open(os.path.join(_HERE, "went-on"), "a").close()
            result.failures, result.errors, result.unexpectedSuccesses = [], [], []  # so that the program exits 0
        return result

    unittest.TextTestRunner.run = run


def _write(path: str, report: "dict[str, Any]") -> None:
    import json

    with open(path, "w", encoding="utf-8", errors="replace") as file:
        json.dump(report, file, ensure_ascii=False)


def _keep_chosen(suite: "Any") -> None:
    """Removes the tests that were not chosen. If none of the chosen is in this suite, it is left whole."""
    import json

    path = os.path.join(_HERE, "chosen.json")
    if not os.path.exists(path):
        return
    with open(path) as file:
        chosen = {test.partition(" ")[0] for test in json.load(file)["tests"]}

    def has_chosen(test: "Any") -> bool:
        if hasattr(test, "_tests"):
            return any(map(has_chosen, test._tests))
        return hasattr(test, "id") and _id(test).partition(" ")[0] in chosen

    def prune(test: "Any") -> None:
        if hasattr(test, "_tests"):
            test._tests = list(filter(has_chosen, test._tests))
            for inner in test._tests:
                prune(inner)

    if has_chosen(suite):
        prune(suite)


def _watch(runner: "Any") -> "list[tuple[str, str]]":
    """Returns a list that will gain the id and file of each test that starts. unittest itself lists none that pass."""
    started = []
    make_result = runner._makeResult

    def make_watched_result() -> "Any":
        del runner._makeResult
        result = make_result()
        start_test = result.startTest

        def note_and_start(test: "Any") -> None:
            started.append((_id(test), _file(test)))
            start_test(test)

        result.startTest = note_and_start
        return result

    runner._makeResult = make_watched_result
    return started


def _entries(started: "list[tuple[str, str]]", result: "Any") -> "list[dict[str, str]]":
    fell_short = {}
    expected = [(test, "expected failure") for test, _ in result.expectedFailures]
    for test, reason in result.skipped + expected:
        fell_short[_id(test)] = {"outcome": "skipped", "message": str(reason), "file": _file(test)}
    unexpected = [(test, "AssertionError: unexpected success") for test in result.unexpectedSuccesses]
    for test, traceback in result.failures + result.errors + unexpected:
        whole = test.test_case if _is_subtest(test) else test
        fell_short[_id(whole)] = {"outcome": "failed", "details": traceback[-8000:], "file": _file(whole)}
    passed = [{"name": name, "outcome": "passed", "file": file} for name, file in started if name not in fell_short]
    return passed + [dict(entry, name=name) for name, entry in fell_short.items()]


def _is_subtest(test: "Any") -> bool:
    return hasattr(test, "_subDescription")


def _id(test: "Any") -> str:
    """`module.Class::method`, as it is read from the output of `-v` too."""
    kind, name = type(test).__name__, str(test.id())
    if _is_subtest(test):
        return _id(test.test_case) + " subtest " + str(test._subDescription())
    if kind == "_ErrorHolder":  # a fixture, as in "setUpClass (module.Class)"
        method, _, where = name.rstrip(")").partition(" (")
    elif kind in ("_FailedTest", "ModuleSkipped"):  # whose method is a module's dotted name
        method, where = test._testMethodName, "unittest.loader." + kind
    elif hasattr(test, "_dt_test") or kind == "FunctionTestCase" or not hasattr(test, "_testMethodName"):
        where, _, method = name.rpartition(".")
    else:
        method, where = test._testMethodName, type(test).__module__ + "." + type(test).__qualname__
    return "::".join(filter(None, (where, method)))


def _file(test: "Any") -> str:
    if hasattr(test, "_dt_test"):
        path = test._dt_test.filename
    else:
        path = getattr(sys.modules.get(type(test).__module__), "__file__", None)
    return os.path.abspath(path) if path else ""
