"""Finds the file of a test whose framework names only its package or module."""

import re
from collections import defaultdict
from collections.abc import Sequence

from gate.inventory.builder import InventoryBuilder
from gate.runners.support.protocol import Site

_RUST_TEST = re.compile(r"#\[[\w:]*(?:test|test_case|bench)\b[^{]{0,2000}?\bfn (\w+)")


def closest(test: str, candidates: Sequence[str]) -> str:
    """The candidate path that shares the most words with the test's id. Among equals, the one with the fewest words."""
    words = _words(test)
    return max(candidates, key=lambda path: (len(_words(path) & words), -len(_words(path))), default="")


def definitions(site: Site, suffix: str, definition: re.Pattern[str]) -> dict[str, list[str]]:
    """For each name that the pattern captures, the tracked files that define it."""
    files = defaultdict(list)
    for path in site.tracked_ending(suffix):
        for name in definition.findall(site.text(path)):
            files[name].append(path)
    return files


def locate_rust_tests(site: Site, tally: InventoryBuilder) -> None:
    if not tally.names:
        return
    files = definitions(site, ".rs", _RUST_TEST)
    for test in tally.names:
        name = test.partition("::")[2].partition(" - ")[0]
        if test.startswith("doctests of "):  # whose name is its file's path in the workspace
            tally.locate(test, closest(test, [path for path in site.tracked if f"/{path}".endswith(f"/{name}")]))
        else:
            # A macro such as rstest puts its cases in a module that is named after the function.
            candidates = (files[part] for part in reversed(name.split("::")) if part in files)
            tally.locate(test, closest(test, next(candidates, [])))


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text))
