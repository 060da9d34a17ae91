"""`cargo nextest run`, from the line that it prints for each test. Its JUnit report leaves out skipped tests."""

import re

from gate.inventory.builder import InventoryBuilder
from gate.inventory.model import TestOutcome
from gate.runners.support import rust
from gate.runners.support.locating import locate_rust_tests
from gate.runners.support.printed import printed_lines
from gate.runners.support.protocol import Launch, Traces

_STATUS = re.compile(r" *(?:TRY \d+ )?([A-Z][A-Z +-]*?) \[[ >\d.s]+\] (?:\([^)]*\) )?(\S+) +(\S+)$")
_NOT_A_VERDICT = ("SLOW", "START", "RETRY", "DELAY", "TERMINATING", "TRMNTG", "SETUP", "SETUP PASS")
_OUTCOMES: dict[str, TestOutcome] = {"PASS": "passed", "LEAK": "passed", "SKIP": "skipped"}


def prepare(launch: Launch) -> None:
    if launch.site.tracked_ending("Cargo.toml"):
        rust.wrap_cargo(launch)
        launch.variables["NEXTEST_STATUS_LEVEL"] = "all"


def read(traces: Traces, tally: InventoryBuilder) -> None:
    if traces.site.check.junit:
        return
    results: dict[str, tuple[TestOutcome, str]] | None = None  # of the run in progress; a retry replaces its first try
    current, message_is_next = "", False
    for line in printed_lines(traces, "cargo"):
        if rust.NEXTEST_START.match(line):
            results = {}
        elif results is None:
            continue
        elif rust.NEXTEST_END.match(line):
            _record(results, tally)
            results = None
        elif (status := _STATUS.match(line)) and status[1] not in _NOT_A_VERDICT:
            current = f"{status[2]}::{status[3]}"
            outcome = _OUTCOMES.get(status[1], "failed")
            results[current] = outcome, status[1] if outcome == "failed" else ""
        elif message_is_next and current in results:
            results[current] = results[current][0], line
        message_is_next = " panicked at " in line
    if results is not None:
        _record(results, tally)
        tally.add_unfinished("cargo nextest", "it ended before its summary")
    locate_rust_tests(traces.site, tally)


def _record(results: dict[str, tuple[TestOutcome, str]], tally: InventoryBuilder) -> None:
    tally.recognised = True
    for test, (outcome, message) in results.items():
        tally.add(test, outcome, message)
