"""Clears the checkouts, but first saves what only the workspace holds."""

from contextlib import suppress

from anyio.to_thread import run_sync

from gate.checkout.checkouts import Checkout
from gate.files import private_folder, remove
from gate.git.repo import GitError
from supervisor.engine.run import Run


async def clear_checkouts(run: Run) -> None:
    workspace = run.checkouts.get("workspace")
    unfinished = any(item.conversation for item in run.state.backlog.live)
    if unfinished and await run_sync(_put_git_aside, workspace):
        kept = run.checkouts.folder.makers_git
        run.warn(f"The maker stopped with work in its git stash. A resume gives that back; it is in {kept}.", "stash")
    elif not unfinished:
        await run_sync(remove, run.checkouts.folder.makers_git)
        run.warn(None, "stash")
    await run_sync(run.checkouts.clear)


async def keep_unjournalled_edits(run: Run) -> None:
    """Puts workspace edits that the journal does not know of on a side ref.

    A power cut can lose the journal's last events, and with them the word that a pass was under way.
    """
    workspace = run.checkouts.get("workspace")
    if run.state.passing is None and workspace.files.exists and (tree := await run_sync(_edited, workspace)):
        commit = await run_sync(run.repo.commit, tree, run.state.head, "Keep unfinished work\n")
        kept = await run_sync(run.branch.keep, f"recovered-{commit[:8]}", commit)
        run.warn(f"The workspace held edits that the journal does not know of. They are on {kept}.")


def _edited(workspace: Checkout) -> str | None:
    with suppress(GitError):  # a kill during a sync leaves no index to go by, and no edit either
        before = workspace.files.recorded()
        return tree if (tree := workspace.record()) != before else None
    return None


def _put_git_aside(workspace: Checkout) -> bool:
    """A snapshot records files, and not the maker's own commits or stash. Returns whether there is a stash."""
    own, aside = workspace.path / ".git", workspace.shared.folder.makers_git
    if own.is_symlink() or not (own / "logs").is_dir():  # git makes that with the first commit, stash or checkout
        return False
    remove(kept := private_folder(aside) / str(workspace.tree))
    own.rename(kept)
    return (kept / "logs/refs/stash").exists()


def return_git(workspace: Checkout, same_conversation: bool) -> None:
    """Gives the maker back the `.git` that a stop put aside.

    Only over the very files that it had: after a rebase, `git restore` would bring old ones back.
    """
    if same_conversation and (aside := workspace.shared.folder.makers_git / str(workspace.tree)).exists():
        remove(workspace.path / ".git")
        aside.rename(workspace.path / ".git")
