"""Warnings about what the user's clone has not fetched. A run never fetches, so it warns when it starts."""

from collections.abc import Iterator

from gate.git.command import split
from gate.git.repo import SUBMODULE, Repo
from gate.git.worktree import submodule
from gate.text import listed


def about_submodules(repo: Repo, commit: str) -> str | None:
    if paths := list(_unfetched_submodules(repo, commit)):
        return (
            f"These submodules are not fetched, so their folders are empty in every checkout: {listed(paths)}. "
            "If the checks need them, run `git submodule update --init --recursive --checkout`."
        )
    return None


def _unfetched_submodules(repo: Repo, commit: str) -> Iterator[str]:
    entries = repo.entries(commit) if repo.blob_id(commit, ".gitmodules") else {}
    for path, entry in entries.items():
        if entry.mode != SUBMODULE:
            continue
        if inner := submodule(repo, path, entry.blob):
            yield from (f"{path}/{nested}" for nested in _unfetched_submodules(inner, entry.blob))
        else:
            yield path


def about_history(repo: Repo) -> str | None:
    pattern = r"^remote\..*\.partialclonefilter$"
    for key in split(repo.raw("config", "-z", "--name-only", "--get-regexp", pattern, ok=(0, 1))):
        remote = key.removeprefix("remote.").rpartition(".")[0]
        return (
            "This is a partial clone, so agents cannot read old versions of files, and their `git log -p` and "
            f"`git blame` may fail. To fill it, run `git config --unset {key} && git fetch --refetch {remote}`."
        )
    return None
