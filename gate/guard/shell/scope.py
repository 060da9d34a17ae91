"""What is known of a shell's state at one point of a script."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice, product

from gate.guard.limits import MAX_PATH_CHARS
from gate.guard.paths import absolute, normalise
from gate.guard.shell.options import read_options
from gate.guard.shell.tokens import UNKNOWN

_MAX_VALUES = 16


@dataclass(slots=True)
class ShellState:
    """The folder, variables and functions of a shell.

    We cannot know which branch of an `if` runs, so a variable keeps every value that it was given, the newest first.
    """

    home: str
    cwd: str
    variables: dict[str, list[str]] = field(default_factory=dict)
    functions: frozenset[str] = frozenset()
    earlier: tuple[str, ...] = ()  # working directories, for `cd -` and popd
    captured: bool = False  # what is printed here goes to a pipe or a substitution

    def child(self, *, captured: bool = False) -> "ShellState":
        return ShellState(
            self.home, self.cwd, dict(self.variables), self.functions, self.earlier, self.captured or captured
        )

    def assign(self, name: str, values: Iterable[str]) -> None:
        new = [value if len(value) <= MAX_PATH_CHARS else UNKNOWN for value in islice(values, _MAX_VALUES)]
        self.variables[name] = list(dict.fromkeys([*new, *self.variables.get(name, ())]))[:_MAX_VALUES]

    def set_parameters(self, parameters: list[str]) -> None:
        every = " ".join(parameters[1:])
        for name, value in [*enumerate(parameters[:10]), ("@", every), ("*", every)]:
            self.assign(str(name), [value])

    def readings(self, names: set[str]) -> Iterator[dict[str, str]]:
        """Each combination of values that these variables may have. The one with the newest values comes last."""
        if not names:
            yield {}
            return
        known = sorted(name for name in names if self.variables.get(name))
        choices = islice(product(*(self.variables[name] for name in known)), _MAX_VALUES)
        for values in reversed(list(choices)):
            yield {"HOME": self.home, "PWD": self.cwd, **dict(zip(known, values, strict=True))}

    def resolve(self, path: str) -> str:
        """Makes a path absolute. One that starts with unknown text is put under `/`, so the rest can be judged."""
        if path.startswith(UNKNOWN):
            return f"/{path}"
        return absolute(path, self.cwd, self.home)

    def enter(self, folder: str) -> None:
        path = self.resolve(folder)
        self.earlier = (*self.earlier[-_MAX_VALUES:], self.cwd)
        lost = len(path) > MAX_PATH_CHARS or (UNKNOWN in path and ".." in path)
        self.cwd = f"/{UNKNOWN}" if lost else normalise(path)

    def change_directory(self, name: str, arguments: list[str]) -> None:
        operands = read_options(arguments).operands
        previous = self.earlier[-1] if self.earlier else UNKNOWN
        if name == "popd":
            self.cwd, self.earlier = self.resolve(previous), self.earlier[:-1]
        elif operands == ["-"]:
            self.enter(previous)
        else:
            self.enter(operands[0] if operands else "~")
