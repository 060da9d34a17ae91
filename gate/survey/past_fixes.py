"""The bugs that a project has fixed in some files before. A mistake that was made once is often made twice."""

from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

from gate.git.command import GitError, split
from gate.git.repo import Repo
from gate.text import clip, one_line

_SEARCHED = 1000  # commits whose messages sound like a fix
_SHOWN = 6
_MOST_FILES = 10  # a commit that touches more is a merge of work or a reformatting, and teaches little
_DIFF = 1500  # characters for each fix
_WORDS_OF_A_FIX = "(^|[^a-z])((bug|hot)?fix(e[sd]|ing)?|bugs?|regression|crash(es)?)([^a-z]|$)"
READS_AS_A_FIX = ("--no-merges", "--min-parents=1", "-i", "-E", f"--grep={_WORDS_OF_A_FIX}")  # options of `git log`


class _Fix(NamedTuple):
    commit: str
    subject: str
    paths: list[str]


def past_fixes(repo: Repo, commit: str, paths: Collection[str]) -> str:
    """The latest fixes to these files up to `commit`, each as its subject and its diff of those files."""
    shown = []
    for fix in _fixes(repo, commit):
        if touched := [path for path in fix.paths if path in paths]:
            try:
                diff = repo.diff(f"{fix.commit}^", fix.commit, "--unified=2", paths=touched)
            except GitError:  # a partial clone may lack the old files
                break
            lines = [line for line in diff.split("\n") if not line.startswith(("diff --git ", "index ", "--- a/"))]
            shown.append(f"==> {fix.commit[:12]} {one_line(fix.subject)}\n" + clip("\n".join(lines).strip(), _DIFF))
            if len(shown) == _SHOWN:
                break
    return "\n\n".join(shown)


@lru_cache(maxsize=2)  # every cell of a run asks about the same base
def _fixes(repo: Repo, commit: str) -> list[_Fix]:
    """The small commits whose messages sound like a fix, newest first."""
    which = (f"--max-count={_SEARCHED}", *READS_AS_A_FIX)
    try:
        log = repo.raw("log", *which, "-z", "--format=/%H %s", "--name-only", "--no-renames", commit, "--")
    except GitError:  # a partial clone may lack the old trees
        return []
    fixes: list[_Fix] = []
    for field in split(log):
        if field.startswith("/"):  # a commit's header, since no path starts with a slash
            fix, _, subject = field[1:].partition(" ")
            fixes.append(_Fix(fix, subject, []))
        else:
            fixes[-1].paths.append(field.removeprefix("\n"))
    return [fix for fix in fixes if len(fix.paths) <= _MOST_FILES]
