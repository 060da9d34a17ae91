"""Judges a shell command, by applying the guard's rules to everything that a walk of it meets."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from gate.guard.limits import MAX_COMMAND_CHARS
from gate.guard.paths import Paths
from gate.guard.shell.files import FileRules
from gate.guard.shell.forbidden import check_program, check_unknown_program, check_variable
from gate.guard.shell.scope import ShellState
from gate.guard.shell.strict import Allowlist
from gate.guard.shell.syntax import parser
from gate.guard.shell.tokens import UNKNOWN
from gate.guard.shell.walk import Invocation, Walk
from gate.guard.verdict import Denied


class ShellRules:
    def __init__(self, paths: Paths, *, may_commit: bool) -> None:
        self._paths = paths
        self._may_commit = may_commit
        self._allowlist: Allowlist | None = None
        self._checks: frozenset[str] = frozenset()
        parser()  # loaded now, so that the first verdict is as quick as the rest

    def restrict(self, checks: Sequence[str], allow: Sequence[str]) -> None:
        """Turns strict mode on. The programs that the checks run are allowed, as are those in `allow`."""
        allowlist = Allowlist(allow)
        for check in checks:
            with suppress(Denied):  # the programs seen up to a denial still count
                self._walk(check, self._paths.workspace, lambda command: allowlist.add(command[0]))
        self._allowlist = allowlist
        self._checks = frozenset(check.strip() for check in checks)

    def check(self, command: str, cwd: str) -> None:
        if len(command) > MAX_COMMAND_CHARS:
            raise Denied("too-large")
        self._walk(command, cwd, self._admit if self._allowlist and command.strip() not in self._checks else None)

    def _admit(self, command: list[str]) -> None:
        if self._allowlist and not self._allowlist.allows(command):
            raise Denied("strict", command[0])

    def _walk(self, script: str, cwd: str, admit: Callable[[list[str]], None] | None) -> None:
        _Judgment(self._paths, self._may_commit, admit).script(script, ShellState(self._paths.home, cwd))


class _Judgment(Walk):
    """A walk that raises Denied at the first thing that breaks a rule."""

    def __init__(self, paths: Paths, may_commit: bool, admit: Callable[[list[str]], None] | None) -> None:
        super().__init__()
        self._files = FileRules(paths, self.allowance)
        self._may_commit = may_commit
        self._admit = admit

    def on_call(self, call: Invocation) -> None:
        if _could_be_any_command(call):
            raise Denied("dynamic-command", call.words[0])
        check_program(call.name, call.arguments, may_commit=self._may_commit)
        if call.is_opaque:
            check_unknown_program(call.arguments, may_commit=self._may_commit)

    def on_return(self, call: Invocation) -> None:
        if self._admit and not call.perhaps:
            self._admit(call.words)
        # A wrapper's operands were judged as those of its inner command. git and find also have some of their own.
        is_wrapper = any(not inner.perhaps for inner in call.inners)
        if not is_wrapper or call.name in ("git", "find"):
            self._files.check_operands(call.name, call.arguments, call.scope)

    def on_assignment(self, name: str, value: str, scope: ShellState) -> None:
        check_variable(name, value)

    def on_redirect(self, operator: str, path: str, scope: ShellState) -> None:
        self._files.check_redirect(operator, path, scope)

    def on_folder(self, folder: str, scope: ShellState) -> None:
        self._files.check_operands("cd", [folder], scope)


def _could_be_any_command(call: Invocation) -> bool:
    """Whether this is a bare `$x`, which could hold any command. `./$x` runs a file, which is left to the sandbox."""
    is_path = "/" in call.words[0].partition(UNKNOWN)[0]
    has_input = bool(call.stdin.strip(UNKNOWN))
    return call.name == UNKNOWN and not is_path and not call.arguments and not has_input
