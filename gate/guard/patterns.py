"""Brace expansion, and what a glob is aimed at."""

import re
from fnmatch import fnmatchcase
from functools import lru_cache

import bracex

from gate.guard.denylist import is_secret
from gate.guard.limits import MAX_BRACE_WORDS, MAX_PATH_CHARS
from gate.guard.verdict import Denied

WILDCARD = re.compile(r"[*?\[]")
_NUMBER_RANGE = re.compile(r"\{(-?\d+)\.\.(-?\d+)(?:\.\.-?\d+)?\}")
_SECRETS = (".env", ".env.local", ".env.production", "a.pem", "a.key", "id_rsa", "id_ed25519", ".npmrc", ".netrc")
_MAX_NAME = 255  # no file has a longer name, and a longer glob is slow to compile
_ORDINARY = (".eslintrc", "a.local")


def expand_braces(text: str) -> list[str]:
    """As bash does, except that a range of numbers gives only its ends: no rule turns on a number."""
    if "{" not in text:
        return [text]
    if len(text) > MAX_PATH_CHARS:
        raise Denied("too-large")
    literal = text.replace("\\", "\\\\").replace("$", "\\$")  # quoting has been dealt with by now
    most_words = min(MAX_BRACE_WORDS, 16 * MAX_PATH_CHARS // len(text))
    try:
        return bracex.expand(_NUMBER_RANGE.sub(r"{\1,\2}", literal), limit=most_words)
    except (bracex.ExpansionLimitException, RecursionError):
        raise Denied("too-large") from None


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
