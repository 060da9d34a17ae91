"""The package indexes that every command may reach. They are found step by step, as commands need them."""

import re
import socket
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import PurePosixPath
from urllib.parse import urljoin, urlsplit

from gate.network.file_hosts import example_pages, file_hosts
from gate.network.rules import AddressScope, Grant, Target, scope_of
from gate.network.tools import Tool, ToolSettings

_MOST_EXAMPLES = 5  # of the pages that commands ask an index for
_MOST_FILE_HOSTS = 8
_RETRY_SECONDS = 60


@dataclass
class _Index:
    url: str
    tool: Tool
    target: Target
    is_learnt: bool = False  # its file hosts are known
    next_try: float = 0
    examples_seen: int = 0


class Indexes:
    """The indexes found so far, as `grants`. The methods that find more may block, and are safe in any thread."""

    def __init__(
        self, settings: Sequence[ToolSettings], variables: Mapping[str, str], tracked: Callable[[], Iterable[str]]
    ) -> None:
        self._variables, self._tracked = variables, tracked
        self._unasked = list(settings)
        self._indexes: list[_Index] = []
        self._names: set[str] | None = None
        self._lock = threading.Lock()
        self.grants: tuple[Grant, ...] = ()
        for each in settings:
            self._add(each.tool, each.written_indexes)
        # Clients go to a local host directly, so the proxy would not hear that one is wanted.
        for index in self._indexes:
            if index.target.is_local:
                self._learn(index, example_pages(index.url, index.tool.format))

    def find_more(self) -> bool:
        """Asks one more tool for its indexes, or one more index for its file hosts. False if none is left to ask.

        The tools that the project uses come first.
        """
        with self._lock:
            if unasked := [each for each in self._unasked if self._is_used(each.tool)]:
                self._ask(unasked[0])
            elif due := [index for index in self._indexes if self._is_due(index)]:
                self._learn(due[0], example_pages(due[0].url, due[0].tool.format))
            elif self._unasked:
                self._ask(self._unasked[0])
            else:
                return False
            return True

    def awaits_example(self, target: Target) -> bool:
        """Whether the target is a plain-HTTP index whose file hosts are unknown, as it had none of the usual pages."""
        return bool(self._awaiting(target))

    def learn_from(self, target: Target, path: str) -> None:
        """Learns an index's file hosts from a page that a command is about to ask it for."""
        with self._lock:
            for index in self._awaiting(target):
                page = urljoin(index.url, "/" + path.lstrip("/"))
                if urlsplit(page).path.startswith(urlsplit(index.url).path):
                    index.examples_seen += 1
                    self._learn(index, [page])

    def _awaiting(self, target: Target) -> list[_Index]:
        unknown = (index for index in self._indexes if not index.is_learnt and index.examples_seen < _MOST_EXAMPLES)
        return [index for index in unknown if index.target == target and index.url.startswith("http:")]

    def _is_due(self, index: _Index) -> bool:
        return not index.is_learnt and index.next_try <= time.monotonic() and self._is_used(index.tool)

    def _is_used(self, tool: Tool) -> bool:
        if self._names is None:
            self._names = {PurePosixPath(path).name for path in self._tracked()}
        return any(map(re.compile(tool.manifests).fullmatch, self._names))

    def _ask(self, settings: ToolSettings) -> None:
        self._unasked.remove(settings)
        self._add(settings.tool, settings.asked_indexes())

    def _add(self, tool: Tool, urls: Iterable[str]) -> None:
        for url in urls:
            if not any((index.url, index.tool.format) == (url, tool.format) for index in self._indexes):
                with suppress(ValueError):
                    self._indexes.append(index := _Index(url, tool, Target.of_url(url)))
                    self._grant(index.target, {"public", "private", "loopback"})

    def _learn(self, index: _Index, pages: Sequence[str]) -> None:
        answers = (file_hosts(page, index.tool.format, self._variables) for page in pages)
        found = next((hosts for hosts in answers if hosts is not None), None)
        index.is_learnt, index.next_try = found is not None, time.monotonic() + _RETRY_SECONDS
        if found:
            scopes = _scopes_for_files_of(index.target)
            for target in sorted(found, key=str)[:_MOST_FILE_HOSTS]:
                if "loopback" in scopes or not target.is_local:
                    self._grant(target, scopes)

    def _grant(self, target: Target, scopes: set[AddressScope]) -> None:
        self.grants = tuple(dict.fromkeys([*self.grants, Grant(target.host, target.port, frozenset(scopes))]))


def _scopes_for_files_of(index: Target) -> set[AddressScope]:
    """Where an index's file hosts may be. A public index, for one, cannot send commands into a private network."""
    try:
        found = socket.getaddrinfo(index.host, None, type=socket.SOCK_STREAM)
    except OSError:
        return {"public"}
    scopes = {scope_of(ip_address(address[0])) for *_, address in found}
    if scopes == {"loopback"}:
        return {"public", "private", "loopback"}
    return {"public"} if "public" in scopes else {"public", "private"}
