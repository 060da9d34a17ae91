"""Grep and Glob: where a search starts, and what its glob is aimed at."""

import re

from gate.guard.paths import Paths
from gate.guard.patterns import WILDCARD, aims_at_secret, expand_braces, may_match_secret
from gate.guard.verdict import Denied

_MAX_GLOBS = 64
_WHOLE_FOLDER = re.compile(r"[^*?\[\\]*/\*[*/]*")  # judged as that folder, by what it holds


def check_glob(paths: Paths, root: str, pattern: str) -> None:
    globs = _few(expand_braces(pattern))
    for start in {_start(paths, root, glob) for glob in globs}:
        paths.check_search(start, reads_every_file=False)
    _check_aim(globs)


def check_grep(paths: Paths, root: str, filters: str, *, typed: bool) -> None:
    # The tool splits its filter at spaces and commas. A `!` glob only leaves files out.
    words = [word for part in _few(filters.split()) for word in expand_braces(part)]
    globs = _few([glob for word in words for glob in word.split(",") if glob and not glob.startswith("!")])
    _check_aim(globs)
    paths.check_search(root, reads_every_file=not (globs or typed))
    for start in {_start(paths, root, glob) for glob in globs if "/" in glob}:
        paths.check_search(start, reads_every_file=False)
    # A glob overrides .gitignore, which is all that hides another project's secrets from a search.
    if any(map(may_match_secret, globs)) and not paths.is_open(root):
        raise Denied("broad-search", root)


def _few(globs: list[str]) -> list[str]:
    if len(globs) > _MAX_GLOBS:
        raise Denied("malformed-input", f"more than {_MAX_GLOBS} globs")
    return globs


def _check_aim(globs: list[str]) -> None:
    for glob in globs:
        if not _WHOLE_FOLDER.fullmatch(glob) and aims_at_secret(re.sub(r"\\(.)", r"\1", glob)):
            raise Denied("credentials", glob)


def _start(paths: Paths, root: str, glob: str) -> str:
    """The path that a glob names before its first wildcard."""
    wildcard = WILDCARD.search(glob)
    if not wildcard:
        return paths.absolute(glob, root)
    fixed = glob[: glob.rfind("/", 0, wildcard.start()) + 1]
    if ".." in glob[len(fixed) :].split("/"):
        raise Denied("broad-search", glob)
    return paths.absolute(fixed, root)
