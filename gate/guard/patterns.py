"""Brace expansion, and what a glob is aimed at."""

import re
from fnmatch import fnmatchcase
from functools import lru_cache

from gate.guard.denylist import is_secret
from gate.guard.limits import MAX_BRACE_WORDS, MAX_PATH_CHARS
from gate.guard.verdict import Denied

WILDCARD = re.compile(r"[*?\[]")
_BRACE_MARK = re.compile(r"[{,}]")
_SEQUENCE = re.compile(r"(?:(-?\d+)\.\.(-?\d+)|([A-Za-z])\.\.([A-Za-z]))(?:\.\.-?\d+)?")
_SECRETS = (".env", ".env.local", ".env.production", "a.pem", "a.key", "id_rsa", "id_ed25519", ".npmrc", ".netrc")
_MAX_NAME = 255  # no file has a longer name, and a longer glob is slow to compile
_ORDINARY = (".eslintrc", "a.local")


def expand_braces(text: str) -> list[str]:
    """As bash does, except that a range of numbers gives only its ends: no rule turns on a number."""
    if "{" not in text:
        return [text]
    done, todo, steps = [], [text], 0
    while todo:
        word = todo.pop()
        group = _first_group(word)
        if group is None:
            done.append(word)
            continue
        start, end, choices = group
        steps += len(choices)
        if len(text) > MAX_PATH_CHARS or steps > MAX_BRACE_WORDS or steps * len(text) > 16 * MAX_PATH_CHARS:
            raise Denied("too-large")
        todo += [word[:start] + choice + word[end:] for choice in reversed(choices)]
    return done


def _first_group(word: str) -> tuple[int, int, list[str]] | None:
    """The leftmost pair of braces that expands: its span and its choices."""
    opened: list[list[int]] = []
    first = None
    for mark in _BRACE_MARK.finditer(word):
        if mark[0] == "{":
            opened.append([mark.start()])
        elif opened and mark[0] == ",":
            opened[-1].append(mark.start())
        elif opened:
            cuts = [*opened.pop(), mark.start()]
            if choices := _choices(word, cuts):
                first = (cuts[0], mark.end(), choices)
            if first and not opened:
                break
    return first


def _choices(word: str, cuts: list[int]) -> list[str]:
    if len(cuts) > 2:
        return [word[cuts[index] + 1 : end] for index, end in enumerate(cuts[1:])]
    sequence = _SEQUENCE.fullmatch(word, cuts[0] + 1, cuts[1])
    if not sequence:
        return []
    if sequence[1]:
        return [sequence[1], sequence[2]]
    first, last = ord(sequence[3]), ord(sequence[4])
    step = 1 if first <= last else -1
    return [chr(code) for code in range(first, last + step, step)]


def may_match_secret(glob: str) -> bool:
    return any(_matches(glob, name) for name in _SECRETS)


@lru_cache(maxsize=256)
def aims_at_secret(glob: str) -> bool:
    """Whether the glob picks secrets out, as `*.pem` and `.en?` do. `*` and `*key*` match source files as well."""
    if is_secret(glob.replace("*", "")) or len(glob.rpartition("/")[2]) > _MAX_NAME:
        return True
    aimed = any(_matches(glob, name) and not _matches(glob, f"{name}.py") for name in _SECRETS)
    return aimed and not any(_matches(glob, name) for name in _ORDINARY)


def _matches(glob: str, name: str) -> bool:
    return fnmatchcase(name, glob.rpartition("/")[2].casefold())
