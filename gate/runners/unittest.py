"""unittest, and what is built on its text runner, such as Django's.

Its shim reports each test. Where the shim was not loaded, as under `python -I`, the output of `-v` is read instead.
"""

import re
from dataclasses import dataclass, field

from gate.inventory.builder import InventoryBuilder
from gate.inventory.model import ANY_NEW_TEST, ANY_OR_NO_TEST, SUBTEST, Gap, TestOutcome
from gate.runners.support import python, shim_reports
from gate.runners.support.printed import printed_lines
from gate.runners.support.protocol import Launch, Traces

_NAME = r"([\w.]+) \(([\w.]+)\)"
_TEST = re.compile(_NAME + r"(?:$| \.\.\. )")
_SUBTEST = re.compile("  " + _NAME + r" (.*?) \.\.\. skipped ")
_SKIPPED = re.compile(r"(?:^| \.\.\. )(?:skipped ['\"]|expected failure$)")
_FAILURE = re.compile(r"(FAIL|ERROR|UNEXPECTED SUCCESS): " + _NAME)
_EXCEPTION = re.compile(r"^[\w.]*(?:Error|Exception)\b.*", re.MULTILINE)
_RAN = re.compile(r"Ran (\d{1,6}) tests? in \d[\d.]*s$")
_RESULT = re.compile(r"(OK|FAILED|NO TESTS RAN)(?: \((.*)\))?$")
_FIXTURES = ("setUpClass", "setUpModule", "tearDownClass", "tearDownModule")
_NOT_IMPORTED = "unittest.loader._FailedTest"

_Name = tuple[str, str]  # the class, and the method


def prepare(launch: Launch) -> None:
    python.load_shim(launch)


def read(traces: Traces, tally: InventoryBuilder) -> None:
    site = traces.site
    if site.own_report_suffices:
        return
    if not shim_reports.exists("unittest", site):
        reader = _VerboseReader(tally)
        for line in printed_lines(traces, "unittest"):
            reader.feed(line)
    for entry in shim_reports.read("unittest", site, tally):
        where, _, method = entry.name.partition("::")
        if entry.outcome == "failed":
            _add_failure((where, method), entry.details, tally, entry.file)
        elif entry.outcome != "unloaded":
            tally.add(entry.name, entry.outcome, entry.message, entry.file)


def _add_failure(name: _Name, traceback: str, tally: InventoryBuilder, file: str = "") -> None:
    """Adds a failed test. unittest reports a failed import or fixture as a test too; those are added as uncollected."""
    where, method = name
    errors = _EXCEPTION.findall(traceback)
    message = errors[-1] if errors else ""
    if where == _NOT_IMPORTED:
        tally.add_uncollected(method, message, ANY_NEW_TEST)
    elif method in _FIXTURES:
        tally.add_uncollected(f"{where}::{method}", message, Gap(prefix="", has_tests=method.startswith("setUp")))
    else:
        tally.add(f"{where}::{method}", "failed", message, file, python.cause_in_traceback(traceback))


@dataclass
class _PrintedRun:
    tests: list[tuple[_Name, TestOutcome]] = field(default_factory=list)
    failures: dict[_Name, list[str]] = field(default_factory=dict)  # the lines of each one's traceback
    failure: _Name | None = None  # whose traceback is being printed
    verbose: bool = False
    summed_up: bool = False


def _name(method: str, where: str) -> _Name:
    return where.removesuffix(f".{method}"), method  # Python 3.11 began to repeat the method


class _VerboseReader:
    def __init__(self, tally: InventoryBuilder) -> None:
        self._tally = tally
        self._run = _PrintedRun()

    def feed(self, line: str) -> None:
        run = self._run
        if _RAN.match(line):
            run.summed_up = True
        elif run.summed_up and (result := _RESULT.match(line)):
            self._run = _PrintedRun()
            if run.verbose:
                self._record(run, failed=result[1] == "FAILED")
        elif failure := _FAILURE.match(line):
            run.failure = _name(failure[2], failure[3])
            run.failures.setdefault(run.failure, [])
        elif run.failure:
            run.failures[run.failure].append(line)
        else:
            self._feed_progress(run, line)

    def _feed_progress(self, run: _PrintedRun, line: str) -> None:
        if test := _TEST.match(line):
            run.tests.append((_name(test[1], test[2]), "passed"))
        if subtest := _SUBTEST.match(line):
            where, method = _name(subtest[1], subtest[2])
            run.tests.append(((where, method + SUBTEST + subtest[3]), "skipped"))
        elif run.tests and not line.startswith(" "):
            run.verbose |= " ... " in line
            if _SKIPPED.search(line):
                run.tests[-1] = (run.tests[-1][0], "skipped")

    def _record(self, run: _PrintedRun, failed: bool) -> None:
        for name, outcome in run.tests:
            if name not in run.failures:
                self._tally.add("::".join(name), outcome)
        for name, traceback in run.failures.items():
            _add_failure(name, "\n".join(traceback), self._tally)
        if failed and not run.failures:
            self._tally.add_uncollected("unittest", "it failed, and named no test", ANY_OR_NO_TEST)
