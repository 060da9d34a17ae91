"""The seeker's one hop: the symbols whose definitions a change touches, and the code that uses them."""

import difflib
import re
from collections import Counter
from collections.abc import Iterator

from gate import grammars
from gate.filekinds import is_source, is_test_file
from gate.git.repo import Repo, split
from gate.survey.symbols import Symbol, defined_around, references
from gate.text import one_line

_MOST_SYMBOLS = 300
_MOST_FILES = 400  # that are parsed in search of uses
_USES_PER_FILE = 6  # of each symbol, so that a class's many mentions do not crowd out its method's one caller
_LARGEST_FILE = 500_000  # bytes; anything larger is data or generated

# Searching for these finds everything, or nothing that depends on the definition.
_TOO_COMMON = re.compile(
    r"__\w+__|_*\w?|main|init|new|self|cls|this|constructor|initialize|default|tests?|setUp|tearDown|logger|log"
    r"|toString|equals|hashCode|String|Error|fmt|drop|clone|from|eq|to_s|exports"
)
_ONE_FAMILY = {"typescript": "javascript", "tsx": "javascript"}  # these import each other

Family = str | None  # None for every language with no grammar


def consumers(repo: Repo, base: str, commit: str) -> tuple[list[str], str]:
    """The changed symbols' names, and the lines that use them, file by file, with the tests last."""
    symbols = list(dict.fromkeys(_changed_symbols(repo, base, commit)))[:_MOST_SYMBOLS]
    names = list(dict.fromkeys(symbol.name for symbol, _ in symbols))
    if not names:
        return [], ""
    paths = sorted(_files_that_mention(repo, commit, names), key=is_test_file)
    lines = []
    for path in paths[:_MOST_FILES]:
        visible = [symbol for symbol, family in symbols if _can_refer(_family(path), family)]
        if visible:
            lines += _uses(path, _content(repo, f"{commit}:{path}"), visible)
    if len(paths) > _MOST_FILES:
        lines.append(f"{len(paths) - _MOST_FILES} more files hold one of these names, and were not searched.")
    return names, "\n".join(lines)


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
    return [symbol for symbol in dict.fromkeys(found) if not _TOO_COMMON.fullmatch(symbol.name)]


def _changed_symbols(repo: Repo, base: str, commit: str) -> Iterator[tuple[Symbol, Family]]:
    changes = [change for change in repo.changes(base, commit) if change.regular and is_source(change.path)]
    for change in sorted(changes, key=lambda change: is_test_file(change.path)):
        old, new = (_content(repo, blob) for blob in (change.old, change.new))
        for symbol in changed_symbols(change.path, old, new):
            yield symbol, _family(change.path)


def _content(repo: Repo, blob: str | None) -> bytes:
    if blob is None or int(repo.text("cat-file", "-s", blob)) > _LARGEST_FILE:
        return b""
    return repo.blob(blob)


def _family(path: str) -> Family:
    language = grammars.language_of(path)
    return _ONE_FAMILY.get(language or "", language)


def _can_refer(user: Family, definer: Family) -> bool:
    """A Python name is not used by JavaScript. With no grammar we cannot tell: a Vue file does use TypeScript."""
    return user == definer or user is None or definer is None


def _files_that_mention(repo: Repo, commit: str, names: list[str]) -> list[str]:
    patterns = "\n".join(names).encode(errors="replace")
    found = split(repo.raw("grep", "-IzlwF", "-f", "-", commit, "--", stdin=patterns, ok=(0, 1)))
    paths = (row.removeprefix(f"{commit}:") for row in found)
    return [path for path in paths if is_source(path)]


def _uses(path: str, content: bytes, symbols: list[Symbol]) -> list[str]:
    text = content.decode(errors="replace").split("\n")
    times_seen: Counter[str] = Counter()
    shown, left_out = set(), set()
    for number, name in dict.fromkeys(references(path, content, symbols)):
        times_seen[name] += 1
        if times_seen[name] <= _USES_PER_FILE:
            shown.add(number)
        else:
            left_out.add(number)
    lines = [f"{path}:{number}: {one_line(text[number - 1][:1000], 160)}" for number in sorted(shown)]
    if rest := sorted(left_out - shown):
        lines.append(f"{path}: also on lines {', '.join(map(str, rest[:40]))}" + (" and more" if rest[40:] else ""))
    return lines
