"""What a runner is: a module that knows one test framework.

The gate never works out which framework a command uses, since `make test` does not say. Instead, every runner prepares
every command, in a way that does nothing unless its framework starts. Afterwards, every runner looks for what its
framework left behind. docs/runners.md shows how to write one.
"""

import re
import shlex
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from gate.files import write_script
from gate.git.repo import Entry
from gate.inventory.builder import InventoryBuilder
from gate.plan import Check

LARGEST_FILE = 2 << 20
LONGEST_LINE = 8000
# Marker files in the shims' folder. The shims know them by these names too.
PAST_FAILURES = "past-failures"  # written by the gate, to ask frameworks to exit 0 after failed tests
WENT_ON = "went-on"  # written by a shim or a wrapper whose framework has done that

_COLOUR = re.compile(r"\x1b(?:\[[0-9;?]*[A-Za-z]|\(B|\]8;[^\x07\x1b]*(?:\x07|\x1b\\))|\x0f")
_LAUNCHERS = ("makefile", "justfile", "package.json", "taskfile.yml", ".mk", ".sh")
_ASSIGNMENT = re.compile(r"\b(\w+) *:?=")
_assigned_in: dict[Entry, frozenset[str]] = {}  # or each command would read all of the project's scripts again
# The wrapper takes itself off PATH first. Otherwise a version manager's shim could start it again, for ever.
_WRAPPER = """#!/usr/bin/env bash
here=${{0%/*}}
PATH=${{PATH//"$here:"/}}
{body}
exec {program} "$@"
"""
# The output is kept, since the command may redirect it and the failures must still reach the inventory.
_GO_PAST_FAILURES = """if [ -e "$here/../../{asked}" ] && [ -z "$PYTEST_CURRENT_TEST$SUPERVISOR_IN_TEST" ]; then
  output=$(mktemp "$here/output.XXXXXX") || exit
  {run} | tee "$output"
  code=${{PIPESTATUS[0]}}
  [ "$code" != 0 ] && grep -Eq {tests_failed} "$output" && touch "$here/../../{done}" && exit 0
  exit "$code"
fi"""


class Runner(Protocol):
    def prepare(self, launch: "Launch") -> None:
        """Sets the framework up, before the command runs.

        It switches the framework's report on, and its "stop at the first failure" option off. Where it can, it also
        honours `launch.only` and `launch.site.past_failures`.
        """

    def read(self, traces: "Traces", tally: InventoryBuilder) -> None:
        """Adds each test that the framework reported to `tally`, with its file and, if it failed, the cause."""


@dataclass(frozen=True)
class Site:
    """Where a command runs. The command can write to all of these folders, so nothing in them is trusted."""

    check: Check
    tree: Path
    folder: str  # the command's working folder, inside the tree
    tmp: Path  # which the command sees as /tmp
    exchange: Path  # for reports; empty when the command starts
    tracked: Mapping[str, Entry]  # the files of the commit under test, by path
    # Whether a framework should exit 0 after failed tests, so that make, `&&` and the like go on to their next step.
    # Only a failure that reaches the inventory may be passed over in this way.
    past_failures: bool = False

    @property
    def shims(self) -> Path:
        return self.exchange / "shim"

    @property
    def command(self) -> str:
        return self.check.cmd or ""

    @property
    def own_report_suffices(self) -> bool:
        """Whether the check names a JUnit report, and runners need read nothing else.

        With `past_failures` they must, since the exit code would no longer show a failure which that report lacks.
        """
        return bool(self.check.junit) and not self.past_failures

    def tracked_ending(self, *endings: str) -> list[str]:
        return [path for path in self.tracked if path.endswith(endings)]

    def text(self, path: str) -> str:
        """The start of a file in the tree, or nothing if it is missing or leads out of the tree."""
        for file in within(self.tree, [self.tree / path]):
            with file.open(errors="replace") as opened:
                return opened.read(LARGEST_FILE)
        return ""

    def variables_set_by(self, path: str) -> frozenset[str]:
        """The names that a tracked Makefile or script assigns to."""
        entry = self.tracked[path]
        if entry not in _assigned_in:
            _assigned_in[entry] = frozenset(_ASSIGNMENT.findall(self.text(path)))
        return _assigned_in[entry]

    def was_noted(self, name: str) -> bool:
        """Whether a shim or a wrapper left this marker file."""
        return (self.shims / name).exists()


@dataclass
class Launch:
    """A command that is about to run. Runners change it and add variables."""

    site: Site
    command: str
    given: Mapping[str, str]  # the variables that it would have without us
    only: Collection[str] = ()  # ids of the tests to run; empty for all
    variables: dict[str, str] = field(default_factory=dict)
    _wrapped: list[str] = field(default_factory=list)

    def append_to(self, variable: str, words: str) -> None:
        """Adds options to a variable such as MAVEN_OPTS, after the user's own."""
        self.variables[variable] = f"{self.given.get(variable, '')} {words}".strip()

    def wrap(self, program: str, body: str) -> None:
        """Runs these lines of bash before `program`, wherever the command or its children find that on PATH."""
        if program not in self._wrapped:
            script = self.site.shims / "wrappers" / program / program
            script.parent.mkdir(parents=True)
            write_script(script, _WRAPPER.format(program=program, body=body))
            self._wrapped.append(program)

    def may_replace(self, variable: str) -> bool:
        """Whether the command, or a Makefile or script that it may run, sets this variable and so drops our value."""
        launchers = (path for path in self.site.tracked if path.lower().endswith(_LAUNCHERS))
        assigned = (_ASSIGNMENT.findall(self.command), *map(self.site.variables_set_by, launchers))
        return any(variable in names for names in assigned)

    def full_command(self) -> str:
        """The command, preceded by the steps that put each wrapper on PATH if its program is installed."""
        steps = []
        for program in self._wrapped:
            folder = shlex.quote(str(self.site.shims / "wrappers" / program))
            steps.append(f'type -P {program} >/dev/null && PATH={folder}:"$PATH"; ')
        return "".join(steps) + self.command


@dataclass(frozen=True)
class Traces:
    """What a command left behind."""

    site: Site
    code: int
    text: str  # the start and the end of its output
    all_lines: Callable[[], Iterable[str]]

    def lines(self) -> Iterator[str]:
        """All of the output, without colours or line ends."""
        return plain_lines(self.all_lines())


def plain_lines(lines: Iterable[str]) -> Iterator[str]:
    return (_COLOUR.sub("", line[:LONGEST_LINE]).rstrip("\r\n") for line in lines)


def going_past_failures(run: str, tests_failed: str) -> str:
    """Lines for a wrapper that honour `Site.past_failures`.

    They execute `run`, and exit 0 if its output matches `tests_failed`, which is a pattern for `grep -E`.
    """
    return _GO_PAST_FAILURES.format(run=run, tests_failed=shlex.quote(tests_failed), asked=PAST_FAILURES, done=WENT_ON)


def within(root: Path, paths: Iterable[Path]) -> list[Path]:
    """The paths that are real files under `root`. The command could have linked any of them to a file of the user's."""
    return [path for path in paths if path.is_file() and path.resolve().is_relative_to(root)]
