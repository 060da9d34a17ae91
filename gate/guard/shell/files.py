"""The files that one command names, judged against the path rules."""

import os

from gate.guard.denylist import on_floor
from gate.guard.limits import MAX_PATH_CHARS, Budget
from gate.guard.patterns import WILDCARD, aims_at_secret
from gate.guard.shell.operands import VIEWERS, copied_files, mentioned_files, written_files
from gate.guard.shell.scope import Scope
from gate.guard.shell.tokens import UNKNOWN
from gate.guard.verdict import Denied

_STREAMS = ("/dev/null", "/dev/std", "/dev/fd/", "/dev/tty")
_WRITE_COST = 10  # in words: resolving a path goes to the disk


def check_operands(name: str, arguments: list[str], scope: Scope, budget: Budget) -> None:
    for path in mentioned_files(name, arguments):
        _check_mention(path, scope, shown=name in VIEWERS)
    for path in written_files(name, arguments):
        _check_write(path, scope, budget)
    sources, destination = copied_files(name, arguments)
    if not sources:
        return
    if not destination.endswith("/") and not os.path.isdir(scope.resolve(destination)):
        _check_write(destination, scope, budget)
        return
    for source in sources:
        _check_write(f"{destination}/{source.rstrip('/').rpartition('/')[2]}", scope, budget)


def check_redirect(operator: str, path: str, scope: Scope, budget: Budget) -> None:
    if operator.endswith("&") and (path.isdigit() or path == "-"):
        return
    if ">" in operator:
        _check_write(path, scope, budget)
    else:
        _check_mention(path, scope, shown=True)


def _check_mention(path: str, scope: Scope, *, shown: bool) -> None:
    if path and len(path) <= MAX_PATH_CHARS:
        scope.paths.check_mention(scope.resolve(path), shown=shown)


def _check_write(path: str, scope: Scope, budget: Budget) -> None:
    if path.startswith(_STREAMS) and ".." not in path:
        return
    budget.spend(_WRITE_COST + path.count("/"))
    if len(path) > MAX_PATH_CHARS:
        raise Denied("too-large")
    if WILDCARD.search(path) and (aims_at_secret(path) or on_floor(path.replace("*", ""))):
        raise Denied("denylist", path)
    scope.paths.check_shell_write(scope.resolve(path).replace(UNKNOWN, "…"))
