"""Runs a command, and passes its output on with the known secrets blanked.

This script stands in front of each of an agent's commands, outside the sandbox. Claude Code sends a command's output
to the API and stores it, so it must never see a secret there. To start quickly, the script imports very little.
"""

import os
import select
import signal
import sys

VARIABLE = "SUPERVISOR_SECRETS"  # holds the secrets in hexadecimal, the longest first, with spaces between them
_BLANK = b"[redacted]"
_CHUNK = 1 << 20  # more than a pipe holds, so one read empties it


class Blanker:
    """Blanks a stream that arrives in pieces. A secret may begin in one piece and end in another."""

    def __init__(self, secrets: list[bytes]) -> None:
        self._secrets = secrets
        self._held = b""

    def feed(self, piece: bytes) -> bytes:
        """What can be passed on so far. An ending that may be the start of a secret is held back."""
        data = self._held + piece
        end = min((_unfinished_from(data, secret) for secret in self._secrets), default=len(data))
        while (start := self._start_of_secret_across(data, end)) is not None:
            end = start
        self._held = data[end:]
        return self._blanked(data[:end])

    def rest(self) -> bytes:
        return self._blanked(self._held)

    def _start_of_secret_across(self, data: bytes, cut: int) -> int | None:
        for secret in self._secrets:
            if 0 <= (start := data.find(secret, max(cut - len(secret) + 1, 0))) < cut:
                return start
        return None

    def _blanked(self, data: bytes) -> bytes:
        for secret in self._secrets:
            data = data.replace(secret, _BLANK)
        return data


def _unfinished_from(data: bytes, secret: bytes) -> int:
    """Where the longest ending of the data begins that is also a beginning of the secret."""
    start = data.find(secret[0], max(len(data) - len(secret) + 1, 0))
    while start >= 0 and not secret.startswith(data[start:]):
        start = data.find(secret[0], start + 1)
    return start if start >= 0 else len(data)


def encoded(secrets: list[str]) -> str:
    """The value of `VARIABLE`."""
    return " ".join(os.fsencode(secret).hex() for secret in secrets)


def main(argv: list[str]) -> int:
    blanker = Blanker([bytes.fromhex(word) for word in os.environ.pop(VARIABLE, "").split()])
    # A process that the command leaves running may hold the pipe open, so the command's end is watched for apart.
    ended, on_signal = os.pipe()
    os.set_blocking(on_signal, False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(on_signal)
    reader, writer = os.pipe()
    redirections = [(os.POSIX_SPAWN_DUP2, writer, stream) for stream in (1, 2)]
    defaults = (signal.SIGPIPE, signal.SIGXFSZ)
    child = os.posix_spawn(argv[0], argv, os.environ, file_actions=redirections, setsigdef=defaults)
    finished, status, output = 0, 0, sys.stdout.buffer
    while not finished:
        if ended in select.select([reader, ended], [], [])[0]:
            os.read(ended, _CHUNK)
            finished, status = os.waitpid(child, os.WNOHANG)
        if select.select([reader], [], [], 0)[0]:
            output.write(blanker.feed(os.read(reader, _CHUNK)))
            output.flush()
    output.write(blanker.rest())
    code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
