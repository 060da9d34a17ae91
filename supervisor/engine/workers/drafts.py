"""Work that is not on the branch yet. Each commit of it is kept on a ref of its own, so that git never prunes it."""

from anyio.to_thread import run_sync

from gate.rules.state import State
from gate.rules.train import Fix
from supervisor.engine.messages import message, subject_for_tests
from supervisor.engine.run import Run


async def keep(run: Run, item_id: str, commit: str) -> str:
    return await run_sync(run.branch.keep, f"attempts/{item_id}-{commit[:8]}", commit)


async def keep_conflicted(run: Run, item_id: str, commit: str) -> None:
    kept = await run_sync(run.branch.keep, f"conflicted/{item_id}-{commit[:8]}", commit)
    text = f"Unfinished work on {item_id} conflicts with later commits, so it began again. See {kept}."
    run.warn(text, _conflict_topic(item_id))


async def forget_landed(run: Run, fixes: list[Fix]) -> None:
    """Drops the refs of fixes that are now on the branch, and of the conflicted versions that they replace."""
    conflicted = await run_sync(run.repo.refs, f"{run.branch.private}/conflicted")
    for fix in fixes:
        replaced = [ref for ref in conflicted if ref.rpartition("/")[2].startswith(f"{fix.finding}-")]
        for ref in filter(None, [fix.side_ref, *replaced]):
            await run_sync(run.branch.drop, ref)
        run.warn(None, _conflict_topic(fix.finding))


def _conflict_topic(item_id: str) -> str:
    return f"conflict in {item_id}"


def message_for(run: Run, fix: Fix) -> str:
    """The commit message of a fix that the gate has had to write or rewrite."""
    state = run.state
    item = state.backlog.items.get(fix.finding)
    if fix.for_free or item is None:
        return free_fix_message(run, fix.finding)
    return message(run, item.id, item.summary, item.commit_message, came_back(state, item.id))


def free_fix_message(run: Run, finding_id: str) -> str:
    title = run.state.findings[finding_id].report.title
    subject = subject_for_tests(run, "Add a regression test")
    written = f"{subject}\n\nAn earlier change mended this bug, and no test covered it: {title}"
    return message(run, finding_id, "", written, came_back(run.state, finding_id))


def came_back(state: State, finding_id: str) -> list[str]:
    """The second fix of a bug repairs its first."""
    return [finding_id] if state.findings[finding_id].landed else []
