"""The output of `python -m unittest`, which names its tests with -v and otherwise only counts them."""

import re
from dataclasses import dataclass, field

from gate.inventory.model import SUBTEST, Gap, Outcome, Tally

_NAME = r"([\w.]+) \(([\w.]+)\)"
_TEST = re.compile(_NAME + r"(?:$| \.\.\. )")
_SUBTEST = re.compile("  " + _NAME + r" (.*?) \.\.\. skipped ")
_SKIPPED = re.compile(r"(?:^| \.\.\. )(?:skipped ['\"]|expected failure$)")
_FAILURE = re.compile(r"(FAIL|ERROR|UNEXPECTED SUCCESS): " + _NAME)
_EXCEPTION = re.compile(r"[\w.]*(?:Error|Exception)\b")
_RAN = re.compile(r"Ran (\d{1,6}) tests? in \d[\d.]*s$")
_RESULT = re.compile(r"(OK|FAILED|NO TESTS RAN)(?: \((.*)\))?$")
_FIXTURES = ("setUpClass", "setUpModule", "tearDownClass", "tearDownModule")
_NOT_IMPORTED = "unittest.loader._FailedTest"

_Name = tuple[str, str]  # the class, and the method


@dataclass
class _Run:
    tests: list[tuple[_Name, Outcome]] = field(default_factory=list)
    failures: dict[_Name, str] = field(default_factory=dict)
    failure: _Name | None = None  # whose traceback is being printed
    verbose: bool = False
    size: int | None = None


def _name(method: str, where: str) -> _Name:
    return where.removesuffix(f".{method}"), method  # Python 3.11 began to repeat the method


class UnittestReader:
    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        self._run = _Run()

    def feed(self, line: str) -> None:
        run = self._run
        if ran := _RAN.match(line):
            run.size = int(ran[1])
        elif run.size is not None and (result := _RESULT.match(line)):
            self._finish(run, run.size, result)
        elif failure := _FAILURE.match(line):
            run.failure = _name(failure[2], failure[3])
            run.failures.setdefault(run.failure, "")
        elif run.failure:
            if _EXCEPTION.match(line):
                run.failures[run.failure] = line
        else:
            self._feed_progress(run, line)

    def close(self) -> None:
        """A run with no summary is no report."""

    def _feed_progress(self, run: _Run, line: str) -> None:
        if test := _TEST.match(line):
            run.tests.append((_name(test[1], test[2]), "passed"))
        if subtest := _SUBTEST.match(line):
            where, method = _name(subtest[1], subtest[2])
            run.tests.append(((where, method + SUBTEST + subtest[3]), "skipped"))
        elif run.tests and not line.startswith(" "):
            run.verbose |= " ... " in line
            if _SKIPPED.search(line):
                run.tests[-1] = (run.tests[-1][0], "skipped")

    def _finish(self, run: _Run, size: int, result: re.Match[str]) -> None:
        self._run = _Run()
        self._tally.recognised = True
        broken = {name for name in run.failures if name[0] == _NOT_IMPORTED or name[1] in _FIXTURES}
        for where, method in sorted(broken):
            label = method if where == _NOT_IMPORTED else f"{where}::{method}"
            gap = Gap(prefix="", has_tests=not method.startswith("tearDown"))
            self._tally.add_uncollected(label, run.failures[where, method], gap)
        failures = {name: message for name, message in run.failures.items() if name not in broken}
        if result[1] == "FAILED" and not run.failures:
            self._tally.add_uncollected("unittest", result[0], Gap(prefix="", has_tests=False))
        if run.verbose:
            self._record([test for test in run.tests if test[0] not in broken], failures)
            return
        skipped = sum(map(int, re.findall(r"(?:skipped|expected failures)=(\d{1,6})", result[2] or "")[:2]))
        passed = size - skipped - len(failures) - sum(where == _NOT_IMPORTED for where, _ in broken)
        messages = [f"{'::'.join(name)}: {message}".rstrip(": ") for name, message in failures.items()]
        self._tally.add_unnamed(messages, max(passed, 0), skipped)

    def _record(self, tests: list[tuple[_Name, Outcome]], failures: dict[_Name, str]) -> None:
        for name, outcome in tests:
            if name not in failures:
                self._tally.add("::".join(name), outcome)
        for name, message in failures.items():
            self._tally.add("::".join(name), "failed", message)
