"""Finds a repository's state, even after the repository's folder was renamed or moved.

State lies in a folder named by a hash of the path at which the repository was first seen. That folder is never
renamed, since conversations and checkouts hold its path. Instead a small note in `.git` says which folder it is.
"""

import contextlib
import json
import os
import re
import secrets
from pathlib import Path
from typing import NamedTuple

from gate.errors import SupervisorError
from gate.git.repo import Repo
from gate.plan import Plan
from gate.records import digest
from gate.store.journal import Journal, JournalError

_NOTE = "supervisor-state"
_KEY = re.compile(r"[0-9a-f]{12}")


class Note(NamedTuple):
    key: str  # the name of the state folder
    seen_at: str  # the git folder, when the note was written
    token: str  # tells a copy of this repository from a new clone at its old path


def find_store(stores: Path, repo: Repo) -> Path:
    """The repository's folder under `stores`, which need not exist yet."""
    here = repo.common_dir
    note = _read(here)
    if note and (stores / note.key).is_dir() and not _is_copy(here, note):
        if note.seen_at != str(here):
            _write(here, note._replace(seen_at=str(here)))
        return stores / note.key
    store = stores / digest(here)[:12]
    if not store.is_dir():
        store = _left_behind(stores, repo) or store
    if store.is_dir():
        _write(here, Note(store.name, str(here), secrets.token_hex(8)))
    return store


def drop_note(repo: Repo) -> None:
    (repo.common_dir / _NOTE).unlink(missing_ok=True)


def working_folder(plan: Plan, repo: Repo) -> Repo:
    """The worktree in which the run began, which lends its dependencies; or `repo`, if that one has moved away."""
    if Path(plan.repo) != repo.root and Path(plan.repo, ".git").exists():
        with contextlib.suppress(SupervisorError):
            began_in = Repo.find(Path(plan.repo))
            if began_in.common_dir == repo.common_dir:
                return began_in
    return repo


def _is_copy(here: Path, note: Note) -> bool:
    """Whether this repository is a copy of one that is still in its place. The original then keeps the runs."""
    original = Path(note.seen_at)
    return original.resolve() != here and _read(original) == note


def _left_behind(stores: Path, repo: Repo) -> Path | None:
    """Finds the state of a repository that moved before it had a note.

    That is the folder with a run whose branch and head are in this repository, and whose own repository is gone.
    """
    for ref in repo.refs("refs/heads/supervisor"):
        name = ref.removeprefix("refs/heads/supervisor/")
        for path in stores.glob(f"*/runs/{name}/journal.db"):
            with contextlib.suppress(JournalError), Journal(path, summary_only=True) as journal:
                state = journal.state
                if not os.path.exists(state.plan.repo) and repo.resolve(state.head):
                    return path.parents[2]
    return None


def _read(git_folder: Path) -> Note | None:
    try:
        note = Note(*map(str, json.loads((git_folder / _NOTE).read_bytes())))
    except (OSError, ValueError, TypeError):
        return None
    return note if _KEY.fullmatch(note.key) else None


def _write(git_folder: Path, note: Note) -> None:
    with contextlib.suppress(OSError):  # a read-only repository can still be looked at
        draft = git_folder / f"{_NOTE}.{secrets.token_hex(4)}"
        draft.write_text(json.dumps(note))
        draft.replace(git_folder / _NOTE)
