"""The cumulative change as reviewers get it: the diff, and the code one hop away from it."""

import os
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import partial

from gate.filekinds import is_source, is_test_file
from gate.git.repo import Repo, join
from gate.oracle.markers import has_inline_tests
from gate.survey.consumers import changed_symbols
from gate.text import one_line

_SYMBOLS = 300
_FILE_DIFF = 300_000
_USES_PER_FILE = 4


@dataclass(frozen=True)
class Change:
    diff: str
    stat: str


def describe(repo: Repo, base: str, commit: str) -> Change:
    diff = repo.diff(base, commit, "--find-renames")
    counts = (row.split("\t", 2) for row in repo.diff(base, commit, "--numstat", "-z", "--no-renames").split("\0")[:-1])
    # One NUL byte in a comment makes git call a source file binary, and show none of it.
    if hidden := [path for added, _, path in counts if added == "-" and is_source(path)]:
        diff += "\n" + repo.diff(base, commit, "--text", paths=hidden)
    return Change(diff, repo.diff(base, commit, "--stat=120", "--stat-count=200"))


def consumers(repo: Repo, base: str, commit: str) -> tuple[list[str], str]:
    """The changed symbols, and the lines that use them, file by file."""
    # A data file of many thousand lines has no consumers to speak of, and would take minutes to parse.
    sections = re.split(r"(?m)^(?=diff --git )", repo.diff(base, commit, "-U0", "--no-renames"))
    diff = "".join(section for section in sections if len(section) < _FILE_DIFF)
    symbols = changed_symbols(diff, partial(repo.read, commit), partial(repo.read, base))[:_SYMBOLS]
    if not symbols:
        return [], ""
    patterns = join(symbols).replace(b"\0", b"\n")
    found = repo.raw("grep", "-IznwF", "-f", "-", commit, "--", stdin=patterns, ok=(0, 1))
    uses: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for row in os.fsdecode(found).split("\n"):
        if len(fields := row[len(commit) + 1 :].split("\0", 2)) == 3:
            uses[fields[0]].append((fields[1], fields[2]))
    lines = []
    for path in sorted(uses, key=is_test_file):
        shown = _sample(uses[path], set(symbols))
        lines += [f"{path}:{number}: {one_line(code[:1000], 160)}" for number, code in shown]
        if more := len(uses[path]) - len(shown):
            lines.append(f"{path}: {more} more uses")
    return symbols, "\n".join(lines)


def _sample(uses: list[tuple[str, str]], symbols: set[str]) -> list[tuple[str, str]]:
    """A few uses of each symbol, so that a class's many mentions do not crowd out its method's one caller."""
    seen, shown = Counter[str](), []
    for number, code in uses:
        named = symbols.intersection(re.findall(r"\w+", code)) or {""}
        if any(seen[symbol] < _USES_PER_FILE for symbol in named):
            shown.append((number, code))
            seen.update(named)
    return shown


def inline_tests(repo: Repo, base: str, commit: str) -> list[str]:
    """Changed source files that held tests on the base, where the oracle's diff does not look."""
    changes = (c for c in repo.changes(base, commit) if c.old and c.old_mode.startswith("100"))
    return [c.path for c in changes if not is_test_file(c.path) and has_inline_tests(c.path, repo.blob(c.old or ""))]
