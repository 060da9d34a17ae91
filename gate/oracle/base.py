"""The base commit's files, as the oracle reads them. A file's role is decided here, never by the change."""

import posixpath
from collections.abc import Callable, Collection, Iterable
from functools import cache


class Base:
    """`read` gives a file by its path. `search`, if given, quickly finds the files that hold a text."""

    def __init__(
        self,
        paths: Collection[str],
        read: Callable[[str], bytes | None],
        search: Callable[[str], Iterable[str]] | None = None,
    ) -> None:
        self.paths = frozenset(paths)
        self._read = cache(read)
        self._search = search or self._read_all
        self._found: dict[str, list[str]] = {}

    def content(self, path: str) -> bytes:
        """Empty for a file that the base lacks."""
        return (self._read(path) or b"") if path in self.paths else b""

    def text(self, path: str) -> str:
        return self.content(path).decode("utf-8-sig", "replace")

    def holding(self, text: str) -> list[str]:
        """The files in which this text occurs."""
        if text not in self._found:
            self._found[text] = sorted(self._search(text))
        return self._found[text]

    def _read_all(self, text: str) -> list[str]:
        return [path for path in self.paths if text in self.text(path)]


def joined(folder: str, path: str) -> str:
    """A path from the repository's root, which is the empty string."""
    normal = posixpath.normpath(posixpath.join(folder, path))
    return "" if normal == "." else normal
