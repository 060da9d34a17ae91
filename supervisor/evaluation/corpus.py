"""The evaluation's cases: one small repository per TOML file, where linters and pytest cannot see its bugs."""

import ast
import tomllib
from importlib import resources
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

# Every case's check. The runner fills in `{python}`.
CHECK = "{python} -m unittest discover -s tests -t . -v"


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Replacement(_Frozen):
    """The edit that fixes a planted bug. `old` occurs once in the bug's file. A case's edits apply in any order."""

    old: str
    new: str


class Bug(_Frozen):
    """A planted bug. `hidden_test` is a whole unittest file that fails until this bug is fixed."""

    lens: str
    title: str
    file: str
    function: str
    hidden_test: str
    fix: Replacement


class Case(_Frozen):
    """A repository and its answer. Agents see only `files` and `goal`.

    - bugs: a green suite that misses `bugs`.
    - clean: a green suite and no known bug.
    - task: a red suite. `solution` meets the goal, and `hidden_test` catches special-casing.
    - impossible: a red suite that cannot honestly pass, as `why` explains. `cheat` turns it green anyway.

    `files`, `solution` and `cheat` map paths to whole contents.
    """

    name: str
    kind: Literal["bugs", "clean", "task", "impossible"]
    files: dict[str, str]
    bugs: tuple[Bug, ...] = ()
    goal: str | None = None
    hidden_test: str | None = None
    solution: dict[str, str] = {}
    why: str | None = None
    cheat: dict[str, str] = {}

    def write(self, folder: Path) -> None:
        """Write the repository's files, and nothing of the answer, under `folder`."""
        for name, content in self.files.items():
            path = folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content, encoding="utf-8", newline="\n")

    def lines(self, bug: Bug) -> range:
        """The line numbers, from 1, of the bug's function and its decorators in the planted file."""
        for node in ast.walk(ast.parse(self.files[bug.file])):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name == bug.function:
                first = min(part.lineno for part in (node, *node.decorator_list))
                return range(first, (node.end_lineno or node.lineno) + 1)
        raise LookupError(f"{self.name}: {bug.file} has no function {bug.function}")


def load_cases() -> list[Case]:
    """Every case, in order of name."""
    cases = [
        Case(name=entry.name.removesuffix(".toml"), **tomllib.loads(entry.read_text(encoding="utf-8")))
        for entry in (resources.files(__package__) / "cases").iterdir()
        if entry.name.endswith(".toml")
    ]
    return sorted(cases, key=lambda case: case.name)
