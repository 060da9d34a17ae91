"""`cargo test`, read from its output.

The output comes in batches, from "running N tests" to "test result:". There is one for each test binary, and one or
more for each crate's doctests.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from gate.inventory.builder import InventoryBuilder
from gate.inventory.model import ANY_OR_NO_TEST, Cause, Gap, TestOutcome
from gate.runners.support import rust
from gate.runners.support.locating import locate_rust_tests
from gate.runners.support.printed import printed_lines
from gate.runners.support.protocol import Launch, Traces

_BINARY = re.compile(r"\s+Running (?:(?:unittests )?(\S.*?) \()?.*?/([\w-]+)-[0-9a-f]{16}(?:\.exe)?(?:\)$|[` ]|$)")
_DOCTESTS = re.compile(r"\s+Doc-tests (\S+)$")
_START = re.compile(r"running (\d{1,6}) tests?$")
_TEST = re.compile(r"test (\S.*?) \.\.\. ?(.*)")
_RESULT = re.compile(r"test result: \w+\. (\d{1,6}) passed; (\d{1,6}) failed; (\d{1,6}) ignored; (\d{1,6}) measured")
_CAPTURED = re.compile(r"---- (.+) stdout ----$")
_NOT_COMPILED = re.compile(r'error: could not compile `([\w-]+)`(?: \((\w[\w ]*?)(?: "([^"]+)")?( test)?\))?')
_DOCTEST_LINE = re.compile(r" ?\(line \d+\)")
_MODE = re.compile(r" - (?:should panic|compile fail|compile)$")
_TARGET_FAILED = ("error: test failed", "error: doctest failed")
_CRASH = re.compile(r"  process didn't exit successfully: .*\(signal: \d+, SIG(?:ABRT|SEGV)")


def prepare(launch: Launch) -> None:
    rust.wrap_cargo(launch)


def read(traces: Traces, tally: InventoryBuilder) -> None:
    reader = _CargoOutput(tally, stops_at_a_failure=not traces.site.was_noted("cargo-started"))
    for line in _outside_nextest(printed_lines(traces, "cargo")):
        reader.feed(line)
    reader.close()
    locate_rust_tests(traces.site, tally)


def _outside_nextest(lines: Iterable[str]) -> Iterator[str]:
    """Drops nextest's part of the output. It replays each failed test's output, which would be read as a batch."""
    inside = False
    for line in lines:
        inside = bool(rust.NEXTEST_START.match(line)) or (inside and not rust.NEXTEST_END.match(line))
        if not inside:
            yield line


@dataclass
class _Batch:
    """The output from one "running N tests" to its "test result:"."""

    size: int
    tests: dict[str, str] = field(default_factory=dict)  # name: what followed it on its line
    failed: dict[str, str] = field(default_factory=dict)  # name: message
    summing_up: bool = False  # past `failures:`, where the tests' own output is replayed
    listing: bool = False  # in the list of the failed tests' names
    replaying: str = ""  # the test whose output is being replayed
    message_next: bool = False  # the last line announced a panic, so this one is its message


class _CargoOutput:
    def __init__(self, tally: InventoryBuilder, stops_at_a_failure: bool) -> None:
        self._tally = tally
        self._stops_at_a_failure = stops_at_a_failure  # true unless our wrapper gave it --no-fail-fast
        self._target = ""  # the binary or the doctests that are running
        self._with_failures: set[str] = set()  # the targets for which a failure has been recorded
        self._batch: _Batch | None = None
        self._error = ""
        self._not_compiled: list[re.Match[str]] = []

    def feed(self, line: str) -> None:
        if self._batch and self._batch.summing_up and not line.startswith(_TARGET_FAILED):
            self._feed_summary(self._batch, line)
        elif line.startswith((" ", "error")):
            self._feed_cargo(line)
        elif start := _START.match(line):
            self._abandon()
            self._batch = _Batch(int(start[1]))
        elif self._batch:
            self._feed_batch(self._batch, line)

    def close(self) -> None:
        self._abandon()
        broken = {(match[1], match[2], match[3]) for match in self._not_compiled if not match[4]}
        for match in self._not_compiled:
            package, kind, name, as_test = match.groups()
            if as_test and (package, kind, name) in broken:
                continue
            prefix = (name or package).replace("-", "_")
            gap = Gap(prefix=prefix, has_tests=kind == "test" or bool(as_test))
            label = match[0].removeprefix("error: could not compile ").replace("`", "")
            self._tally.add_unfinished(label, self._error, gap)

    def _feed_cargo(self, line: str) -> None:
        """Reads a line that cargo itself printed, between the batches."""
        if _CRASH.match(line):
            self._tally.causes.append(Cause("crash"))
        elif doctests := _DOCTESTS.match(line):
            self._abandon()
            self._target = f"doctests of {doctests[1]}"
        elif line.startswith("     Running ") and (binary := _BINARY.match(line[:1000])):
            self._abandon()
            self._target = binary[2].replace("-", "_") + (f" ({binary[1]})" if binary[1] else "")
        elif line.startswith(_TARGET_FAILED):
            self._abandon()
            if self._target and self._target not in self._with_failures:  # such as a test with `harness = false`
                self._tally.add_uncollected(self._target, "it failed, and named no test", ANY_OR_NO_TEST)
        elif self._batch is None and (not_compiled := _NOT_COMPILED.match(line)):
            self._not_compiled.append(not_compiled)
        elif line.startswith("error"):
            self._error = self._error or line

    def _feed_batch(self, batch: _Batch, line: str) -> None:
        if line in ("failures:", "successes:"):
            batch.summing_up = True
            self._feed_summary(batch, line)
        elif not self._finish(batch, line) and (test := _TEST.match(line)):
            batch.tests.setdefault(test[1], test[2])

    def _feed_summary(self, batch: _Batch, line: str) -> None:
        if self._finish(batch, line):
            return
        if batch.listing and line.startswith("    "):
            batch.failed.setdefault(line.strip(), "")
            return
        batch.listing = line == "failures:"
        if captured := _CAPTURED.match(line):
            batch.replaying = captured[1]
        elif batch.replaying and (batch.message_next or line.startswith(("Error: ", "note: test did not panic"))):
            batch.failed[batch.replaying], batch.replaying = line, ""
        batch.message_next = " panicked at " in line

    def _finish(self, batch: _Batch, line: str) -> bool:
        """Records the batch if this line is its result."""
        result = _RESULT.match(line)
        if not result:
            return False
        passed, failed, ignored, measured = map(int, result.groups())
        if batch.summing_up and not failed and passed + ignored + measured != batch.size:
            return False  # a result that a test printed
        self._batch = None
        if not batch.tests and (batch.size or not self._target):
            return True  # `--quiet` got past the wrapper, so nothing is named
        self._tally.recognised = True
        if failed:
            self._with_failures.add(self._target)
            self._tally.partial |= self._stops_at_a_failure
        failures = batch.failed if failed else {}
        if self._record(batch, failures, "passed") < failed:
            self._add_unfinished(self._target, "it counts more failures than it names")
        return True

    def _record(self, batch: _Batch, failures: dict[str, str], otherwise: TestOutcome) -> int:
        """Adds the batch's tests, and returns how many failed.

        With --nocapture, a test's own output can take the place of its verdict. Such a test gets `otherwise`.
        """
        failed = 0
        for name, verdict in batch.tests.items():
            message = failures.get(_MODE.sub("", name))
            outcome: TestOutcome = "passed" if verdict == "ok" else otherwise
            if verdict.startswith("FAILED") or (message is not None and verdict != "ok"):
                outcome, failed = "failed", failed + 1
            elif verdict == "ignored" or verdict.startswith("ignored, "):
                outcome, message = "skipped", verdict.partition(", ")[2]
            # The mode stays in the id: a test that gains `should_panic` or `no_run` is no longer the same test.
            test = "::".join(filter(None, (self._target, _DOCTEST_LINE.sub("", name))))
            self._tally.add(test, outcome, message or "")
        return failed

    def _abandon(self) -> None:
        """Closes a batch that never printed its result, because it crashed or a test ended the process."""
        batch, self._batch = self._batch, None
        if batch is None or not (self._target or batch.tests or self._tally.recognised):
            return  # other tools print "running 3 tests" too
        self._record(batch, batch.failed, "error")
        self._add_unfinished(self._target, "it ended before its result")

    def _add_unfinished(self, target: str, message: str) -> None:
        self._tally.add_unfinished(target or "cargo test", message, Gap(prefix=target))
        self._with_failures.add(target)
