"""Strict mode: the programs that a shell may start."""

from collections.abc import Iterable

from gate.guard.shell.options import program_name
from gate.guard.shell.tokens import UNKNOWN

_INSPECTION = (
    "basename cat cmp column comm cut date df diff dirname du egrep fgrep file find grep head id jq ls md5sum nl od "
    "printenv ps pwd readlink realpath rg sed seq sha256sum sleep sort stat tac tail tr tree uname uniq wc which whoami"
)
_BUILTINS = ": [ [[ (( break cd continue echo exit export false local popd printf pushd read return set shift test true"
_WORK = "mkdir cp mv touch tee git npm npx pnpm yarn bun make just type unset wait"
_WRAPPERS = "command env nice time timeout xargs"  # what they run is judged in its turn
_ALWAYS = frozenset(f"{_INSPECTION} {_BUILTINS} {_WORK} {_WRAPPERS}".split())
_SYSTEM_FOLDERS = ("/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin")


class Allowlist:
    """The commands that strict mode allows. An entry is a program, or one with its first arguments: `cargo test`."""

    def __init__(self, entries: Iterable[str]) -> None:
        self._entries = [words for entry in entries if (words := entry.split())]
        for words in self._entries:
            words[0] = _plain(words[0])

    def add(self, program: str) -> None:
        if program_name(program) != UNKNOWN:
            self._entries += [[_plain(program)], [program.rpartition("/")[2]]]

    def allows(self, command: list[str]) -> bool:
        command = [_plain(command[0]), *command[1:]]
        return command[0] in _ALWAYS or any(command[: len(entry)] == entry for entry in self._entries)


def _plain(program: str) -> str:
    """The name to look a program up by. `/usr/bin/ls` becomes `ls`, but `./ls` stays, since it could be anything."""
    folder, _, name = program.rpartition("/")
    if folder in _SYSTEM_FOLDERS:
        return name
    return program.removeprefix("./") if program.count("/") > 1 else program
