"""Work that is not on the branch yet. Each commit of it is kept on a ref of its own, so that git never prunes it."""

from anyio.to_thread import run_sync

from gate.events import FixExtended, FixRefused, FixReplayed, FixWorks
from gate.git.replaying import Conflict, replay
from gate.rules.backlog import Item
from gate.rules.state import State
from gate.rules.train import Fix
from supervisor.engine.messages import message
from supervisor.engine.run import Run


async def keep(run: Run, item_id: str, commit: str) -> str:
    return await run_sync(run.branch.keep, f"attempts/{item_id}-{commit[:8]}", commit)


async def keep_conflicted(run: Run, item_id: str, commit: str) -> None:
    kept = await run_sync(run.branch.keep, f"conflicted/{item_id}-{commit[:8]}", commit)
    text = f"Unfinished work on {item_id} conflicts with later commits, so it began again. See {kept}."
    run.warn(text, _conflict_topic(item_id))


async def forget_landed(run: Run, fixes: list[Fix]) -> None:
    """Drops the refs of fixes that are now on the branch, and of the earlier versions that they replace."""
    kinds = ("attempts", "conflicted")
    prefixes = tuple(f"{run.branch.private}/{kind}/{fix.finding}-" for fix in fixes for kind in kinds)
    refs = await run_sync(run.repo.refs, run.branch.private)
    await run_sync(run.branch.drop, *(ref for ref in refs if ref.startswith(prefixes)))
    for fix in fixes:
        run.warn(None, _conflict_topic(fix.finding))


async def replayed(run: Run, commit: str, onto: str) -> str:
    """The commit's copy on another parent, or the commit itself if it is already there. Raises `Conflict`."""
    if await run_sync(run.repo.resolve, f"{commit}^") == onto:
        return commit
    return (await run_sync(replay, run.repo, [commit], onto))[0]


async def replayed_if_it_applies(run: Run, commit: str, onto: str) -> str | None:
    try:
        return await replayed(run, commit, onto)
    except Conflict:
        return None


def parent_ref(item_id: str) -> str:
    """The name of the ref that keeps the commit which a maker builds on, in case that commit leaves the train."""
    return f"attempts/{item_id}-parent"


def is_still_at(run: Run, fix: Fix, commit: str) -> bool:
    """Whether the fix is still on the train with this commit. It can leave, or be replayed, while a worker waits."""
    return run.state.train.find(fix.finding) is fix and fix.commit == commit


async def record_rewrite(run: Run, fix: Fix, commit: str, event: FixReplayed | FixWorks | FixExtended) -> None:
    """Records an event that may give a fix a new commit, unless the fix has moved on. Drops the spare ref."""
    refs = {fix.side_ref, event.side_ref}
    if is_still_at(run, fix, commit):
        run.journal.append(event)
    aboard, item = run.state.train.find(fix.finding), run.state.backlog.items.get(fix.finding)
    in_use = {fix.side_ref, aboard and aboard.side_ref, item and item.side_ref}
    if unneeded := [ref for ref in refs - in_use if ref]:
        await run_sync(run.branch.drop, *unneeded)


def refuse(run: Run, fix: Fix, commit: str, why: str, blameless: bool = False, conflict: bool = False) -> None:
    """Sends the fix back to its maker, unless it has left the train or got another commit meanwhile."""
    if is_still_at(run, fix, commit):
        run.journal.append(FixRefused(finding=fix.finding, why=why, blameless=blameless, conflict=conflict))


def _conflict_topic(item_id: str) -> str:
    return f"conflict in {item_id}"


def message_for(run: Run, item: Item) -> str:
    """The commit message of a fix that the gate has had to rewrite."""
    return message(run, item.id, item.summary, item.commit_message, came_back(run.state, item.id))


def came_back(state: State, item_id: str) -> list[str]:
    """The item's own id if its bug was fixed before and came back, since the new commit then repairs that fix."""
    finding = state.findings.get(item_id)
    return [item_id] if finding and finding.landed else []
