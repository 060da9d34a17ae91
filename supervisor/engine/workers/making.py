"""A maker's pass: its workspace is laid out, the maker works, and a snapshot records what it did."""

from contextlib import suppress
from functools import partial

import anyio
from anyio.to_thread import run_sync

from agents import maker
from agents.request import Answer
from gate.checkout.checkouts import Checkout
from gate.errors import SupervisorError
from gate.events import FixRefused, PassEnded, PassStarted, PassStatus
from gate.git.branch import Conflict
from gate.judging import proofs
from gate.judging.githooks import run_hooks
from gate.records import Step
from gate.rules import fixing, makers
from gate.rules.backlog import Item, OpenPass
from gate.rules.state import State
from gate.survey.habits import habits
from gate.survey.repairs import repaired_fixes
from gate.text import listed
from supervisor.engine import salvage
from supervisor.engine.messages import message
from supervisor.engine.run import Run
from supervisor.engine.workers import drafts, mended, replaying, retrying


async def make_pass(run: Run, item: Item) -> None:
    state = run.state
    onto = fixing.tip(state) if item.rides_train else state.head
    with run.gate.working(Step.PASS, onto, item.id) as work:
        workspace = run.checkouts.get(state.shift.workspaces[item.id])
        if item.rides_train:
            if earlier := await _base_of_work_in_hand(run, workspace, item):
                onto = earlier
            elif await _needs_no_maker(run, item, onto):
                return
        if onto != state.head:
            await run_sync(run.branch.keep, _parent_ref(item.id), onto)
        conflicted = await _lay_out(run, workspace, item, onto)
        usual = await run_sync(habits, run.repo, state.base, state.plan.dir, run.checkouts.denylist.covers)
        request = maker.request(state, item, partial(_note_start, run, item, onto, workspace), conflicted, usual)
        if_refused, pays = (partial(_refused, item), item.id) if item.rides_train else (None, None)
        report, written = await run.ask(request, workspace, work, _read, if_refused, pays) or (None, frozenset())
        if open_pass := state.open_passes.get(item.id):
            await _snapshot(run, open_pass, report)
        if report:
            run.note("maker", item.id, report.noticed)
        if paths := await run_sync(_left_out, run, workspace, written):
            why = "ignored, denylisted, lent or in a submodule"
            run.warn(f"The maker changed {listed(paths)}, which snapshots leave out as {why}.")


async def _base_of_work_in_hand(run: Run, workspace: Checkout, item: Item) -> str | None:
    """The commit under an unfinished fix that is still in its workspace, or that has a stash to go back to.

    Its maker goes on there, however far the other makers have moved the tip. It is replayed once, when it boards.
    """
    if not (item.in_hand and item.draft):
        return None
    tree, parent = await run_sync(run.repo.tree_of, item.draft), await run_sync(run.repo.resolve, f"{item.draft}^")
    if workspace.tree == tree:
        return parent
    has_stash = parent and salvage.has_stash_aside(workspace, tree)
    return parent if parent and has_stash and await run_sync(run.repo.is_ancestor, run.state.base, parent) else None


async def _needs_no_maker(run: Run, item: Item, onto: str) -> bool:
    """Tries what costs no model first. Returns whether that has dealt with the item."""
    finding = run.state.findings.get(item.id)
    if finding and await retrying.move_if_displaced(run, finding, onto):
        return True
    if finding and makers.may_be_mended(run.state, item, onto) and await mended.board_if_mended(run, finding, onto):
        return True
    return await replaying.board_again(run, item, onto) or item.id not in run.state.backlog.items


def _parent_ref(item_id: str) -> str:
    """This ref keeps the commit that a maker builds on, should that leave the train meanwhile."""
    return f"attempts/{item_id}-parent"


def _note_start(run: Run, item: Item, onto: str, workspace: Checkout, conversation: str) -> None:
    run.journal.append(PassStarted(item=item.id, conversation=conversation, onto=onto, workspace=workspace.name))


def _refused(item: Item, why: str) -> FixRefused:
    return FixRefused(finding=item.id, why=f"The service refused the maker's request: {why}", by_service=True)


def _read(answer: Answer) -> tuple[maker.Report, frozenset[str]]:
    return maker.read(answer), answer.written


def _left_out(run: Run, workspace: Checkout, written: frozenset[str]) -> list[str]:
    tree = workspace.tree or ""
    paths = {path for path in written if (workspace.path / path).is_file() and not run.repo.blob_id(tree, path)}
    with suppress(SupervisorError):  # a submodule that cannot be read stops the next checkout, with its cause
        paths.update(workspace.files.edited_submodules())
    return sorted((paths | workspace.denied) - workspace.files.refused.keys())


async def _lay_out(run: Run, workspace: Checkout, item: Item, onto: str) -> str | None:
    """Puts the item's work so far, on top of `onto`, in the workspace. Returns its commit if it does not apply there.

    A workspace that is already right is left alone, so that stashes and build products last between passes.
    Either way the maker's own git shows all recorded work as committed.
    """
    finding, earlier = run.state.findings.get(item.id), item.draft
    draft = await _draft_on(run, earlier, onto) if earlier else None
    if draft:
        tree = await run_sync(run.repo.tree_of, draft)
    elif finding:
        tree = await run_sync(proofs.with_reproduction, run.repo, onto, finding.repro)
    else:
        tree = await run_sync(run.repo.tree_of, onto)
    conflicted = None if draft else earlier
    if conflicted:
        await drafts.keep_conflicted(run, item.id, conflicted)
    if workspace.tree != tree:
        await workspace.sync(draft or onto, tree)
        await run_sync(salvage.return_git, workspace, item.conversation is not None)
    if not await run_sync(workspace.files.follow, draft or onto):
        await workspace.sync(draft or onto, tree)
    return conflicted


async def _draft_on(run: Run, draft: str, onto: str) -> str | None:
    try:
        return await drafts.replayed(run, draft, onto)
    except Conflict:
        return None


async def snapshot_open_passes(run: Run) -> None:
    """Records the edits of every pass that a stop or a kill has cut short."""
    for open_pass in list(run.state.open_passes.values()):
        await _snapshot(run, open_pass, None)


async def _snapshot(run: Run, open_pass: OpenPass, report: maker.Report | None) -> None:
    """Records the workspace's files, and ends the pass. With no report, the pass was cut short."""
    state, workspace, item_id = run.state, run.checkouts.get(open_pass.workspace), open_pass.item
    item, parent, before = state.backlog.items.get(item_id), open_pass.onto, workspace.tree
    superseded = item.side_ref if item else None
    status, summary = (report.status, report.summary) if report else (None, "")
    written = report.commit_message if report else ""
    if item and item.draft and not written:  # a draft becomes one commit, so its message still holds
        written = item.commit_message
    with anyio.CancelScope(shield=True):
        if workspace.files.exists:
            tree = await run_sync(workspace.record)
        elif item and item.draft:  # someone cleared the state folder's checkouts
            draft = await _draft_on(run, item.draft, parent)
            tree = await run_sync(run.repo.tree_of, draft or parent)
        else:
            tree = await run_sync(run.repo.tree_of, parent)
        commit = None
        repairs: list[str] = []
        if tree != await run_sync(run.repo.tree_of, parent):
            repairs = await _repairs(run, item, parent, tree, report)
            commit = await run_sync(run.repo.commit, tree, parent, message(run, item_id, summary, written, repairs))
    hooks_refusal = ""
    if commit and status == "done" and not open_pass.rides_train:  # a fix meets the hooks on the train
        commit, hooks_refusal = await run_hooks(run.checkouts, commit)  # if this is stopped, a new snapshot follows
    with anyio.CancelScope(shield=True):
        side_ref = None
        if commit and (hooks_refusal or _stays_a_draft(state, open_pass, status)):
            side_ref = await drafts.keep(run, item_id, commit)
        left_out = _refused_files(workspace)
        run.warn(left_out)
        ended = PassEnded(
            item=item_id,
            status=status,
            summary=summary,
            commit_message=written,
            commit=commit or state.head,
            changed=tree != before,
            side_ref=side_ref,
            repairs=tuple(repairs),
            declines=bool(report and report.declines),
            hooks_refusal=hooks_refusal,
            left_out=left_out,
        )
        if commit and not side_ref:
            await run.move_head(commit, ended)
        else:
            run.journal.append(ended)
        if superseded and superseded != side_ref:
            await run_sync(run.branch.drop, superseded)
        if open_pass.rides_train:
            await run_sync(run.branch.drop, f"{run.branch.private}/{_parent_ref(item_id)}")


def _stays_a_draft(state: State, open_pass: OpenPass, status: PassStatus | None) -> bool:
    """A fix reaches the branch only by the train. Unfinished work stays off it in a sweep, or where hooks must pass."""
    if open_pass.rides_train:
        return True
    return status != "done" and (state.plan.sweeps or state.plan.git_hooks)


def _refused_files(workspace: Checkout) -> str:
    reasons = [f"{path} ({why})" for path, why in workspace.files.refused.items()]
    return f"The snapshot of the maker's work leaves out {listed(reasons, 5)}." if reasons else ""


async def _repairs(run: Run, item: Item | None, parent: str, tree: str, report: maker.Report | None) -> list[str]:
    """The findings whose fixes this work repairs: those that the maker names, and those whose lines it changes."""
    state = run.state
    if item is None or item.kind in ("goal", "task"):
        return []
    if item.rides_train:
        return drafts.came_back(state, item.id)
    fixes = {
        finding.green.commit: finding.id for finding in state.findings.values() if finding.green and finding.landed
    }
    named = [name.strip().upper() for name in report.repairs] if report else []
    touched = await run_sync(repaired_fixes, run.repo, state.base, parent, tree, fixes) if fixes else []
    return [name for name in fixes.values() if name in named or name in touched]
