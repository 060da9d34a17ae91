"""`verify`, and the scratch checkouts for any work outside a live run."""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

import anyio
from anyio.to_thread import run_sync

from gate.checkout.checkouts import Checkouts
from gate.files import remove
from gate.git.branch import require_commit
from gate.git.repo import Repo
from gate.plan import Plan
from gate.rules.findings import Finding
from gate.rules.state import State
from gate.store.home import RunFolder, Store
from supervisor.engine.driver import plain_errors
from supervisor.engine.recheck import Verification, recheck
from supervisor.planning.journals import open_journal
from supervisor.views.summary import moved_since


@asynccontextmanager
async def scratch(plan: Plan, repo: Repo) -> AsyncIterator[Checkouts]:
    """Yields temporary checkouts in a folder of their own, so that a live run's are not disturbed."""
    folder = RunFolder(Store(repo).path / "scratch" / secrets.token_hex(4))
    try:
        with plain_errors(), folder.lock():
            checkouts = await run_sync(Checkouts, plan, repo, folder)
            async with checkouts.reaping():
                yield checkouts
    finally:
        remove(folder.path)


async def recheck_apart(repo: Repo, state: State, commit: str, findings: list[Finding]) -> Verification:
    """Runs the checks and those findings' reproductions on a commit, in scratch checkouts."""
    async with scratch(state.plan, repo) as checkouts:
        return await recheck(checkouts, state, commit, findings)


def verify(repo: Repo, name: str | None) -> Verification:
    """Runs the checks, and the reproductions of the run's bugs, on the run's commit."""
    with open_journal(Store(repo).find(name), repo) as journal:
        state = journal.state
    require_commit(repo, state.head)
    findings = [finding for finding in state.findings.values() if _must_pass(state, finding)]
    verification = anyio.run(recheck_apart, repo, state, state.head, findings)
    if moved := moved_since(repo, state):
        return replace(verification, lines=(*verification.lines, f"warning: {moved}"))
    return verification


def _must_pass(state: State, finding: Finding) -> bool:
    """Whether `verify` requires this finding's reproduction to pass.

    It does for every real bug, except one that another run's branch fixes, and an unfixed one below --min-severity.
    """
    left = finding.stage != "fixed" and finding.is_minor(state.plan.min_severity)
    return finding.real and not finding.linked and not left
