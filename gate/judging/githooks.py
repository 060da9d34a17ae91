"""Runs the repository's pre-commit and commit-msg hooks on a commit, confined like a check."""

import os
import shlex
import shutil
from pathlib import Path
from typing import NamedTuple

from anyio.to_thread import run_sync

from gate.checkout.checkouts import Checkout, Checkouts
from gate.checkout.process import excerpt
from gate.checkout.setup import SetupFailed
from gate.files import has_room, is_direct, remove
from gate.git.log import RUN, Commit, read_commit
from gate.git.repo import Repo

PRE_COMMIT, COMMIT_MSG = "pre-commit", "commit-msg"
_TIMEOUT = 1800
_LONGEST_MESSAGE = 100_000


class Hooked(NamedTuple):
    commit: str  # another than the one given, if commit-msg edited the message
    refusal: str = ""


def installed(repo: Repo) -> list[str]:
    """Which of the two hooks `git commit` would run in the user's checkout."""
    files = (_folder(repo) / name for name in (PRE_COMMIT, COMMIT_MSG))
    return [file.name for file in files if file.is_file() and os.access(file, os.X_OK)]


def _folder(repo: Repo) -> Path:
    configured = repo.setting("core.hooksPath", "path")
    return Path(os.path.normpath(repo.root / configured)) if configured else repo.common_dir / "hooks"


async def run_hooks(checkouts: Checkouts, commit: str) -> Hooked:
    """Runs the hooks if `git_hooks` is set, as `git commit` would: with the parent as HEAD and the changes staged."""
    repo = checkouts.repo
    names = await run_sync(installed, repo) if checkouts.plan.git_hooks else []
    if not names:
        return Hooked(commit)
    made = await run_sync(read_commit, repo, commit)
    async with checkouts.reserve("hooks") as checkout:
        try:
            await checkout.load(made.parents[0], made.tree)
        except SetupFailed as error:
            return Hooked(commit, f"The git hooks could not run: {error}")
        if folder := await run_sync(_copy_hooks, repo, checkout):
            return await _run(checkout, made, names, folder)
    return Hooked(commit, "The git hooks could not run: a link or a file stands where their folder belongs.")


async def _run(checkout: Checkout, made: Commit, names: list[str], folder: str) -> Hooked:
    repo = checkout.shared.repo
    message_file = checkout.exchange / "COMMIT_EDITMSG"
    message_file.write_text(made.message, encoding="utf-8")
    steps = []
    if PRE_COMMIT in names:
        steps.append((shlex.quote(f"./{folder}/{PRE_COMMIT}"), "The repository's pre-commit hook refused the commit."))
        rewritten = "The repository's pre-commit hook rewrote files. Make these changes yourself."
        steps.append((f"git --no-pager diff --cached --exit-code {made.tree} --", rewritten))
    if COMMIT_MSG in names:
        refused = f"The repository's commit-msg hook refused this message, so write another:\n\n{made.message}"
        steps.append((shlex.join([f"./{folder}/{COMMIT_MSG}", str(message_file)]), refused))
    variables = repo.committer.identity | {"GIT_EDITOR": ":"}
    for command, complaint in steps:
        code, output = await checkout.run(f"cd {shlex.quote(str(checkout.cwd))} && {command}", _TIMEOUT, variables)
        if code != 0:
            said = "It timed out." if code is None else excerpt(checkout.shared.redact(output.text()))
            return Hooked(made.id, f"{complaint}\n{said}".strip())
    return Hooked(await run_sync(_with_edited_message, repo, made, message_file))


def _copy_hooks(repo: Repo, checkout: Checkout) -> str | None:
    """Copies the user's own hooks, never the commit's, to the place where they expect to be. Returns that place."""
    source = _folder(repo)
    in_the_tree = source.is_relative_to(repo.root) and not source.is_relative_to(repo.root / ".git")
    place = source.relative_to(repo.root).as_posix() if in_the_tree and source != repo.root else ".git/hooks"
    if not is_direct(checkout.path, place) or not has_room(checkout.path, place):
        return None
    remove(checkout.path / place)
    shutil.copytree(source, checkout.path / place, ignore=_not_copied)
    return place


def _not_copied(folder: str, names: list[str]) -> list[str]:
    return [name for name in names if name == ".git" or not os.path.exists(os.path.join(folder, name))]


def _with_edited_message(repo: Repo, made: Commit, file: Path) -> str:
    """The commit with what commit-msg added, such as a Change-Id. A message that lost our trailers is not taken."""
    if file.is_symlink() or not file.is_file() or file.stat().st_size > _LONGEST_MESSAGE:
        return made.id
    edited = file.read_text(encoding="utf-8", errors="replace").replace("\0", "").strip() + "\n"
    if edited == made.message or f"\n{RUN}: " not in edited:
        return made.id
    return repo.committer.commit(made.tree, made.parents, edited, made.author)
