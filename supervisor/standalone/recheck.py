"""Judges a commit again, outside any run and with no model."""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace

import anyio
from anyio.to_thread import run_sync

from gate.checkout.checkouts import Checkouts
from gate.events import Checked
from gate.files import remove
from gate.git.branch import require_commit
from gate.git.repo import Repo
from gate.judging import regressions
from gate.judging.checks import check_commit
from gate.plan import Plan
from gate.rules import approvals, evidence
from gate.rules.findings import Finding
from gate.rules.state import State
from gate.store.home import RunFolder, Store
from supervisor.engine.driver import plain_errors
from supervisor.planning.journals import open_journal
from supervisor.views.summary import moved_since


@dataclass(frozen=True)
class Verification:
    commit: str
    green: bool
    lines: tuple[str, ...]  # for a person: each check and reproduction, as `green: …` or `red: …`
    checked: Checked = field(repr=False)


@asynccontextmanager
async def scratch(plan: Plan, repo: Repo) -> AsyncIterator[Checkouts]:
    """Checkouts of its own, so a live run is not disturbed."""
    folder = RunFolder(Store(repo).path / "scratch" / secrets.token_hex(4))
    try:
        with plain_errors(), folder.lock():
            checkouts = await run_sync(Checkouts, plan, repo, folder)
            async with checkouts.reaping():
                yield checkouts
    finally:
        remove(folder.path)


def verify(repo: Repo, name: str | None) -> Verification:
    """Runs the checks, and the reproductions of the run's bugs, on the run's commit."""
    with open_journal(Store(repo).find(name), repo) as journal:
        state = journal.state
    require_commit(repo, state.head)
    findings = [finding for finding in state.findings.values() if _must_pass(state, finding)]

    async def on_the_head() -> Verification:
        async with scratch(state.plan, repo) as checkouts:
            return await recheck(checkouts, state, state.head, findings)

    verification = anyio.run(on_the_head)
    if moved := moved_since(repo, state):
        return replace(verification, lines=(*verification.lines, f"warning: {moved}"))
    return verification


def _must_pass(state: State, finding: Finding) -> bool:
    """Not a bug that another branch fixes, nor one that the person chose to leave."""
    left = finding.stage != "fixed" and finding.is_minor(state.plan.min_severity)
    return finding.real and not finding.linked and not left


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
    for finding in findings:
        if finding.claim.repro:
            trial = await regressions.rerun(checkouts, finding, commit)
            (passed if trial.result == "passed" else failed).append(f"{finding.id} {finding.claim.title}")
    lines = [f"green: {line}" for line in passed] + [f"red: {line}" for line in failed]
    if checkouts.warning:
        lines.append(f"warning: {checkouts.warning}")
    return Verification(commit, not failed, tuple(lines), checked)
