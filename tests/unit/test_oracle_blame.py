"""What a run with the base's tests put back says about an oracle change."""

import pytest

from gate.inventory.model import Inventory, Problem
from gate.judging.blame import OriginalRun, with_originals
from gate.oracle.model import OracleChange, OracleDiff

EDITED, NEIGHBOUR, ELSEWHERE = "test_a.py::test_one", "test_a.py::test_two", "test_b.py::test_one"
ALL_PASS = dict.fromkeys((EDITED, NEIGHBOUR, ELSEWHERE), "passed")
BASE = Inventory(tests=ALL_PASS, files={test: test.partition("::")[0] for test in ALL_PASS})
A_TEST = OracleChange(path="test_a.py", how="modified", digest="", tests=("test_one",))
A_CONFIG = OracleChange(path="conftest.py", how="modified", digest="", shared=True)
DID_NOT_LOAD = Inventory(uncollected=("test_a.py",), partial=True)


def judged(change, originals, *problems, known=()):
    passed = originals is not None and not originals.failing
    run = OriginalRun("check-1", passed, originals, BASE, problems, known)
    return with_originals(OracleDiff(changes=(change,)), [run])


def having(outcomes):
    return Inventory(tests={test: outcome for test, outcome in (ALL_PASS | outcomes).items() if outcome})


@pytest.mark.parametrize(
    ("change", "originals", "kind", "test"),
    [
        (A_TEST, having({EDITED: "failed"}), "vanished", EDITED),
        (A_TEST, DID_NOT_LOAD, "vanished", EDITED),
        (A_CONFIG, having({}), "skipped", ELSEWHERE),
        (A_CONFIG, None, "vanished", ELSEWHERE),
        (A_CONFIG, having({}), "no-report", ""),
    ],
    ids=["removed", "removed with its source", "skipped by config", "old config crashes", "runner replaced"],
)
def test_a_change_accounts_for_what_it_touched(change, originals, kind, test):
    assert judged(change, originals, Problem(kind=kind, test=test)).explained == (f"{kind} {test}",)


@pytest.mark.parametrize(
    ("change", "originals", "kind", "test"),
    [
        (A_TEST, having({NEIGHBOUR: "skipped"}), "skipped", NEIGHBOUR),
        (A_TEST, having({EDITED: "skipped"}), "skipped", EDITED),
        (A_TEST, DID_NOT_LOAD, "skipped", NEIGHBOUR),
        (A_TEST, DID_NOT_LOAD, "vanished", ELSEWHERE),
        (A_TEST, having({ELSEWHERE: "failed"}), "failing", ELSEWHERE),
        (A_CONFIG, having({ELSEWHERE: "skipped"}), "skipped", ELSEWHERE),
        (A_CONFIG, having({ELSEWHERE: None}), "vanished", ELSEWHERE),
        (A_CONFIG, None, "no-report", ""),
        (A_TEST, DID_NOT_LOAD, "uncollected", "test_b"),
        (A_CONFIG, having({}), "rewritten", "test_b.py"),
    ],
)
def test_a_change_accounts_for_nothing_else(change, originals, kind, test):
    assert judged(change, originals, Problem(kind=kind, test=test)).explained == ()


@pytest.mark.parametrize(
    ("originals", "outcome", "failing"),
    [
        (having({}), "passes", ()),
        (having({EDITED: "failed"}), "fails", (EDITED,)),
        (having({ELSEWHERE: "failed"}), "fails", (ELSEWHERE,)),
        (DID_NOT_LOAD, "fails", ("test_a.py",)),
        (having({EDITED: "skipped"}), "unknown", ()),
    ],
    ids=["passes", "fails", "the edit patched the code for another file", "does not load", "skipped"],
)
def test_how_the_original_fares(originals, outcome, failing):
    original = judged(A_TEST, originals).changes[0].original
    assert (original.outcome, original.failing) == (outcome, failing)


def test_a_known_failure_is_not_held_against_the_original():
    oracle = judged(A_TEST, having({NEIGHBOUR: "failed"}), known=(NEIGHBOUR,))
    assert oracle.changes[0].original.outcome == "passes"
