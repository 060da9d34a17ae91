"""A maker's pass: its workspace is laid out, the maker works, and `snapshots` records what it did."""

from functools import partial

from anyio.to_thread import run_sync

from agents import maker
from agents.request import Answer
from gate.checkout.checkouts import Checkout
from gate.events import FixRefused, PassStarted
from gate.judging import proofs
from gate.records import WorkKind
from gate.rules import fixing, makers
from gate.rules.backlog import Item
from gate.survey.habits import habits
from supervisor.engine import salvage
from supervisor.engine.run import Run
from supervisor.engine.workers import drafts, mended, replaying, retrying, snapshots


async def make_pass(run: Run, item: Item) -> None:
    state = run.state
    if cut_short := state.open_passes.get(item.id):  # git failed on it, so only its workspace holds its edits
        with run.gate.working(WorkKind.PASS, cut_short.onto, item.id):
            await snapshots.take(run, cut_short, None)
        return
    onto = fixing.tip(state) if item.rides_train else state.head
    with run.gate.working(WorkKind.PASS, onto, item.id) as work:
        workspace = run.checkouts.get(state.shift.workspaces[item.id])
        earlier = await _base_of_work_in_hand(run, workspace, item) if item.rides_train else None
        if item.rides_train and not earlier and await _needs_no_maker(run, item, onto):
            return
        onto = earlier or onto
        if onto != state.head:
            await run_sync(run.branch.keep, drafts.parent_ref(item.id), onto)
        conflicted = await _lay_out(run, workspace, item, onto, goes_on=earlier is not None)
        usual = await run_sync(habits, run.repo, state.base, state.plan.dir, run.checkouts.denylist.covers)
        request = maker.request(state, item, partial(_note_start, run, item, onto, workspace), conflicted, usual)
        if_refused, pays = (partial(_refused, item), item.id) if item.rides_train else (None, None)
        report, written = await run.ask(request, workspace, work, _read, if_refused, pays) or (None, frozenset())
        if open_pass := state.open_passes.get(item.id):
            await snapshots.take(run, open_pass, report)
        if report:
            run.note("maker", item.id, report.noticed)
        await snapshots.name_edits_left_out(run, workspace, written)


async def _base_of_work_in_hand(run: Run, workspace: Checkout, item: Item) -> str | None:
    """The commit under an unfinished fix that is still in its workspace, or that has a stash to go back to.

    Its maker goes on there, however far the other makers have moved the tip. It is replayed once, when it boards.
    """
    parent = await run_sync(run.repo.resolve, item.onto) if item.in_hand and item.onto else None
    if parent is None:
        return None
    tree = await run_sync(run.repo.tree_of, item.draft or parent)
    was_rebased = not await run_sync(run.repo.is_ancestor, run.state.base, parent)
    return parent if workspace.tree == tree or (salvage.has_stash_aside(workspace, tree) and not was_rebased) else None


async def _needs_no_maker(run: Run, item: Item, onto: str) -> bool:
    """Tries what costs no model first. Returns whether that has dealt with the item."""
    finding = run.state.findings.get(item.id)
    if finding and await retrying.move_if_displaced(run, finding, onto):
        return True
    if finding and makers.may_be_mended(run.state, item, onto) and await mended.board_if_mended(run, finding, onto):
        return True
    return await replaying.board_again(run, item, onto) or item.id not in run.state.backlog.items


def _note_start(run: Run, item: Item, onto: str, workspace: Checkout, conversation: str) -> None:
    run.journal.append(PassStarted(item=item.id, conversation=conversation, onto=onto, workspace=workspace.name))


def _refused(item: Item, why: str) -> FixRefused:
    return FixRefused(finding=item.id, why=f"The service refused the maker's request: {why}", by_service=True)


def _read(answer: Answer) -> tuple[maker.Report, frozenset[str]]:
    return maker.read(answer), answer.written


async def _lay_out(run: Run, workspace: Checkout, item: Item, onto: str, goes_on: bool) -> maker.ConflictedWork | None:
    """Puts the item's work so far, on top of `onto`, in the workspace. Returns the conflict if it does not apply there.

    A workspace that is already right is left alone, so that stashes and build products last between passes.
    Either way the maker's own git shows all recorded work as committed.
    """
    finding, earlier = run.state.findings.get(item.id), item.draft
    draft = await drafts.replayed_if_it_applies(run, earlier, onto) if earlier else None
    if draft:
        tree = await run_sync(run.repo.tree_of, draft)
    elif finding and not goes_on:  # else the maker has stashed the reproduction with its work
        tree = await run_sync(proofs.with_reproduction, run.repo, onto, finding.repro)
    else:
        tree = await run_sync(run.repo.tree_of, onto)
    conflicted = None
    if earlier and not draft:
        await drafts.keep_conflicted(run, item.id, earlier)
        conflicted = maker.ConflictedWork(
            earlier, await run_sync(replaying.why_it_conflicts, run, item.id, earlier, onto)
        )
    if workspace.tree != tree:
        await workspace.sync(draft or onto, tree)
        await run_sync(salvage.return_git, workspace, item.conversation is not None)
    if not await run_sync(workspace.files.follow, draft or onto):
        await workspace.sync(draft or onto, tree)
    return conflicted
