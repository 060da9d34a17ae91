"""Runs a run's checks and reproductions on any commit, with no model."""

from dataclasses import dataclass, field

from gate.checkout.checkouts import Checkouts
from gate.events import Checked
from gate.judging import regressions
from gate.judging.checks import check_commit
from gate.rules import approvals, evidence
from gate.rules.advice import stale_builds
from gate.rules.findings import Finding
from gate.rules.state import State


@dataclass(frozen=True)
class Verification:
    commit: str
    green: bool
    lines: tuple[str, ...]  # for a person: each check and reproduction, as `green: …` or `red: …`
    checked: Checked = field(repr=False)


async def recheck(checkouts: Checkouts, state: State, commit: str, findings: list[Finding]) -> Verification:
    """Green means that the checks and those findings' reproductions pass, and that no oracle change is unapproved."""
    checked = await check_commit(checkouts, state, commit)
    refused = evidence.refusals(state, checked)
    passed = [evidence.command_of(state, check.id) for check in state.plan.runnable if check.id not in refused]
    failed = [evidence.describe(state, checked, refused)] if refused else []
    if not state.plan.runnable:
        failed.append("the run has no check that can be run")
    if objection := approvals.delivery_objection(state, checked):
        advice = f"If that is right, approve it with `supervisor accept {state.plan.name}`."
        failed.append("\n".join(filter(None, [f"{objection}. {advice}", approvals.changed_tests(state, checked)])))
    if stale := evidence.stale_builds(state, checked):
        failed.append(stale_builds(state, stale))
    findings = [finding for finding in findings if finding.report.repro]
    for finding, trial in zip(findings, await regressions.rerun_cold(checkouts, findings, commit), strict=True):
        (passed if trial.result == "passed" else failed).append(f"{finding.id} {finding.report.title}")
    lines = [f"green: {line}" for line in passed] + [f"red: {line}" for line in failed]
    if checkouts.warning:
        lines.append(f"warning: {checkouts.warning}")
    return Verification(commit, not failed, tuple(lines), checked)
