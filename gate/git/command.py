"""Runs git so that the user's configuration can neither run a hook nor hide a change."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from gate.errors import SupervisorError

# Who commits where the user has told git no name or address, and in an agent's own repository.
AUTHOR, EMAIL = "supervisor", "supervisor@localhost"

# Whatever the user configured, these must neither run code, nor hide a change, nor stop a snapshot.
_OVERRIDES = (
    "core.hooksPath=/dev/null core.fsmonitor=false core.untrackedCache=false core.splitIndex=false "
    "core.sparseCheckout=false index.sparse=false core.ignoreStat=false core.trustctime=true core.checkStat=default "
    "core.safecrlf=false core.quotePath=false commit.gpgSign=false submodule.recurse=false gc.auto=0 "
    "maintenance.auto=false color.ui=false color.diff=false color.grep=false "
    "log.showSignature=false i18n.commitEncoding=UTF-8 i18n.logOutputEncoding=UTF-8 "
    "diff.noprefix=false diff.mnemonicPrefix=false grep.column=false grep.lineNumber=false"
)
_OPTIONS = tuple(word for override in _OVERRIDES.split() for word in ("-c", override))
_KEPT_VARIABLES = ("GIT_EXEC_PATH", "GIT_SSH", "GIT_ASKPASS", "GIT_SSL_", "GIT_CONFIG_")
_OUR_VARIABLES = {
    "GIT_AUTHOR_NAME": AUTHOR,
    "GIT_AUTHOR_EMAIL": EMAIL,
    "GIT_COMMITTER_NAME": AUTHOR,
    "GIT_COMMITTER_EMAIL": EMAIL,
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
}


class GitError(SupervisorError):
    pass


def environment() -> dict[str, str]:
    """The user's environment, without the variables that would point git at another repository or index."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(_KEPT_VARIABLES)
    }
    return kept | _OUR_VARIABLES


def git(
    cwd: Path,
    *args: str,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    ok: tuple[int, ...] = (0,),
    timeout: float | None = None,
    may_prompt: bool = False,
) -> bytes:
    """What git prints. An exit code that is not in `ok` raises `GitError`.

    Unless it `may_prompt`, git has no terminal, so Ctrl-C cannot cut a snapshot in half either.
    """
    verb = next((arg for arg in args if not arg.startswith("-") and "=" not in arg), args[0])
    with _start(cwd, [*_OPTIONS, *args], env or {}, may_prompt) as process:
        try:
            output, errors = process.communicate(stdin, timeout)
        except subprocess.TimeoutExpired:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            raise GitError(f"git {verb} did not finish in {timeout:g} s") from None
    if process.returncode not in ok:
        said = errors.decode(errors="replace").strip()[-2000:]
        if "No space left" in said:
            said += "\nFree some space, then continue with `supervisor run --resume`."
        raise GitError(f"git {verb} failed: {said}")
    return output


def setting(cwd: Path, key: str, kind: str | None = None) -> str:
    """A value of git's configuration as the user has it, or "". `kind` is one of git's types, such as bool or path."""
    as_kind = [f"--type={kind}"] if kind else []
    with _start(cwd, ["config", "-z", *as_kind, "--get", key], {}, may_prompt=False) as process:
        output, _ = process.communicate()
    return os.fsdecode(output).removesuffix("\0")


def _start(cwd: Path, args: Sequence[str], env: Mapping[str, str], may_prompt: bool) -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen(
            ["git", *args],
            cwd=cwd,
            env=environment() | dict(env),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=not may_prompt,
        )
    except FileNotFoundError as error:
        if cwd.is_dir():
            raise GitError("git is not on PATH: install it.") from error
        raise GitError(
            f"Cannot run git: {cwd} does not exist. If it was moved, continue there with `supervisor run --resume`."
        ) from error


def split(output: bytes) -> list[str]:
    """The fields of output that git wrote with `-z`."""
    return os.fsdecode(output).split("\0")[:-1]


def as_lines(words: Iterable[str]) -> bytes:
    """Input for a git command that reads one id or instruction a line."""
    return "".join(f"{word}\n" for word in words).encode()


def join(paths: Iterable[str]) -> bytes:
    """Input for git's `-z --stdin`."""
    return os.fsencode("".join(f"{path}\0" for path in paths))
