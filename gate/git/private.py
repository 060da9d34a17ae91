"""The private repository in a checkout: no remote, no hooks, a branch of its own, and a copy of the user's refs.

It is written as plain files. Once a command has had it, git never runs in it outside the sandbox.
"""

import shutil
from collections.abc import Mapping
from pathlib import Path

from gate.files import is_direct, remove
from gate.git.command import AUTHOR, EMAIL
from gate.git.repo import Repo

_BRANCH = "refs/heads/supervisor"  # the one name that none of the user's own branches can have, or lie under
_SHA256_LENGTH = 64


def write_private_git(repo: Repo, tree: Path, head: str, refs: Mapping[str, str] | None = None) -> Path:
    """Replaces the folder's `.git`, and returns it. The caller gives it objects and an index."""
    folder = tree / ".git"
    remove(folder)
    files = {
        **_head_files(head),
        "packed-refs": "".join(f"{commit} {ref}\n" for ref, commit in (refs or {}).items()),
        "info/exclude": ".venv\nnode_modules\n__pycache__\n",
        "config": _config(head),
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content, encoding="utf-8")
    if (repo.common_dir / "shallow").exists():
        shutil.copy(repo.common_dir / "shallow", folder)
    return folder


def move_private_head(tree: Path, head: str) -> bool:
    """Points the checkout's branch at `head`, and leaves its files alone.

    Returns False if a command has removed the folders of `.git`, or has made one of them a link.
    """
    if not is_direct(tree, ".git/refs/heads") or not (tree / ".git/refs/heads").is_dir():
        return False
    for name, content in _head_files(head).items():
        remove(tree / ".git" / name)  # a command may have made it a link
        (tree / ".git" / name).write_text(content)
    return True


def _head_files(head: str) -> dict[str, str]:
    return {"HEAD": f"ref: {_BRANCH}\n", _BRANCH: f"{head}\n"}


def _config(head: str) -> str:
    if len(head) == _SHA256_LENGTH:
        storage = "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"
    else:
        storage = "[core]\nrepositoryformatversion = 0\n"
    return f"{storage}[commit]\ngpgsign = false\n[user]\nname = {AUTHOR}\nemail = {EMAIL}\n[gc]\nauto = 0\n"
