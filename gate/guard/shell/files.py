"""The files that one command names, judged against the path rules."""

import os

from gate.guard.denylist import on_floor
from gate.guard.limits import MAX_PATH_CHARS, Allowance
from gate.guard.paths import Paths
from gate.guard.patterns import WILDCARD, aims_at_secret
from gate.guard.shell.operands import VIEWERS, copied_files, mentioned_files, written_files
from gate.guard.shell.scope import ShellState
from gate.guard.shell.tokens import UNKNOWN
from gate.guard.verdict import Denied

_STREAMS = ("/dev/null", "/dev/std", "/dev/fd/", "/dev/tty")
_WRITE_COST = 10  # in words: resolving a path goes to the disk


class FileRules:
    """Each `check_` method raises Denied if the command would read or write a path that is closed to it."""

    def __init__(self, paths: Paths, allowance: Allowance) -> None:
        self._paths = paths
        self._allowance = allowance

    def check_operands(self, name: str, arguments: list[str], scope: ShellState) -> None:
        for path in mentioned_files(name, arguments):
            self._check_mention(path, scope, shown=name in VIEWERS)
        for path in written_files(name, arguments):
            self._check_write(path, scope)
        sources, destination = copied_files(name, arguments)
        if not sources:
            return
        if not destination.endswith("/") and not os.path.isdir(scope.resolve(destination)):
            self._check_write(destination, scope)
            return
        for source in sources:
            self._check_write(f"{destination}/{source.rstrip('/').rpartition('/')[2]}", scope)

    def check_redirect(self, operator: str, path: str, scope: ShellState) -> None:
        if operator.endswith("&") and (path.isdigit() or path == "-"):
            return
        if ">" in operator:
            self._check_write(path, scope)
        else:
            self._check_mention(path, scope, shown=True)

    def _check_mention(self, path: str, scope: ShellState, *, shown: bool) -> None:
        if path and len(path) <= MAX_PATH_CHARS:
            self._paths.check_mention(scope.resolve(path), shown=shown)

    def _check_write(self, path: str, scope: ShellState) -> None:
        if path.startswith(_STREAMS) and ".." not in path:
            return
        self._allowance.spend(_WRITE_COST + path.count("/"))
        if len(path) > MAX_PATH_CHARS:
            raise Denied("too-large")
        if WILDCARD.search(path) and (aims_at_secret(path) or on_floor(path.replace("*", ""))):
            raise Denied("denylist", path)
        self._paths.check_shell_write(scope.resolve(path).replace(UNKNOWN, "…"))
