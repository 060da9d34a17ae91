"""Gives up making a sweep's base green."""

from anyio.to_thread import run_sync

from gate.events import BaseStaysRed
from gate.records import WorkKind
from supervisor.engine.run import Run


async def give_up(run: Run, why: str) -> None:
    """Records that the base stays red.

    The maker's attempt leaves the branch for a ref of its own, since it may have broken more than it mended.
    """
    state = run.state
    with run.gate.working(WorkKind.CHECKS, state.head):
        before, item = state.before_repair or state.head, state.backlog.items["checks"]
        attempt = item.side_ref
        if state.head != before:
            latest = item.draft or state.head
            attempt = await run_sync(run.branch.keep, f"attempts/checks-{latest[:8]}", latest)
        await run.move_head(before, BaseStaysRed(commit=before, why=why, attempt=attempt))
