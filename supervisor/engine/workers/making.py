"""The maker's passes, and the snapshot after each."""

from contextlib import suppress
from functools import partial

import anyio
from anyio.to_thread import run_sync

from agents import maker
from agents.request import Answer
from gate.checkout.checkouts import Checkout
from gate.errors import SupervisorError
from gate.events import PassEnded, PassStarted
from gate.git.branch import Conflict, replay
from gate.judging import proofs
from gate.rules.backlog import Item
from gate.text import listed
from supervisor.engine import salvage
from supervisor.engine.messages import message
from supervisor.engine.run import Run


async def make_pass(run: Run, item: Item) -> None:
    state, workspace = run.state, run.checkouts.get("workspace")
    with run.gate.working("maker", item.id, state.head) as work:
        await _lay_out(run, workspace, item)
        guide = await run_sync(maker.guides, run.repo, state.base)
        request = maker.request(state, item, guide, partial(_note_start, run, item))
        report, written = await run.ask(request, workspace, work, _read) or (None, frozenset())
        await snapshot(run, report)
        if paths := await run_sync(_left_out, run, workspace, written):
            why = "ignored, denylisted, lent or in a submodule"
            run.warn(f"The maker changed {listed(paths)}, which snapshots leave out as {why}.")


def _note_start(run: Run, item: Item, conversation: str) -> None:
    run.journal.append(PassStarted(item=item.id, conversation=conversation))


def _read(answer: Answer) -> tuple[maker.Report, frozenset[str]]:
    return maker.read(answer), answer.written


def _left_out(run: Run, workspace: Checkout, written: frozenset[str]) -> list[str]:
    tree = workspace.tree or ""
    paths = {path for path in written if (workspace.path / path).is_file() and not run.repo.blob_id(tree, path)}
    with suppress(SupervisorError):  # a submodule that cannot be read stops the next checkout, with its cause
        paths.update(workspace.files.edited_submodules())
    return sorted(paths | workspace.denied)


async def _lay_out(run: Run, workspace: Checkout, item: Item) -> None:
    """Leaves the workspace alone if it is already right, so that stashes and build products last between passes."""
    head, finding = run.state.head, run.state.findings.get(item.id)
    if draft := item.draft and await run_sync(_onto_head, run, item.draft):
        tree = await run_sync(run.repo.tree_of, draft)
    elif finding and finding.claim.repro:
        tree = await run_sync(proofs.with_reproduction, run.repo, head, finding.claim.repro)
    else:
        tree = await run_sync(run.repo.tree_of, head)
    if item.draft and not draft:
        kept = await run_sync(run.branch.keep, f"conflicted/{item.id}-{item.draft[:8]}", item.draft)
        run.warn(f"Unfinished work on {item.id} conflicts with later commits, so it began again. See {kept}.")
    if workspace.tree != tree or not (workspace.path / ".git/HEAD").exists():
        await workspace.sync(head, tree)
        await run_sync(salvage.return_git, workspace, item.conversation is not None)


def _onto_head(run: Run, draft: str) -> str | None:
    if run.repo.resolve(f"{draft}^") == run.state.head:
        return draft
    try:
        return replay(run.repo, [draft], run.state.head)[0]
    except Conflict:
        return None


async def snapshot(run: Run, report: maker.Report | None = None) -> None:
    """Records the workspace's files for the pass under way. With no report, the pass was cut short."""
    state, workspace = run.state, run.checkouts.get("workspace")
    if (item_id := state.passing) is None:
        return
    item, head, before = state.backlog.items.get(item_id), state.head, workspace.tree
    superseded = item.side_ref if item else None
    with anyio.CancelScope(shield=True):
        if workspace.files.exists:
            tree = await run_sync(workspace.record)
        else:  # someone cleared the state folder's checkouts
            tree = await run_sync(run.repo.tree_of, (item.draft if item else None) or head)
        commit, side_ref = head, None
        status, summary = (report.status, report.summary) if report else (None, "")
        written = report.commit_message if report else ""
        if item and item.draft and not written:  # a draft becomes one commit, so its message still holds
            written = item.commit_message
        if tree != await run_sync(run.repo.tree_of, head):
            commit = await run_sync(run.repo.commit, tree, head, message(run, item_id, summary, written))
            # A fix reaches the branch only once it is proved, and a sweep's branch takes nothing unfinished.
            if item_id in state.findings or (status != "done" and state.plan.sweeps):
                side_ref = await run_sync(run.branch.keep, f"attempts/{item_id}-{commit[:8]}", commit)
        ended = PassEnded(
            item=item_id,
            status=status,
            summary=summary,
            commit_message=written,
            commit=commit,
            changed=tree != before,
            side_ref=side_ref,
        )
        if commit == head or side_ref:
            run.journal.append(ended)
        else:
            await run.move_head(commit, ended)
        if superseded and superseded != side_ref:
            await run_sync(run.branch.drop, superseded)
