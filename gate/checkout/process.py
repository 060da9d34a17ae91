"""Runs one command, streaming output of any size and encoding to disk."""

import codecs
import contextlib
import os
import re
import shutil
import signal
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import anyio
import anyio.abc

from gate.files import private_file
from gate.text import clip, plain

_SPOOL = 64 << 20
_WINDOW = 1 << 20
_OVERLAP = 1 << 16
_EXCERPT = 8000
_LAST_LOOK = 0.1  # seconds
_TROUBLE = re.compile(r"^.{0,200}?(?:\bFAIL|Error\b|\berror\b|panicked|^E  ).{0,200}", re.MULTILINE)


class Output:
    """A command's output: the first 64 MiB, or less on a full disk, and the last MiB.

    `matched` says whether the pattern `expected` occurs anywhere in it, including the part that is left out.
    """

    def __init__(self, path: Path, expected: str | None = None) -> None:
        self.path, self.size = path, 0
        self._file = private_file(path).open("wb", buffering=0)
        self._room = min(_SPOOL, shutil.disk_usage(path).free // 16)
        self._left_out = False
        self._tail = bytearray()
        self._expected = re.compile(expected, re.MULTILINE) if expected else None
        self.matched = self._expected is None
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._unsearched = ""

    def write(self, chunk: bytes) -> None:
        self.size += len(chunk)
        self._tail += chunk[self._spool(chunk) :]
        if len(self._tail) > _WINDOW:
            del self._tail[:-_WINDOW]
            self._left_out = True
        if not self.matched:
            self._unsearched += self._decoder.decode(chunk)
            if len(self._unsearched) > _WINDOW:
                self._search()

    def _spool(self, chunk: bytes) -> int:
        """Returns how much of the chunk went to disk. Once some did not, no more does."""
        try:
            written = self._file.write(chunk[: self._room])
        except OSError:  # the disk is full
            written = 0
        self._room = self._room - written if written == len(chunk) else 0
        return written

    def close(self) -> None:
        with self._file, contextlib.suppress(OSError):
            if self._left_out:
                self._file.write(b"\n[... output left out ...]\n")
            self._file.write(self._tail)
        self._search()

    def _search(self) -> None:
        if self._expected and self._expected.search(plain(self._unsearched)):
            self.matched = True
        self._unsearched = self._unsearched[-_OVERLAP:]

    def lines(self) -> Iterator[str]:
        with self.path.open(encoding="utf-8", errors="replace") as file:
            while line := file.readline(_OVERLAP):
                yield line

    def text(self) -> str:
        """The first and the last MiB."""
        with self.path.open("rb") as file:
            head = file.read(_WINDOW)
            skipped = file.seek(max(_WINDOW, self.path.stat().st_size - _WINDOW)) - _WINDOW
            gap = f"\n[… {skipped:,} bytes left out …]\n".encode() if skipped else b""
            return plain((head + gap + file.read()).decode(errors="replace"))


def excerpt(text: str) -> str:
    """The text, cut short for a prompt: its start, its end, and the lines between that look like errors."""
    if len(text) <= _EXCERPT:
        return text.strip()
    middle = text[_EXCERPT // 3 : -_EXCERPT * 2 // 3]
    trouble = [found[0] for found, _ in zip(_TROUBLE.finditer(middle), range(15), strict=False)]
    return clip(text, _EXCERPT).strip() + ("\n\nFrom the part left out:\n" + "\n".join(trouble) if trouble else "")


async def execute(
    argv: Sequence[str], env: Mapping[str, str], output: Output, timeout: float, release: Callable[[], None]
) -> int | None:
    """The exit code, or None after a time-out. However it ends, nothing that it started stays alive."""
    reader, writer = os.pipe()  # our own pipe: a daemon that holds it open must not keep us waiting
    os.set_blocking(reader, False)
    with contextlib.ExitStack() as stack:
        stack.callback(output.close)
        stack.callback(os.close, reader)
        try:
            with anyio.CancelScope(shield=True):
                process = await anyio.open_process(
                    argv,
                    stdin=subprocess.DEVNULL,
                    stdout=writer,
                    stderr=writer,
                    env=env,
                    cwd="/",
                    start_new_session=True,
                )
        finally:
            os.close(writer)
        try:
            return await _wait(process, reader, output, timeout)
        finally:
            with anyio.CancelScope(shield=True):
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
                await process.aclose()
                await anyio.to_thread.run_sync(release)
            with contextlib.suppress(BlockingIOError):
                output.write(os.read(reader, _WINDOW))


async def _wait(process: anyio.abc.Process, reader: int, output: Output, timeout: float) -> int | None:
    async def pump() -> None:
        while True:
            await anyio.wait_readable(reader)
            with contextlib.suppress(BlockingIOError):
                if not (chunk := os.read(reader, _WINDOW)):
                    return
                output.write(chunk)

    code = None
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(pump)
        with anyio.move_on_after(timeout):
            code = await process.wait()
        with anyio.move_on_after(_LAST_LOOK):  # if we were suspended, it may have ended long ago
            code = await process.wait()
        tasks.cancel_scope.cancel()
    return code
