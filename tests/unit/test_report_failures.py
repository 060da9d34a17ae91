"""Red evidence opens at the failure."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from gate.redaction import Redactor
from supervisor.report.cleaning import Cleaner

NOISE = [f"noise {number}" for number in range(40)]


def shown(lines):
    journal = SimpleNamespace(redact=Redactor(), path=Path("/state/journal.db"))
    return Cleaner(journal).failure("\n".join(lines)).split("\n")


@pytest.mark.parametrize(
    "failure",
    [
        "E       assert 1 == 1.5",
        "AssertionError: 1 != 1.5",
        "    Expected: 1.5",
        "thread 'mean' panicked at src/lib.rs:9:5:",
        "    calc_test.go:12: got 1",
        "not ok 1 - mean",
    ],
)
def test_the_failure_comes_after_three_lines_of_context(failure):
    assert shown([*NOISE, failure, *NOISE])[:5] == ["[… 37 earlier lines]", *NOISE[-3:], failure]


def test_output_with_no_sign_of_a_failure_opens_near_its_end():
    assert shown(NOISE)[1:] == NOISE[-13:]


def test_short_output_is_whole():
    assert shown(["one", "E  two"]) == ["one", "E  two"]
