"""What a run with the base's tests put back says about an oracle's changes.

It says whether each original still passes. It also says which lost tests the changes account for: a test that is
skipped even in its original form was skipped by something else, and no approval of an edit covers that.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from gate.inventory.model import FAILING, Inventory, Problem
from gate.oracle.model import OracleChange, OracleDiff, Original

_FAILURES_KEPT = 20


@dataclass(frozen=True)
class OriginalRun:
    """One check, on the new source with the base's tests."""

    check: str
    passed: bool
    inventory: Inventory | None
    base: Inventory | None  # the same check's, on the base
    problems: Sequence[Problem] = ()  # where it fell short on the commit itself
    known_failures: Collection[str] = ()  # these fail on the base and on the commit, and so say nothing

    def outcome(self, test: str) -> str | None:
        return self.inventory.tests.get(test) if self.inventory else None

    @cached_property
    def files(self) -> dict[str, str]:
        """By test, the file that holds it."""
        return {test: path for each in (self.inventory, self.base) if each for test, path in each.files.items()}

    @property
    def failing(self) -> list[str]:
        """What failed: tests if the runner names any, or else the check."""
        if self.inventory and self.inventory.failing:
            return [test for test in self.inventory.failing if test not in self.known_failures]
        return [] if self.passed or self.check in self.known_failures else [self.check]

    @property
    def is_broken(self) -> bool:
        """Whether something kept tests from running, so that a missing one says nothing."""
        return self.inventory is None or bool(self.inventory.uncollected) or self.inventory.partial


def with_originals(oracle: OracleDiff, runs: Sequence[OriginalRun]) -> OracleDiff:
    """The diff, with how each original fared and which problems the changes account for."""
    # A failure in an unchanged file counts against every change, since one test file can patch the code for another.
    stray = [t for run in runs for t in run.failing if not any(_lies_in(t, c.path, run) for c in oracle.changes)]
    changes = tuple(change.model_copy(update={"original": _original(change, runs, stray)}) for change in oracle.changes)
    explained = (p for run in runs for p in run.problems if _is_explained(p, run, oracle.changes))
    return oracle.model_copy(update={"changes": changes, "explained": tuple(f"{p.kind} {p.test}" for p in explained)})


def _original(change: OracleChange, runs: Sequence[OriginalRun], stray: list[str]) -> Original:
    own = [(run, test) for run in runs if run.base for test in run.base.tests if _lies_in(test, change.path, run)]
    if change.shared or not own:  # no test is known to be this file's, so go by them all
        return _result([test for run in runs for test in run.failing], all_ran=True)
    failing = [test for run, test in own if run.outcome(test) in FAILING and test not in run.known_failures]
    unloaded = [name for run in runs if run.inventory for name in run.inventory.uncollected]
    missing = [test for run, test in own if _ran(run.base, test) and not _ran(run.inventory, test)]
    if missing and not failing:
        failing = [name for name in unloaded if any(test.startswith(name) for test in missing)]
    return _result(failing or stray, all_ran=not missing)


def _result(failing: Iterable[str], all_ran: bool) -> Original:
    names = tuple(dict.fromkeys(failing))[:_FAILURES_KEPT]
    if names:
        return Original(outcome="fails", failing=names)
    return Original(outcome="passes" if all_ran else "unknown")


def _ran(inventory: Inventory | None, test: str) -> bool:
    return inventory is not None and inventory.tests.get(test, "skipped") != "skipped"


def _is_explained(problem: Problem, run: OriginalRun, changes: Sequence[OracleChange]) -> bool:
    """Whether the changes to the oracle caused this problem, so that approving them covers it."""
    if problem.kind in ("rewritten", "no-report"):
        return problem.kind == "no-report" and run.inventory is not None
    if problem.test == run.check:
        return True  # with no inventory there are no tests to tell apart
    outcome = run.outcome(problem.test)
    if outcome == "passed" or (outcome in FAILING and problem.kind != "failing"):
        return True  # its original runs, so it is the change that lost it
    if outcome == "skipped" and problem.kind == "skipped":
        return False
    if (problem.kind == "uncollected" and not run.is_broken) or any(_touches(c, problem, run) for c in changes):
        return True
    # The originals did not get as far as this test, so any config or helper may be what lost it.
    return outcome is None and run.is_broken and problem.kind != "failing" and any(c.shared for c in changes)


def _touches(change: OracleChange, problem: Problem, run: OriginalRun) -> bool:
    """Whether the change's own text shows that it edits or removes the test."""
    test = problem.test
    is_located = test in run.files or any(_lies_in(test, path, run) for path in set(run.files.values()))
    if change.shared or (is_located and not _lies_in(test, change.path, run)):
        return False
    if change.tests is None or problem.kind == "uncollected":
        return True
    own_name = test.partition("::")[2] or test
    return any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", own_name) for name in change.tests if name)


def _lies_in(test: str, path: str, run: OriginalRun) -> bool:
    """Whether the test is in this file. `test` may also be the name of a file or module that did not load."""
    group = test.partition("::")[0]
    return run.files.get(test) == path or group in (path, path.removesuffix(".py").replace("/", "."))
