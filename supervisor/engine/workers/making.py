"""The maker's passes, and the snapshot after each."""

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
from gate.git.neighbours import replay_fix
from gate.judging import proofs
from gate.judging.githooks import run_hooks
from gate.records import Step
from gate.rules import fixing
from gate.rules.backlog import Item
from gate.rules.state import State
from gate.survey.habits import habits
from gate.survey.repairs import repaired_fixes
from gate.text import listed
from supervisor.engine import salvage
from supervisor.engine.messages import message
from supervisor.engine.run import Run
from supervisor.engine.workers import drafts, retrying

_PARENT_REF = "attempts/parent"  # keeps the fix that the maker builds on, should that leave the train meanwhile


async def make_pass(run: Run, item: Item) -> None:
    state, workspace = run.state, run.checkouts.get("workspace")
    finding = state.findings.get(item.id)
    onto = fixing.tip(state) if finding else state.head
    with run.gate.working(Step.PASS, onto, item.id) as work:
        if finding and await retrying.move_if_displaced(run, finding, onto):
            return
        if onto != state.head:
            await run_sync(run.branch.keep, _PARENT_REF, onto)
        conflicted = await _lay_out(run, workspace, item, onto)
        usual = await run_sync(habits, run.repo, state.base, state.plan.dir, run.checkouts.denylist.covers)
        request = maker.request(state, item, partial(_note_start, run, item, onto), conflicted, usual)
        if_refused = partial(_refused, item) if finding else None
        report, written = await run.ask(request, workspace, work, _read, if_refused) or (None, frozenset())
        await snapshot(run, report)
        if report:
            run.note("maker", item.id, report.noticed)
        if paths := await run_sync(_left_out, run, workspace, written):
            why = "ignored, denylisted, lent or in a submodule"
            run.warn(f"The maker changed {listed(paths)}, which snapshots leave out as {why}.")


def _note_start(run: Run, item: Item, onto: str, conversation: str) -> None:
    run.journal.append(PassStarted(item=item.id, conversation=conversation, onto=onto))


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
    draft = await run_sync(_replayed, run, earlier, onto) if earlier else None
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


def _replayed(run: Run, draft: str, onto: str) -> str | None:
    if run.repo.resolve(f"{draft}^") == onto:
        return draft
    try:
        return replay_fix(run.repo, draft, onto)
    except Conflict:
        return None


async def snapshot(run: Run, report: maker.Report | None = None) -> None:
    """Records the workspace's files for the pass under way. With no report, the pass was cut short."""
    state, workspace = run.state, run.checkouts.get("workspace")
    if (item_id := state.passing) is None:
        return
    item, parent, before = state.backlog.items.get(item_id), state.passing_onto, workspace.tree
    superseded = item.side_ref if item else None
    status, summary = (report.status, report.summary) if report else (None, "")
    written = report.commit_message if report else ""
    if item and item.draft and not written:  # a draft becomes one commit, so its message still holds
        written = item.commit_message
    with anyio.CancelScope(shield=True):
        if workspace.files.exists:
            tree = await run_sync(workspace.record)
        elif item and item.draft:  # someone cleared the state folder's checkouts
            draft = await run_sync(_replayed, run, item.draft, parent)
            tree = await run_sync(run.repo.tree_of, draft or parent)
        else:
            tree = await run_sync(run.repo.tree_of, parent)
        commit = None
        repairs: list[str] = []
        if tree != await run_sync(run.repo.tree_of, parent):
            repairs = await _repairs(run, item, parent, tree, report)
            commit = await run_sync(run.repo.commit, tree, parent, message(run, item_id, summary, written, repairs))
    hooks_refusal = ""
    if commit and status == "done" and item_id not in state.findings:  # a fix meets the hooks on the train
        commit, hooks_refusal = await run_hooks(run.checkouts, commit)  # if this is stopped, a new snapshot follows
    with anyio.CancelScope(shield=True):
        side_ref = None
        if commit and (hooks_refusal or _stays_a_draft(state, item_id, status)):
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
        if item_id in state.findings:
            await run_sync(run.branch.drop, f"{run.branch.private}/{_PARENT_REF}")


def _stays_a_draft(state: State, item_id: str, status: PassStatus | None) -> bool:
    """A fix reaches the branch only by the train. Nothing unfinished does in a sweep, or where hooks must pass it."""
    if item_id in state.findings:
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
    if item.kind == "finding":
        return drafts.came_back(state, item.id)
    fixes = {
        finding.green.commit: finding.id for finding in state.findings.values() if finding.green and finding.landed
    }
    named = [name.strip().upper() for name in report.repairs] if report else []
    touched = await run_sync(repaired_fixes, run.repo, state.base, parent, tree, fixes) if fixes else []
    return [name for name in fixes.values() if name in named or name in touched]
