"""The files that a branch moved, and how a test would have named them before."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import Self

from gate.git.command import split
from gate.git.repo import Repo

_STANDS_FOR_ITS_FOLDER = ("__init__", "index", "mod")
_SEPARATORS = ("/", ".", "::", "\\")  # of a path, and of a module in Python or Java, Rust and PHP
_FROM_IMPORT = re.compile(r"^([ \t]*)from ([\w.]+) import ([\w, ]+)$", re.MULTILINE)


class MovedFiles:
    def __init__(self, old_paths: Mapping[str, str]) -> None:
        """`old_paths` gives each moved file's old path, by its new one."""
        self._old_names: dict[str, str] = {}
        for new, old in old_paths.items():
            self._old_names = dict(_names(_parts(new), _parts(old))) | self._old_names
        self._old_names = {new: old for new, old in self._old_names.items() if new != old}

    @classmethod
    def between(cls, repo: Repo, base: str, commit: str) -> Self:
        options = ("-r", "-z", "--find-renames", "--diff-filter=R", "--name-status")
        fields = split(repo.raw("diff-tree", *options, base, commit))
        return cls(dict(zip(fields[2::3], fields[1::3], strict=True)))

    def undo(self, text: str) -> str:
        """The text with each moved file, module or folder under its old name."""
        mentioned = sorted((name for name in self._old_names if name.partition(".")[0] in text), key=len, reverse=True)
        if not mentioned:
            return text
        names = "|".join(map(re.escape, mentioned))
        pattern = rf"{_FROM_IMPORT.pattern}|(?<![\w-])(?:{names})(?![\w-])"
        return re.sub(pattern, self._as_before, text, flags=re.MULTILINE)

    def _as_before(self, found: re.Match[str]) -> str:
        if found[2] is None:
            return self._old_names[found[0]]
        # In `from shop import prices`, the module that moved is spelled in two pieces.
        statements = []
        for name, *alias in filter(None, map(str.split, found[3].split(","))):
            if old := self._old_names.get(f"{found[2]}.{name}"):
                statements.append(f"import {old} as {alias[-1] if alias else self._old_names.get(name, name)}")
            else:
                statements.append(" ".join(["from", self.undo(found[2]), "import", name, *alias]))
        return found[1] + "; ".join(statements)


def _parts(path: str) -> list[str]:
    parts = posixpath.splitext(path)[0].split("/")
    return parts[:-1] if parts[-1] in _STANDS_FOR_ITS_FOLDER and len(parts) > 1 else parts


def _names(new: list[str], old: list[str]) -> Iterator[tuple[str, str]]:
    """Each way to name the new place, with the old one named in the same way."""
    if len(new) > 1 and len(old) > 1 and new[-1] == old[-1]:  # Go imports the folder, and a test may lie in it
        yield from _names(new[:-1], old[:-1])
    for separator in _SEPARATORS:
        yield separator.join(new), separator.join(old)
    if len(new) > 1 and len(old) > 1 and new[0] == old[0]:  # an import may leave out `src`, or be relative
        yield from _names(new[1:], old[1:])
    elif len(new) > 1 and new[0] in ("src", "lib"):
        yield from _names(new[1:], old)
