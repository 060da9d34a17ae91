"""The maker's passes, and the snapshot after each."""

from contextlib import suppress
from functools import partial

import anyio
from anyio.to_thread import run_sync

from agents import maker
from agents.request import Answer
from gate.checkout.checkouts import Checkout
from gate.errors import SupervisorError
from gate.events import FixRefused, PassEnded, PassStarted
from gate.git.branch import Conflict, replay
from gate.judging import proofs
from gate.rules import fixing
from gate.rules.backlog import Item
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
    with run.gate.working("maker", item.id, onto) as work:
        if finding and await retrying.move_if_displaced(run, finding, onto):
            return
        if onto != state.head:
            await run_sync(run.branch.keep, _PARENT_REF, onto)
        conflicted = await _lay_out(run, workspace, item, onto)
        request = maker.request(state, item, partial(_note_start, run, item, onto), conflicted)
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
    return sorted(paths | workspace.denied)


async def _lay_out(run: Run, workspace: Checkout, item: Item, onto: str) -> str | None:
    """Puts the item's work so far, on top of `onto`, in the workspace. Returns its commit if it does not apply there.

    A workspace that is already right is left alone, so that stashes and build products last between passes.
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
    if workspace.tree != tree or not (workspace.path / ".git/HEAD").exists():
        await workspace.sync(onto, tree)
        await run_sync(salvage.return_git, workspace, item.conversation is not None)
    return conflicted


def _replayed(run: Run, draft: str, onto: str) -> str | None:
    if run.repo.resolve(f"{draft}^") == onto:
        return draft
    try:
        return replay(run.repo, [draft], onto)[0]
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
        commit, side_ref = None, None
        repairs: list[str] = []
        if tree != await run_sync(run.repo.tree_of, parent):
            repairs = await _repairs(run, item, parent, tree, report)
            commit = await run_sync(run.repo.commit, tree, parent, message(run, item_id, summary, written, repairs))
            # A fix reaches the branch only by the train, and a sweep's branch takes nothing unfinished.
            if item_id in state.findings or (status != "done" and state.plan.sweeps):
                side_ref = await drafts.keep(run, item_id, commit)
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
        )
        if commit and not side_ref:
            await run.move_head(commit, ended)
        else:
            run.journal.append(ended)
        if superseded and superseded != side_ref:
            await run_sync(run.branch.drop, superseded)
        if item_id in state.findings:
            await run_sync(run.branch.drop, f"{run.branch.private}/{_PARENT_REF}")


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
