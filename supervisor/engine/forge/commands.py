"""Runs git and gh against the network, where any call may hang."""

import contextlib
import os
import signal
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO, NamedTuple

import anyio

from gate.errors import SupervisorError
from gate.git.command import environment
from gate.git.repo import Repo
from gate.sandbox import MARKER
from gate.text import clip, one_line

_QUIET_GH = {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "GH_FORCE_TTY": "", "CLICOLOR_FORCE": "0"}


class DeliveryFailed(SupervisorError):
    pass


class CommandFailed(DeliveryFailed):
    def __init__(self, argv: Sequence[str], code: int, said: str) -> None:
        super().__init__(f"`{' '.join(argv[:2])}` failed: {one_line(clip(said, 600), 700)}")
        self.code, self.said = code, said


class Printed(NamedTuple):
    out: str
    err: str


@dataclass(frozen=True)
class ForgeCommands:
    repo: Repo
    marker: str = ""  # by which the run's reaper finds these processes, should we be killed
    timeout: float = 300

    async def run(self, *argv: str, stdin: str = "") -> Printed:
        """Raises `DeliveryFailed`. A time-out or a cancellation ends the command and all that it started."""
        # Files, not pipes: an ssh master that stays behind would hold a pipe open.
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            given.write(stdin.encode(errors="replace"))
            given.seek(0)
            try:
                with anyio.fail_after(self.timeout):
                    code = await self._wait_for(argv, given, out, err)
            except TimeoutError:
                raise DeliveryFailed(f"`{' '.join(argv[:2])}` did not finish in {self.timeout:g} s.") from None
            except OSError as error:
                raise DeliveryFailed(f"`{argv[0]}` could not be run: {one_line(str(error))}.") from None
            if code != 0:
                raise CommandFailed(argv, code, _text(err))
            return Printed(_text(out), _text(err))

    async def _wait_for(self, argv: Sequence[str], given: IO[bytes], out: IO[bytes], err: IO[bytes]) -> int:
        with anyio.CancelScope(shield=True):
            process = await anyio.open_process(
                argv,
                stdin=given,
                stdout=out,
                stderr=err,
                cwd=self.repo.root,
                env=environment() | _QUIET_GH | {MARKER: self.marker},
                start_new_session=True,  # no terminal, so a password prompt fails instead of waiting all night
            )
        try:
            return await process.wait()
        finally:
            if process.returncode is None:
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
            with anyio.CancelScope(shield=True):
                await process.aclose()


def _text(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="replace").strip()
