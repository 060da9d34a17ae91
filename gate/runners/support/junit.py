"""Reads JUnit XML. The code under test can write these files, so nothing in them is trusted."""

import os
import re
import stat
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from gate.filekinds import is_test_file
from gate.inventory.builder import InventoryBuilder
from gate.inventory.model import ANY_NEW_TEST, ANY_OR_NO_TEST, Cause, Gap, TestOutcome
from gate.runners.support.protocol import Site, within

MAX_REPORT_BYTES = 64 * 2**20

_SUITES = ("testsuites", "testsuite")
_STATUSES: dict[str, TestOutcome] = {
    **dict.fromkeys(("fail", "failed", "failure"), "failed"),
    **dict.fromkeys(("skip", "skipped", "notrun", "disabled", "ignored", "pending"), "skipped"),
    "error": "error",
}
_SCRIPT = re.compile(r"\S+\.[cm]?[jt]sx?")
# Runners report a broken fixture as a test of its own, which is gone once the fixture is mended.
_FIXTURE = re.compile(
    r"^(?:|initializationError|classMethod|executionError|TestMain|(?:setUp|tearDown)(?:Class|Module)\b.*)$"
    r'|"(?:before|after) (?:all|each)" hook|^\[(?:build|setup) failed\]$'
)
_PYTEST_FLAG = re.compile(r"--junit-?xml[= ]['\"]?([^\s'\";&|]+)")

# Gives the cause of a failure, from the test's outcome, message and details.
Explain = Callable[[TestOutcome, str, str], Cause]


def report_patterns(site: Site) -> list[str]:
    """The paths of the reports that the check itself names, by its `junit` key or by pytest's flag."""
    return [site.check.junit] if site.check.junit else _PYTEST_FLAG.findall(site.command)


def named_reports(site: Site) -> list[Path]:
    found = []
    for pattern in report_patterns(site):
        if pattern.startswith("/tmp/"):
            found += within(site.tmp, sorted(site.tmp.glob(pattern.removeprefix("/tmp/"))))
        elif not pattern.startswith("/"):
            found += within(site.tree, sorted((site.tree / site.folder).glob(pattern)))
    return found


def read_junit(
    paths: Sequence[Path], tally: InventoryBuilder, explain: Explain, mend: Callable[[Element], None] = lambda _: None
) -> None:
    """Adds the reports' tests to the tally. `mend` may first correct a tool's oddities in each report."""
    unreadable = []
    for path in dict.fromkeys(paths):
        if (report := parse(path)) is not None:
            mend(report)
            _read_report(report, tally, explain)
        elif os.path.lexists(path):
            unreadable.append(path)
    if tally.recognised and unreadable:  # it may be the one that held the failures
        tally.add_uncollected("an unreadable report", unreadable[0].name, ANY_OR_NO_TEST)


def _refuse_entity(*_: object) -> NoReturn:
    raise ValueError("the report declares an entity")


def read_untrusted(path: Path) -> bytes:
    """Reads a plain file of bounded size. A link could lead out of the sandbox, and a pipe would block for ever."""
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK)) as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_REPORT_BYTES:
            raise ValueError("the report is too large, or not a file")
        return file.read(MAX_REPORT_BYTES)


def parse(path: Path) -> Element | None:
    """The report's root, or None if the file is missing, unsafe to read, or no JUnit report."""
    builder = TreeBuilder()
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.EntityDeclHandler = _refuse_entity
    parser.StartElementHandler = builder.start
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(read_untrusted(path).lstrip(), True)
    except (OSError, ValueError, LookupError, expat.ExpatError):
        return None
    root = builder.close()
    return root if root.tag in _SUITES else None


def _read_report(report: Element, tally: InventoryBuilder, explain: Explain) -> None:
    tally.recognised = True
    for parent in report.iter():
        previous = None
        for case in parent.iterfind("testcase"):
            if not _repeats_for_teardown(case, previous):
                _read_case(case, parent.get("name", ""), tally, explain)
            previous = case
        # node lists a test as a suite once it gets as far as its subtests.
        if (
            parent.tag == "testsuite"
            and parent.get("name") != "pytest"
            and any(map(_passed_under_node, parent.iterfind("testcase")))
        ):
            tally.add(f"test::{parent.get('name', '')}", "passed")
    _read_suite_errors(report, tally)


def _passed_under_node(case: Element) -> bool:
    return case.get("classname") == "test" and _result(case)[0] == "passed"


def _repeats_for_teardown(case: Element, previous: Element | None) -> bool:
    """Whether this is the second entry that pytest writes for a failed test whose teardown failed too."""
    if previous is None or any(case.get(key) != previous.get(key) for key in ("classname", "name")):
        return False
    teardown = any(error.get("message", "").startswith("failed on teardown") for error in case.iterfind("error"))
    return teardown and previous.find("failure") is not None


def _result(case: Element) -> tuple[TestOutcome, str]:
    if case.find("skipped[@type='todo']") is not None:  # node's expected failure, which has a <failure> too
        return "skipped", ""
    children: dict[str, TestOutcome] = {"error": "error", "failure": "failed", "skipped": "skipped"}
    for tag, outcome in children.items():
        if (child := case.find(tag)) is not None:
            return outcome, child.get("message") or child.text or ""
    return _STATUSES.get(case.get("status", "").lower(), "passed"), ""


def _read_case(case: Element, suite: str, tally: InventoryBuilder, explain: Explain) -> None:
    group, name = case.get("classname", ""), case.get("name", "")
    test = "::".join(filter(None, (group, name)))
    outcome, message = _result(case)
    file = case.get("file") or group  # vitest gives the file as the class
    if outcome in ("passed", "skipped"):
        if name:  # an interrupted pytest leaves a nameless case
            tally.add(test, outcome, message, file)
    elif message == "collection failure":
        cause = case.findtext("error", "").strip().rpartition("\n")[2].removeprefix("E ")
        module = test.replace("::", ".")
        tally.add_uncollected(module or "the test session", cause, _gap_of(module))
    elif _SCRIPT.fullmatch(name) and group in (name, "", "test", "Test suite failed to run"):
        # A file that did not load. Only vitest will put its name in the ids of its tests.
        tally.add_uncollected(name, message, None if group == name == suite else ANY_NEW_TEST)
    elif _FIXTURE.search(name) or test == "pytest::internal" or name == group == suite:
        tally.add_uncollected(test or suite or "a suite", message, ANY_OR_NO_TEST)
    else:
        details = case.findtext("error") or case.findtext("failure") or ""
        tally.add(test, outcome, message, file, explain(outcome, message, details))


def _gap_of(module: str) -> Gap | None:
    """What a Python module that failed to import must yield once it is mended. None means tests under its own name."""
    if not module:
        return ANY_NEW_TEST
    # Under --doctest-modules pytest imports every module, and most hold no test.
    holds_tests = is_test_file(f"{module.replace('.', '/')}.py") and not module.endswith("__init__")
    return None if holds_tests else Gap(prefix=module, has_tests=False)


def _read_suite_errors(report: Element, tally: InventoryBuilder) -> None:
    """Records each suite that says it failed although no test or suite inside it does."""
    failed: set[Element] = set()
    for element in reversed(list(report.iter())):  # children first
        if element.tag == "testcase":
            if _result(element)[0] in ("failed", "error") or element.find("failure") is not None:
                failed.add(element)
        elif any(child in failed for child in element):
            failed.add(element)
        elif element.tag in _SUITES and _says_it_failed(element):
            failed.add(element)
            name = f"the suite {element.get('name', '')}".strip()
            tally.add_uncollected(name, _result(element)[1] or "it reports errors outside its tests", ANY_OR_NO_TEST)


def _says_it_failed(suite: Element) -> bool:
    counted = any(re.search("[1-9]", suite.get(key, "")) for key in ("errors", "failures"))
    return counted or any(child.tag in ("error", "failure") for child in suite)
