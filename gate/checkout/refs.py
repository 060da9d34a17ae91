"""The user's branches, remote-tracking refs and tags, which every checkout gets a copy of.

A check such as `git diff origin/main` needs them. They are stored when the run starts, so that a later fetch, or a
resume on the next day, does not change what such a check compares with.
"""

import json
from contextlib import suppress

from gate.files import private_file
from gate.git.command import as_lines
from gate.git.repo import Repo
from gate.store.home import RunFolder


def refs_at_start(repo: Repo, folder: RunFolder) -> dict[str, str]:
    with suppress(OSError, ValueError):
        return _still_there(repo, json.loads(folder.refs.read_bytes()))
    refs = repo.refs("refs/heads") | repo.refs("refs/remotes") | repo.refs("refs/tags")
    refs = {name: target for name, target in refs.items() if not name.startswith("refs/heads/supervisor/")}
    private_file(folder.refs).write_text(json.dumps(refs))
    return refs


def _still_there(repo: Repo, refs: dict[str, str]) -> dict[str, str]:
    """The refs whose targets exist. `git gc` may have pruned one, and a broken ref makes `git log --all` fail."""
    ids = as_lines(refs.values())
    answers = repo.text("cat-file", "--batch-check", stdin=ids).splitlines()
    return {name: refs[name] for name, answer in zip(refs, answers, strict=True) if not answer.endswith(" missing")}
