"""Judges a commit again, outside any run and with no model."""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from anyio.to_thread import run_sync

from gate.checkout.checkouts import Checkouts
from gate.files import remove
from gate.git.branch import require_commit
from gate.git.repo import Repo
from gate.judging import proofs
from gate.judging.checks import check_commit
from gate.plan import Plan
from gate.rules import evidence
from gate.rules.findings import Finding
from gate.rules.state import State
from gate.store.home import RunFolder, Store
from supervisor.engine.driver import plain_errors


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


async def recheck(state: State, repo: Repo, commit: str, findings: list[Finding]) -> tuple[bool, list[str]]:
    """Whether the checks and those findings' reproductions all pass, and the lines that say so."""
    await run_sync(require_commit, repo, commit)
    async with scratch(state.plan, repo) as checkouts:
        checked = await check_commit(checkouts, state, commit)
        refused = evidence.refusals(state, checked)
        green = bool(state.plan.runnable) and not refused
        lines = [f"green: {check.cmd}" for check in state.plan.runnable if check.id not in refused]
        lines += [f"red: {evidence.feedback(state, checked)}"] * bool(refused)
        for finding in findings:
            if repro := finding.claim.repro:
                trial = await proofs.trial(checkouts, commit, repro, finding.red)
                green &= trial.result == "passed"
                lines.append(f"{'green' if trial.result == 'passed' else 'red'}: {finding.id} {finding.claim.title}")
        notes = (checkouts.warning, evidence.oracle_objection(state, checked))
        return green, lines + [f"warning: {note}" for note in notes if note]
