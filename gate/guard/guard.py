"""One verdict for each tool call. Whatever is not understood is denied."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from gate.guard.denylist import Denylist
from gate.guard.limits import MAX_PATH_CHARS
from gate.guard.paths import Paths
from gate.guard.search import check_glob, check_grep
from gate.guard.shell.judge import ShellRules
from gate.guard.verdict import Denied, Verdict

LEVELS = ("L1", "L2", "L3")
_WRITERS = {"Write": "file_path", "Edit": "file_path", "MultiEdit": "file_path", "NotebookEdit": "notebook_path"}


class Guard:
    """Judges the tool calls of one agent in one checkout.

    `private` paths are closed to every tool, but for the workspace and the `readable` folders inside them.
    Given `visible` paths, the file tools read nothing outside those, the workspace and the `readable` folders.
    `strict` allows the shell only a fixed list of programs, those of `checks`, and `strict_allow`.
    Once `expired()` is true, the agent can only read and reply.
    """

    def __init__(
        self,
        workspace: str | os.PathLike[str],
        level: str = "L2",
        strict: bool = False,
        *,
        read_only: bool = False,
        denylist: Sequence[str] = (),
        strict_allow: Sequence[str] = (),
        checks: Sequence[str] = (),
        private: Sequence[Path] = (),
        readable: Sequence[Path] = (),
        visible: Sequence[Path] | None = None,
        expired: Callable[[], bool] | None = None,
    ) -> None:
        if level not in LEVELS:
            raise ValueError(f"unknown level {level!r}: use one of {', '.join(LEVELS)}")
        self._read_only = read_only or level == "L1"
        self._expired = expired
        self._paths = Paths(Path(workspace), Denylist(denylist), private, readable, visible)
        self._shell = ShellRules(self._paths, may_commit=level != "L1")
        if strict:
            self._shell.restrict(checks, strict_allow)

    def judge(self, tool: str, arguments: Mapping[str, Any], cwd: str | None = None) -> Verdict:
        """Allows or denies one tool call, and never raises. Relative paths start at `cwd`, or else at the workspace."""
        try:
            return Verdict(True, self._allow(tool, arguments, cwd))
        except Denied as denied:
            return denied.verdict
        except Exception as error:
            return Denied("guard-error", type(error).__name__).verdict

    def _allow(self, tool: object, arguments: object, cwd: object) -> str:
        """Returns the name of the rule that allows the call, or raises Denied."""
        if tool == "StructuredOutput":
            return "reply"
        if not isinstance(tool, str) or not isinstance(arguments, Mapping):
            raise Denied("malformed-input")
        here = self._resolve(cwd, "cwd", self._paths.workspace) if cwd else self._paths.workspace
        if tool == "Bash":
            self._check_bash(arguments, here)
            return "shell"
        if tool == "Read":
            self._paths.check_read(self._resolve(arguments.get("file_path"), "file_path", here))
            return "read"
        if tool in _WRITERS:
            self._check_write(arguments, _WRITERS[tool], here)
            return "write"
        if tool in ("Grep", "Glob"):
            self._check_search(tool, arguments, here)
            return "search"
        raise Denied("unknown-tool", tool)

    def _check_bash(self, arguments: Mapping[str, Any], cwd: str) -> None:
        self._check_clock()
        if arguments.get("dangerouslyDisableSandbox"):
            raise Denied("sandbox-off")
        if arguments.get("run_in_background"):
            raise Denied("background")
        self._shell.check(_text(arguments.get("command"), "command"), cwd)

    def _check_write(self, arguments: Mapping[str, Any], key: str, cwd: str) -> None:
        self._check_clock()
        if self._read_only:
            raise Denied("read-only")
        self._paths.check_write(self._resolve(arguments.get(key), key, cwd))

    def _check_search(self, tool: str, arguments: Mapping[str, Any], cwd: str) -> None:
        root = self._resolve(arguments["path"], "path", cwd) if arguments.get("path") else cwd
        if tool == "Glob":
            check_glob(self._paths, root, _path(arguments.get("pattern"), "pattern"))
            return
        if not isinstance(arguments.get("pattern"), str):
            raise Denied("malformed-input", "pattern")
        filters = _path(arguments["glob"], "glob") if arguments.get("glob") else ""
        check_grep(self._paths, root, filters, typed=arguments.get("type") not in (None, "", "all"))

    def _check_clock(self) -> None:
        if self._expired and self._expired():
            raise Denied("expired")

    def _resolve(self, value: object, key: str, cwd: str) -> str:
        path = _path(value, key)
        if path != path.strip().strip("\ufeff"):  # the tools trim it, and would open another file than the one judged
            raise Denied("malformed-input", f"space around {key}")
        return self._paths.absolute(path, cwd)


def _text(value: object, key: str) -> str:
    if not isinstance(value, str) or not value or "\0" in value:
        raise Denied("malformed-input", key)
    try:
        value.encode()
    except UnicodeEncodeError:
        raise Denied("malformed-input", key) from None
    return value


def _path(value: object, key: str) -> str:
    path = _text(value, key)
    if len(path) > MAX_PATH_CHARS:
        raise Denied("malformed-input", f"{key} is too long")
    return path
