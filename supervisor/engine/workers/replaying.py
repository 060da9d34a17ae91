"""Moves a fix onto the commit that is now in front of it, and explains a conflict if there is one."""

from anyio.to_thread import run_sync

from gate.events import FixRefused, FixReplayed
from gate.git import log
from gate.git.replaying import Conflict, picked_trees
from gate.git.repo import Repo
from gate.records import WorkKind
from gate.rules import fixing
from gate.rules.backlog import Item
from gate.rules.state import State
from gate.rules.train import Fix
from gate.text import listed, one_line
from supervisor.engine.run import Run
from supervisor.engine.workers import drafts


async def replay(run: Run, fix: Fix) -> None:
    onto, commit, parent = fixing.tip(run.state), fix.commit, fix.parent
    with run.gate.working(WorkKind.REPLAY, onto, fix.finding):
        try:
            event = await _replayed(run, fix, onto)
        except Conflict as conflict:
            why = await run_sync(_explain, run, fix.finding, commit, parent, onto, list(conflict.paths))
            drafts.refuse(run, fix, commit, why, blameless=True, conflict=True)
        else:
            await drafts.record_rewrite(run, fix, commit, event)


async def board_again(run: Run, item: Item, onto: str) -> bool:
    """Puts a fix that a conflict took off the train back on it, if the conflict has gone. Returns whether it did.

    That happens when the other fix has since been taken off or made again. Otherwise the item's feedback is brought
    up to date, so that its maker hears of the conflict as it now is.
    """
    derailed = run.state.train.derailed
    if (fix := derailed.get(item.id)) is None:
        return False
    event: FixReplayed | FixRefused
    try:
        event = await _replayed(run, fix, onto)
    except Conflict as conflict:
        why = await run_sync(_explain, run, item.id, fix.commit, fix.parent, onto, list(conflict.paths))
        if why == item.feedback:
            return False
        event = FixRefused(finding=item.id, why=why, blameless=True, conflict=True)
    if derailed.get(item.id) is fix:  # else a person dismissed it meanwhile
        run.journal.append(event)
    return isinstance(event, FixReplayed)


async def _replayed(run: Run, fix: Fix, onto: str) -> FixReplayed:
    if fix.commit == fix.parent:  # it changes no file
        return FixReplayed(finding=fix.finding, commit=onto, parent=onto)
    copy = await drafts.replayed(run, fix.commit, onto)
    side_ref = await drafts.keep(run, fix.finding, copy)
    return FixReplayed(finding=fix.finding, commit=copy, parent=onto, side_ref=side_ref)


def why_it_conflicts(run: Run, item_id: str, draft: str, onto: str) -> str:
    """Explains why unfinished work no longer applies on top of `onto`. Empty if it does."""
    try:
        picked_trees(run.repo, [draft], onto)
    except Conflict as conflict:
        return _explain(run, item_id, draft, f"{draft}^", onto, list(conflict.paths))
    return ""


def _explain(run: Run, item_id: str, commit: str, parent: str, onto: str, paths: list[str]) -> str:
    """Names the bug, the files, and the other work that came or went under the fix."""
    state, repo = run.state, run.repo
    fix, files = f"The {_work_on(state, item_id)}", listed(paths)
    if gone := _only_in(repo, parent, onto, paths):
        others = listed(_described(state, each) for each in gone)
        return f"{fix} builds on {others} in {files}, which has since been taken back or changed."
    new = _only_in(repo, onto, parent, paths)
    first = next((each for each in new if _conflicts(repo, commit, each.id)), None)
    return f"{fix} conflicts in {files} with {_described(state, first) if first else 'the commits now under it'}."


def _only_in(repo: Repo, one: str, other: str, paths: list[str]) -> list[log.Commit]:
    """The commits of `one` that change these paths, and of which `other` holds no copy."""
    commits = log.read_commits(repo, "--no-merges", "--cherry-pick", "--left-only", f"{one}...{other}")
    with_parents = (each for each in commits if each.parents)
    return [each for each in with_parents if any(c.path in paths for c in repo.changes(each.parents[0], each.id))]


def _conflicts(repo: Repo, commit: str, onto: str) -> bool:
    try:
        picked_trees(repo, [commit], onto)
    except Conflict:
        return True
    return False


def _described(state: State, commit: log.Commit) -> str:
    is_ours = commit.trailers(log.RUN) == [state.plan.name]
    items = [*commit.trailers(log.FINDING), *commit.trailers(log.TASK)] if is_ours else []
    return f"the {_work_on(state, items[0])}" if items else f'commit {commit.id[:8]} ("{commit.subject}")'


def _work_on(state: State, item_id: str) -> str:
    if finding := state.findings.get(item_id):
        return f"fix of {item_id} ({one_line(finding.report.title, 100)})"
    task = state.task_list.get(item_id)
    return f"work on {item_id} ({one_line(task.asked.title, 100)})" if task else f"work on {item_id}"
