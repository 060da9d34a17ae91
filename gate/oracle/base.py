"""The base commit's files, as the oracle reads them. A file's role is decided here, never by the change."""

import posixpath
from collections.abc import Callable, Collection, Iterable

from gate.text import decode


class Base:
    """Reads and searches the base's files, and remembers the answers.

    `read` gives the contents of some files, in order. `search`, if given, quickly finds those that hold a text.
    """

    def __init__(
        self,
        paths: Collection[str],
        read: Callable[[list[str]], Iterable[bytes]],
        search: Callable[[str], Iterable[str]] | None = None,
    ) -> None:
        self.paths = frozenset(paths)
        self._read = read
        self._contents: dict[str, bytes] = {}
        self._search = search or self._read_all
        self._found: dict[str, list[str]] = {}

    def content(self, path: str) -> bytes:
        """The file's bytes, which are empty if the base has no such file."""
        self.load([path])
        return self._contents.get(path, b"")

    def load(self, paths: Iterable[str]) -> None:
        """Reads many files at once, which is far quicker than one at a time."""
        if wanted := [path for path in paths if path in self.paths and path not in self._contents]:
            self._contents.update(zip(wanted, self._read(wanted), strict=True))

    def text(self, path: str) -> str:
        return decode(self.content(path))

    def holding(self, text: str) -> list[str]:
        """The files in which this text occurs."""
        if text not in self._found:
            self._found[text] = sorted(self._search(text))
        return self._found[text]

    def _read_all(self, text: str) -> list[str]:
        return [path for path in self.paths if text in self.text(path)]


def joined(folder: str, path: str) -> str:
    """Joins a folder and a path, and removes `.` and `..`. The repository's root is the empty string."""
    normal = posixpath.normpath(posixpath.join(folder, path))
    return "" if normal == "." else normal
