"""`delete`: removes a run, its refs and its conversations, unless that would lose work."""

import click

from agents import binary
from gate.errors import SupervisorError
from gate.git.branch import Branch
from gate.rules.state import State
from gate.store.home import RunFolder, Store
from gate.store.journal import Journal, JournalError
from gate.text import listed
from supervisor.cli.common import here, require_person, say


@click.command()
@click.argument("name")
@click.option("--force", is_flag=True, help="Delete it even if that loses unmerged work.")
def delete(name: str, force: bool) -> None:
    require_person()
    store = Store(repo := here())
    folder, branch = store.find(name), Branch(repo, name)
    with folder.lock():
        state = _state(folder)
        if branch.checked_out:
            raise SupervisorError(f"{branch.name} is checked out. Switch to another branch first.")
        refs = repo.refs(branch.ref) | repo.refs(branch.private)
        if not force and (lost := _would_lose(branch, refs, state, folder)):
            raise SupervisorError(f"Deleting {name} would lose {listed(lost)}. Merge or resume it, or add --force.")
        branch.drop(*refs)
        for conversation in state.conversations if state else ():
            binary.forget(conversation)
        store.discard(folder)
    say(f"Deleted {name}.")


def _state(folder: RunFolder) -> State | None:
    """The run's state, or None if its journal cannot be read. A damaged run can be deleted too."""
    try:
        with Journal(folder.journal, summary_only=True) as journal:
            return journal.state
    except JournalError:
        return None


def _would_lose(branch: Branch, refs: dict[str, str], state: State | None, folder: RunFolder) -> list[str]:
    """In words, the run's work that exists nowhere else."""
    repo = branch.repo
    # A copy of this branch on a remote, or on another run's branch, is not a merge.
    safe = ["--exclude=supervisor/*", "--branches", "--exclude=*/supervisor/*", "--remotes", "--tags"]
    safe += [state.start] if state and repo.resolve(state.start) else []
    copies = tuple(f"{branch.private}/{kind}" for kind in ("replaced-", "picked", "pinned/"))
    lost = [
        f"unmerged commits on {ref.removeprefix('refs/heads/')}"
        for ref, commit in refs.items()
        if not ref.startswith(copies) and repo.text("rev-list", "-1", commit, "--not", *safe)
    ]
    unsaved = state.open_passes if state else folder.workspaces
    if unsaved or (state and state.cautions.get("stash")):
        lost.append("edits that were never saved")
    return lost
