"""Scores a sweep of an old commit against the bugs that later commits fixed. Tests decide, and no model is asked."""

from collections.abc import Callable
from dataclasses import dataclass

from anyio.to_thread import run_sync

from gate.checkout.checkouts import Checkouts
from gate.git.replaying import commits
from gate.judging import proofs
from gate.plan import Tier
from gate.rules.findings import Finding
from gate.rules.state import State
from supervisor.evaluation.known_bugs import KnownBug, is_fixed


@dataclass(frozen=True)
class BacktestScore:
    """One tier's night. `--json` prints these fields."""

    tier: Tier
    ending: str
    found: list[str]  # the known bugs, each by the later commit that fixed it
    fixed: list[str]
    other_findings: list[str]  # confirmed bugs that no later commit fixed, each by its place and title
    cost_usd: float
    seconds: float
    report: str | None = None  # the night's own report


async def score_night(
    checkouts: Checkouts, bugs: list[KnownBug], night: State, say: Callable[[str], None]
) -> BacktestScore:
    """Scores a sweep against the known bugs.

    A bug is fixed if its tests pass on the sweep's branch. It is found if it is fixed, or if a finding is that bug.
    """
    real = [finding for finding in night.listed_findings if finding.real]
    found, fixed, matched = [], [], set[str]()
    for number, bug in enumerate(bugs, 1):
        say(f"  Scoring {number}/{len(bugs)}: {bug.subject}")
        same = [finding for finding in real if await _is_same_bug(checkouts, bug, finding)]
        if night.head != night.base and await is_fixed(checkouts, bug, night.head):
            fixed.append(bug.commit)
            mending = None if same else await _first_commit_without(checkouts, bug, night)
            same += [finding for finding in real if mending and finding.commit == mending]
        if same or bug.commit in fixed:
            found.append(bug.commit)
        matched.update(finding.id for finding in same)
    others = [finding.report for finding in real if finding.id not in matched]
    assert night.ending is not None
    return BacktestScore(
        tier=night.plan.tier,
        ending=night.ending.outcome + (f" ({night.ending.reason})" if night.ending.reason else ""),
        found=found,
        fixed=fixed,
        other_findings=[f"{report.location}: {report.title}" for report in others],
        cost_usd=round(night.budget.usd, 6),
        seconds=round(night.budget.seconds, 1),
    )


async def _is_same_bug(checkouts: Checkouts, bug: KnownBug, finding: Finding) -> bool:
    """Whether the real fix turns the finding's reproduction from red to green. Only findings in its files are tried."""
    if finding.report.file not in bug.source:
        return False
    base = checkouts.plan.base
    tree = await run_sync(bug.with_its_fix, checkouts.repo, base)
    if (await proofs.trial(checkouts, base, finding.repro, finding.red, tree)).result != "passed":
        return False
    return (await proofs.trial(checkouts, base, finding.repro)).result == "failed"


async def _first_commit_without(checkouts: Checkouts, bug: KnownBug, night: State) -> str:
    """The night's commit that mended the bug, found by halving."""
    suspects = await run_sync(commits, checkouts.repo, night.base, night.head)
    while len(suspects) > 1:
        half = len(suspects) // 2
        suspects = suspects[:half] if await is_fixed(checkouts, bug, suspects[half - 1]) else suspects[half:]
    return suspects[0]
