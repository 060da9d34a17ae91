"""Clears the checkouts, but first saves what only the makers' workspaces hold."""

from contextlib import suppress
from pathlib import Path

from anyio.to_thread import run_sync

from gate.checkout.checkouts import Checkout
from gate.files import private_folder, remove
from gate.git.command import GitError
from gate.rules.backlog import FIRST_WORKSPACE
from supervisor.engine.run import Run


async def clear_checkouts(run: Run) -> None:
    unfinished = {item.workspace for item in run.state.backlog.live if item.conversation}
    kept = run.checkouts.folder.makers_git
    stashes = [await run_sync(_put_git_aside, run.checkouts.get(name)) for name in unfinished]
    if any(stashes):
        run.warn(f"The maker stopped with work in its git stash. A resume gives that back; it is in {kept}.", "stash")
    elif not unfinished:
        await run_sync(remove, kept)
        run.warn(None, "stash")
    await run_sync(run.checkouts.clear)


async def keep_unjournalled_edits(run: Run) -> None:
    """Puts workspace edits that the journal does not know of on side refs.

    A power cut can lose the journal's last events, including the one that says that a pass had started.
    """
    known = {each.workspace for each in run.state.open_passes.values()}
    for name in run.checkouts.folder.workspaces:
        workspace = run.checkouts.get(name)
        if name not in known and workspace.files.exists and (tree := await run_sync(_edited, workspace)):
            commit = await run_sync(run.repo.commit, tree, run.state.head, "Keep unfinished work\n")
            kept = await run_sync(run.branch.keep, f"recovered-{commit[:8]}", commit)
            run.warn(f"The workspace held edits that the journal does not know of. They are on {kept}.")


def _edited(workspace: Checkout) -> str | None:
    """The tree of the workspace's files, if they have changed since they were last recorded."""
    with suppress(GitError):  # a kill during a sync leaves no index to go by, and no edit either
        before = workspace.files.recorded()
        return tree if (tree := workspace.record()) != before else None
    return None


def _put_git_aside(workspace: Checkout) -> bool:
    """Saves the maker's own `.git`, whose commits and stash no snapshot holds. Returns whether it has a stash."""
    own, aside = workspace.path / ".git", _aside(workspace, workspace.tree)
    if own.is_symlink() or not (own / "logs").is_dir():  # git makes that with the first commit, stash or checkout
        return False
    private_folder(aside.parent)
    remove(aside)
    own.rename(aside)
    return has_stash_aside(workspace, workspace.tree)


def has_stash_aside(workspace: Checkout, tree: str | None) -> bool:
    return (_aside(workspace, tree) / "logs/refs/stash").exists()


def _aside(workspace: Checkout, tree: str | None) -> Path:
    return workspace.shared.folder.makers_git / f"{tree}{workspace.name.removeprefix(FIRST_WORKSPACE)}"


def return_git(workspace: Checkout, same_conversation: bool) -> None:
    """Gives the maker back the `.git` that a stop put aside, if the workspace holds the same files as then.

    After a rebase it does not, and `git restore` would bring the old files back.
    """
    if same_conversation and (aside := _aside(workspace, workspace.tree)).exists():
        remove(workspace.path / ".git")
        aside.rename(workspace.path / ".git")
