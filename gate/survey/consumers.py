"""Finds the code that a change could break: the symbols whose definitions it touches, and the lines that use them."""

import difflib
from collections.abc import Iterator
from typing import NamedTuple

from gate import grammars
from gate.filekinds import is_source, is_test_file
from gate.git.command import split
from gate.git.repo import Repo
from gate.survey.symbols import Symbol, defined_around, references
from gate.text import listed, one_line

_MOST_SYMBOLS = 300
_MOST_FILES = 400  # that are parsed in search of uses
_MOST_USES = 10  # of one symbol that are quoted; a name with more is best searched for by whoever needs it
_LARGEST_FILE = 500_000  # bytes; anything larger is data or generated

_ONE_FAMILY = {"typescript": "javascript", "tsx": "javascript"}  # these import each other

Family = str | None  # languages that can use each other's names; None for every language with no grammar


class _Use(NamedTuple):
    path: str
    line: int
    code: str


def consumers(repo: Repo, base: str, commit: str) -> tuple[list[str], str]:
    """Returns the names of the changed symbols, and a text that says where each is used.

    Uses in source are quoted. Test files are only named, since the gate runs them. So are the files that use a symbol
    with very many uses.
    """
    symbols = list(dict.fromkeys(_changed_symbols(repo, base, commit)))[:_MOST_SYMBOLS]
    names = list(dict.fromkeys(symbol.name for symbol, _ in symbols))
    if not names:
        return [], ""
    paths = sorted(_files_that_mention(repo, commit, names), key=is_test_file)
    uses: dict[str, list[_Use]] = {name: [] for name in names}
    for path in paths[:_MOST_FILES]:
        if visible := [symbol for symbol, family in symbols if _can_refer(_family(path), family)]:
            content = _content(repo, f"{commit}:{path}")
            text = content.decode(errors="replace").split("\n")
            for number, name in dict.fromkeys(references(path, content, visible)):
                uses[name].append(_Use(path, number, one_line(text[number - 1][:1000], 160)))
    lines = list(dict.fromkeys(line for name in names for line in _describe(name, uses[name])))
    if len(paths) > _MOST_FILES:
        lines.append(f"{len(paths) - _MOST_FILES} more files hold one of these names, and were not searched.")
    return names, "\n".join(lines)


def _describe(name: str, uses: list[_Use]) -> Iterator[str]:
    in_source = [use for use in uses if not is_test_file(use.path)]
    if len(in_source) <= _MOST_USES:
        yield from (f"{use.path}:{use.line}: {use.code}" for use in in_source)
    else:
        yield f"{name} has {len(in_source)} uses, in {listed(dict.fromkeys(use.path for use in in_source), 30)}"
    if tests := dict.fromkeys(use.path for use in uses if is_test_file(use.path)):
        yield f"Tests that use {name}: {listed(tests, 3)}"


def changed_symbols(path: str, old: bytes, new: bytes) -> list[Symbol]:
    """The definitions around the lines that were removed or added, in order, each once."""
    old_lines, new_lines = old.split(b"\n"), new.split(b"\n")
    removed: set[int] = set()
    added: set[int] = set()
    for kind, old_start, old_end, new_start, new_end in difflib.SequenceMatcher(
        None, old_lines, new_lines
    ).get_opcodes():
        if kind != "equal":
            removed.update(index + 1 for index in range(old_start, old_end) if old_lines[index].strip())
            added.update(index + 1 for index in range(new_start, new_end) if new_lines[index].strip())
    found = defined_around(path, old, removed) + defined_around(path, new, added)
    return list(dict.fromkeys(found))


def _changed_symbols(repo: Repo, base: str, commit: str) -> Iterator[tuple[Symbol, Family]]:
    changes = [change for change in repo.changes(base, commit) if change.regular and is_source(change.path)]
    for change in sorted(changes, key=lambda change: is_test_file(change.path)):
        old, new = (_content(repo, blob) for blob in (change.old, change.new))
        for symbol in changed_symbols(change.path, old, new):
            if not is_test_file(change.path) or symbol.name.encode() in old:  # nothing uses a new test
                yield symbol, _family(change.path)


def _content(repo: Repo, blob: str | None) -> bytes:
    if blob is None or repo.size(blob) > _LARGEST_FILE:
        return b""
    return repo.blob(blob)


def _family(path: str) -> Family:
    language = grammars.grammar_name(path)
    return _ONE_FAMILY.get(language or "", language)


def _can_refer(user: Family, definer: Family) -> bool:
    """Whether one language can use another's names. One with no grammar may use any, as Vue uses TypeScript."""
    return user == definer or user is None or definer is None


def _files_that_mention(repo: Repo, commit: str, names: list[str]) -> list[str]:
    patterns = "\n".join(names).encode(errors="replace")
    found = split(repo.raw("grep", "-IzlwF", "-f", "-", commit, "--", stdin=patterns, ok=(0, 1)))
    paths = (row.removeprefix(f"{commit}:") for row in found)
    return [path for path in paths if is_source(path)]
