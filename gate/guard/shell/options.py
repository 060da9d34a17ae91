"""Reading a program's command line."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from gate.guard.shell.tokens import UNKNOWN


def program_name(argument: str) -> str:
    """`git` for `/usr/bin/Git.exe` and `npm` for `npm@10`. UNKNOWN if the shell has yet to work it out."""
    name = argument.rpartition("/")[2].casefold()
    if name not in ("[", "[[") and (UNKNOWN in name or "*" in name or "?" in name or "[" in name):
        return UNKNOWN
    name = (name.partition("@")[0] or name).partition("==")[0]
    return name.removesuffix(".exe").removesuffix(".cmd")


@dataclass(slots=True)
class Options:
    given: list[tuple[str, str]] = field(default_factory=list)  # a flag's value is empty
    operands: list[str] = field(default_factory=list)

    def values(self, *names: str) -> list[str]:
        return [value for name, value in self.given if name in names]


def read_options(arguments: Sequence[str], valued: Collection[str] = (), *, anywhere: bool = False) -> Options:
    """Splits arguments into options and operands, as getopt does.

    `valued` are the options that take a value. Options end at the first operand, unless they may stand `anywhere`.
    """
    options = Options()
    rest = iter(arguments)
    for argument in rest:
        if argument == "--":
            break
        if argument.startswith("-") and argument != "-":
            options.given += _split(argument, valued, rest)
            continue
        options.operands.append(argument)
        if not anywhere:
            break
    options.operands += rest
    return options


def _split(argument: str, valued: Collection[str], rest: Iterator[str]) -> list[tuple[str, str]]:
    """The options in one argument, of which the last may take the next argument as its value."""
    if argument.startswith("--"):
        name, equals, value = argument.partition("=")
        return [(name, next(rest, "") if name in valued and not equals else value)]
    found: list[tuple[str, str]] = []
    for letter in dict.fromkeys(argument[1:]):
        if f"-{letter}" in valued:
            return [*found, (f"-{letter}", argument.partition(letter)[2] or next(rest, ""))]
        found.append((f"-{letter}", ""))
    return found
