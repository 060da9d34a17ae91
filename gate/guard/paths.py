"""Which paths may be read, searched and written."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from enum import Enum, auto
from itertools import islice
from pathlib import Path

from gate.filekinds import MODULE_SUFFIXES
from gate.guard.denylist import HOME_CREDENTIALS, Denylist, is_secret, on_floor
from gate.guard.verdict import Denied

_SYSTEM_CREDENTIALS = ("/etc/shadow", "/etc/gshadow", "/etc/ssh", "/etc/ssl/private", "/run/secrets", "/run/user")
_KERNEL = ("/proc", "/dev")
_PROCESS_SECRETS = re.compile(r"/proc/.+/(environ|mem)")
_FOREIGN_SECRETS = ("/.git/config", "/.git-credentials")  # a remote's address may hold a token
_MAX_LISTED = 500


class Zone(Enum):
    """The kind of place in which a path lies. Where one place is inside another, the inner one counts."""

    WORKSPACE = auto()
    READABLE = auto()
    PRIVATE = auto()
    CREDENTIALS = auto()
    KERNEL = auto()
    ELSEWHERE = auto()


_OPEN = (Zone.WORKSPACE, Zone.READABLE)
_CLOSED = {Zone.PRIVATE: "private-path", Zone.CREDENTIALS: "credentials", Zone.KERNEL: "credentials"}


class Paths:
    """The rules for paths. Each `check_` method takes an absolute path, and raises Denied if it breaks a rule."""

    def __init__(
        self,
        workspace: Path,
        denylist: Denylist,
        private: Sequence[Path],
        readable: Sequence[Path],
        visible: Sequence[Path] | None,
    ) -> None:
        self._visible = None if visible is None else tuple(f"{os.path.realpath(path)}/" for path in visible)
        self.workspace = os.path.realpath(workspace)
        self.home = os.path.expanduser("~")
        self._denylist = denylist
        credentials = [f"{home}/{name}" for home in _spellings([self.home]) for name in HOME_CREDENTIALS]
        closed = {
            **dict.fromkeys(_KERNEL, Zone.KERNEL),
            **dict.fromkeys(_spellings([*credentials, *_SYSTEM_CREDENTIALS]), Zone.CREDENTIALS),
            **dict.fromkeys(_spellings(private), Zone.PRIVATE),
        }
        # Another letter case never opens a path, and never gets past a closed one.
        self._closed = {root.casefold(): zone for root, zone in closed.items()}
        self._open = {
            **dict.fromkeys(_spellings(readable), Zone.READABLE),
            **dict.fromkeys(_spellings([workspace]), Zone.WORKSPACE),
        }
        self._longest_root = max(map(len, [*self._open, *self._closed]))
        self._above_closed = {parent for root in self._closed for parent in _parents(root)}

    def absolute(self, path: str, cwd: str) -> str:
        return absolute(path, cwd, self.home)

    def check_read(self, path: str) -> None:
        for name in _names(path):
            zone, rest = self._locate(name)
            if zone in _CLOSED:
                raise Denied(_CLOSED[zone], path)
            if _holds_secret(rest) or (zone is Zone.ELSEWHERE and name.casefold().endswith(_FOREIGN_SECRETS)):
                raise Denied("credentials", path)
        for real in {os.path.realpath(path), os.path.realpath(normalise(path))}:
            if not (self._visible is None or f"{real}/".startswith(self._visible) or self._locate(real)[0] in _OPEN):
                raise Denied("not-shown", path)

    def check_search(self, root: str, *, reads_every_file: bool) -> None:
        """Denies a search that starts above anything that is closed, since no sandbox covers a search."""
        self.check_read(root)
        for name in _names(root):
            zone, rest = self._locate(name)
            if zone not in _OPEN and name.casefold() in self._above_closed:
                raise Denied("broad-search", root)
            if _is_folder_of_secrets(name, rest):
                raise Denied("credentials", root)
            if zone not in _OPEN and reads_every_file and any(map(is_secret, _listing(name))):
                raise Denied("broad-search", root)

    def is_open(self, path: str) -> bool:
        return all(self._locate(name)[0] in _OPEN for name in _names(path))

    def check_write(self, path: str) -> None:
        self.check_shell_write(path)
        if any(self._locate(name)[0] is not Zone.WORKSPACE for name in _targets(path)):
            raise Denied("outside-workspace", path)

    def check_shell_write(self, path: str) -> None:
        """Denies a write to a closed or denylisted path. Where else a shell may write is the sandbox's business."""
        for name in _names(path):
            zone, rest = self._locate(name)
            if zone in (Zone.PRIVATE, Zone.READABLE):
                raise Denied("private-path", path)
            covered = self._denylist.covers(rest) if zone is Zone.WORKSPACE else on_floor(rest)
            if covered or zone is Zone.CREDENTIALS:
                raise Denied("denylist", path)

    def check_mention(self, path: str, *, shown: bool) -> None:
        """Judges a path that a command names, without following links. `shown` means that the command prints it."""
        name = normalise(path)
        zone, rest = self._locate(name)
        if zone is Zone.PRIVATE:
            raise Denied("private-path", name)
        if zone is Zone.CREDENTIALS or _PROCESS_SECRETS.fullmatch(name) or (shown and _holds_secret(rest)):
            raise Denied("credentials", name)

    def _locate(self, name: str) -> tuple[Zone, str]:
        """The innermost zone around a normal path, and the path from there on."""
        root = name
        if len(name) > self._longest_root:  # no need to try the longer folders one by one
            root = name[: name.rfind("/", 0, self._longest_root + 1)]
        while root:
            if zone := self._open.get(root) or self._closed.get(root.casefold()):
                return zone, name[len(root) + 1 :]
            root = root.rpartition("/")[0]
        return Zone.ELSEWHERE, name[1:]


def absolute(path: str, cwd: str, home: str) -> str:
    if path == "~" or path.startswith("~/"):
        return home + path[1:]
    return path if path.startswith("/") else f"{cwd}/{path}"


def normalise(path: str) -> str:
    return "/" + os.path.normpath(path).lstrip("/")  # normpath keeps a leading "//"


def _names(path: str) -> set[str]:
    return {normalise(path), *_targets(path)}


def _targets(path: str) -> set[str]:
    """Where a path may lead. A tool may drop `..` before it follows links or after, and may replace the last link."""
    found = set()
    for spelling in {path, normalise(path)} if ".." in path else {normalise(path)}:
        folder, _, name = spelling.rpartition("/")
        entry = normalise(f"{os.path.realpath(folder or '/')}/{name}")
        found.add(entry)
        if os.path.islink(entry):
            found.add(os.path.realpath(entry))
    return found


def _spellings(roots: Iterable[str | Path]) -> set[str]:
    """Each path both as it was given and with its links resolved."""
    given = {normalise(os.path.abspath(root)) for root in roots}
    return given | {os.path.realpath(root) for root in given}


def _parents(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path
    yield "/"


def _holds_secret(path: str) -> bool:
    # A virtualenv may be called `.env`, and its sources are no secret.
    return is_secret(path) and not ("/site-packages/" in path and path.endswith(MODULE_SUFFIXES))


def _is_folder_of_secrets(name: str, rest: str) -> bool:
    if rest.rpartition("/")[2].casefold() != "secrets":
        return False
    return not any(entry.endswith(MODULE_SUFFIXES) for entry in _listing(name))


def _listing(folder: str) -> list[str]:
    with suppress(OSError), os.scandir(folder) as entries:
        return [entry.name for entry in islice(entries, _MAX_LISTED)]
    return []
