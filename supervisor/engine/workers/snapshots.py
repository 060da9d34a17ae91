"""Ends a maker's pass: records its workspace as a commit, scans that, and says what was left out."""

from contextlib import suppress

import anyio
from anyio.to_thread import run_sync

from agents import maker
from gate.checkout import scan
from gate.checkout.checkouts import Checkout
from gate.errors import SupervisorError
from gate.events import PassEnded, PassStatus
from gate.files import inside
from gate.judging.githooks import run_hooks
from gate.rules.backlog import Item, OpenPass
from gate.rules.state import State
from gate.survey.repairs import repaired_fixes
from gate.text import listed
from supervisor.engine.messages import message
from supervisor.engine.run import Run
from supervisor.engine.workers import drafts


async def take_open_passes(run: Run) -> None:
    """Records the edits of every pass that a stop or a kill has cut short."""
    for open_pass in list(run.state.open_passes.values()):
        await take(run, open_pass, None)


async def take(run: Run, open_pass: OpenPass, report: maker.Report | None) -> None:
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
            run.ignored_work[item_id] = await run_sync(workspace.ignored_work)
        elif item and item.draft:  # someone cleared the state folder's checkouts
            draft = await drafts.replayed_if_it_applies(run, item.draft, parent)
            tree = await run_sync(run.repo.tree_of, draft or parent)
        else:
            tree = await run_sync(run.repo.tree_of, parent)
        commit, faults = None, ""
        repairs: list[str] = []
        if tree != await run_sync(run.repo.tree_of, parent):
            faults = "\n".join(
                await run_sync(scan.faults, run.repo, workspace.path, parent, tree, _asked_for(state, item))
            )
            repairs = await _repairs(run, item, parent, tree, report)
            commit = await run_sync(run.repo.commit, tree, parent, message(run, item_id, summary, written, repairs))
    hooks_refusal = ""
    if commit and status == "done" and not faults and not open_pass.rides_train:  # a fix meets the hooks on the train
        commit, hooks_refusal = await run_hooks(run.checkouts, commit)  # if this is stopped, a new snapshot follows
    with anyio.CancelScope(shield=True):
        side_ref = None
        if commit and (faults or hooks_refusal or _stays_a_draft(state, open_pass, status)):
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
            faults=faults,
            left_out=f"{left_out} {name_ignored_work(run)}".strip(),
        )
        if commit and not side_ref:
            await run.move_head(commit, ended)
        else:
            run.journal.append(ended)
        if superseded and superseded != side_ref:
            await run_sync(run.branch.drop, superseded)
        if open_pass.rides_train:
            await run_sync(run.branch.drop, f"{run.branch.private}/{drafts.parent_ref(item_id)}")


def _stays_a_draft(state: State, open_pass: OpenPass, status: PassStatus | None) -> bool:
    """Whether the pass's commit stays off the branch for now.

    A fix does, since it lands only by the train. So does unfinished work in a sweep, or where git's hooks must pass.
    """
    if open_pass.rides_train:
        return True
    return status != "done" and (state.plan.sweeps or state.plan.git_hooks)


def _asked_for(state: State, item: Item | None) -> str:
    """The words of the maker's task, which may ask for what the scan would otherwise call a fault."""
    if item and (finding := state.findings.get(item.id)):
        return f"{finding.report.title}\n{finding.repro.content}"
    return "\n".join([state.plan.goal, state.plan.spec_text, *state.plan.criteria, item.text if item else ""])


def _refused_files(workspace: Checkout) -> str:
    reasons = [f"{path} ({why})" for path, why in workspace.files.refused.items()]
    return f"The snapshot of the maker's work leaves out {listed(reasons, 5)}." if reasons else ""


async def _repairs(run: Run, item: Item | None, parent: str, tree: str, report: maker.Report | None) -> list[str]:
    """The fixes and tasks that this work repairs: those that the maker names, and those whose lines it changes."""
    state = run.state
    if item is None or item.kind in ("goal", "task"):
        return []
    if item.rides_train:
        return drafts.came_back(state, item.id)
    fixes = {
        finding.green.commit: finding.id for finding in state.findings.values() if finding.green and finding.landed
    }
    fixes |= {task.commit: task.id for task in state.task_list.values() if task.commit}
    named = [name.strip().upper() for name in report.repairs] if report else []
    touched = await run_sync(repaired_fixes, run.repo, state.base, parent, tree, fixes) if fixes else []
    return [name for name in fixes.values() if name in named or name in touched]


async def name_edits_left_out(run: Run, workspace: Checkout, written: frozenset[str]) -> None:
    """Warns of the files that the maker's editing tools wrote, and that the snapshot does not hold."""
    if paths := await run_sync(_left_out, run, workspace, written):
        why = "denylisted, carried or in a submodule"
        run.warn(f"The maker changed {listed(paths)}, which snapshots leave out as {why}.")


def _left_out(run: Run, workspace: Checkout, written: frozenset[str]) -> list[str]:
    tree = workspace.tree or ""
    paths = {path for path in written if (workspace.path / path).is_file() and not run.repo.blob_id(tree, path)}
    with suppress(SupervisorError):  # a submodule that cannot be read stops the next checkout, with its cause
        paths.update(workspace.files.edited_submodules())
    ignored = workspace.ignored_work()  # those have a warning of their own
    return sorted(
        path for path in paths | workspace.denied if path not in workspace.files.refused and not inside(path, ignored)
    )


def name_ignored_work(run: Run) -> str:
    """Warns of what the makers made and git ignores, unless the checks make it too. Returns the warning."""
    if not run.ignored_work:
        return ""
    paths = sorted(set().union(*run.ignored_work.values()) - run.checkouts.made_by_checks)
    text = f"git ignores {listed(paths)}, which the maker made, so no commit holds that." if paths else ""
    run.warn(text, "ignored files")
    return text
