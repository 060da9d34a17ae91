"""The commands behind `npm test`, `make test`, `tox` and their kin, as the base's config has them."""

import ast
import json
import posixpath
import re
import shlex
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from gate.filekinds import name_of
from gate.guard.shell.options import read_options
from gate.oracle.base import Base, joined


class Recipe(NamedTuple):
    script: str
    folder: str


_RecipeReader = Callable[[Base, str, list[str], str], Iterator[Recipe]]

_PACKAGE_FOLDER = ("-C", "--prefix", "--cwd", "--dir")
_PACKAGE_FILTER = ("-w", "--workspace", "-F", "--filter")
_EVERY_WORKSPACE = {"-r", "--recursive", "-ws", "--workspaces", "workspace", "workspaces"}
_MAKE_VALUED = ("-C", "--directory", "-f", "--file", "--makefile", "--justfile", "-I", "-o", "-W")
_MAKEFILES = ("GNUmakefile", "Makefile", "makefile")
_JUSTFILES = ("justfile", "Justfile", ".justfile")
_RULE = re.compile(r"@?(?P<targets>[\w./% -]+?)(?: [^:]*)??:(?![:]?=):?(?P<rest>.*)")
_VARIABLE = re.compile(r"^(?:export )?(\w+) *[:?]?= *(.*)", re.MULTILINE)
_VARIABLE_USE = re.compile(r"(?<!\$)\$[({](\w+)[)}]|\{\{ *(\w+) *\}\}")
_INCLUDE = re.compile(r"^-?(?:include|import) +['\"]?([\w./-]+).*", re.MULTILINE)
_MOST_SUBSTITUTIONS = 4  # a variable may hold a variable, or itself
_TOX_COMMANDS = re.compile(r"^commands\w* *=(.*(?:\n(?:[ \t].*)?)*)", re.MULTILINE)
_TOX_FACTOR = re.compile(r"^\s*(?:[\w,!{}-]+: +)?(?:- +)?")
_TOX_NAMES = {"{envpython}": "python", "{env_python}": "python", "{toxinidir}": ".", "{tox_root}": ".", "{posargs}": ""}
_TASK_TABLES = {"task": "taskipy"}  # where a program's table in pyproject.toml has another name
_TASK_COMMAND = re.compile(r"^\s*(?:- +(?:cmd: +)?|cmd: +)['\"]?(.*?)['\"]?$", re.MULTILINE)


def recipes_of(base: Base, program: str, arguments: list[str], folder: str) -> list[Recipe]:
    """What a task runner would run with these arguments. Nothing, if the program is not one."""
    reader = _READERS.get(program)
    return list(reader(base, program, arguments, folder)) if reader else []


def is_task_runner(program: str) -> bool:
    return program in _READERS


def _package_scripts(base: Base, program: str, arguments: list[str], folder: str) -> Iterator[Recipe]:
    options = read_options(arguments, _PACKAGE_FOLDER + _PACKAGE_FILTER, anywhere=True)
    names = ["test" if name == "t" else name for name in options.operands]
    manifest = "composer.json" if program == "composer" else "package.json"
    folders = {joined(folder, "".join(options.values(*_PACKAGE_FOLDER)[-1:]))}
    if options.values(*_PACKAGE_FILTER) or _EVERY_WORKSPACE.intersection(arguments) or program in ("turbo", "lerna"):
        folders |= {posixpath.dirname(path) for path in base.paths if name_of(path) == manifest}
    for here in sorted(folders):
        scripts = _scripts_in(base.text(joined(here, manifest)))
        wanted = [key for name in names for key in scripts if _is_run_for(key, name)]
        yield from (Recipe(script, here) for key in wanted for script in _strings(scripts[key]))


def _is_run_for(script: str, name: str) -> bool:
    if name.endswith("*"):  # `run-s test:*`
        return script.startswith(name.rstrip("*"))
    return script in (f"pre{name}", name, f"post{name}")


def _scripts_in(manifest: str) -> dict[str, Any]:
    try:
        return dict(json.loads(manifest)["scripts"])
    except (ValueError, KeyError, TypeError):
        return {}


def _make(base: Base, program: str, arguments: list[str], folder: str) -> Iterator[Recipe]:
    options = read_options(arguments, _MAKE_VALUED, anywhere=True)
    here = joined(folder, "".join(options.values("-C", "--directory")[-1:]))
    goals = [word for word in options.operands if "=" not in word and not word.isdigit()]
    given = options.values("-f", "--file", "--makefile", "--justfile")
    for file in given or (_JUSTFILES if program == "just" else _MAKEFILES):
        text = base.text(joined(here, file))
        text = _INCLUDE.sub(lambda line: base.text(joined(here, line[1])), text)
        yield from (Recipe(line, here) for line in _recipe_lines(_with_variables(text), goals))


def _with_variables(makefile: str) -> str:
    text = makefile.replace("\r\n", "\n").replace("\\\n", " ")
    values = {name: value.strip("\"'") for name, value in _VARIABLE.findall(text)} | {"MAKE": "make", "CURDIR": "."}
    for _ in range(_MOST_SUBSTITUTIONS):
        text = _VARIABLE_USE.sub(lambda use: values.get(use[1] or use[2], use[0]), text)
    return text.replace("$$", "$")


def _recipe_lines(makefile: str, goals: list[str]) -> list[str]:
    """The recipes of these goals and of their prerequisites; of the first rule if there is no goal."""
    needs: dict[str, list[str]] = defaultdict(list)
    recipes: dict[str, list[str]] = defaultdict(list)
    targets: list[str] = []
    for line in makefile.splitlines():
        if line.startswith(("\t", " ")):
            for target in targets:
                recipes[target].append(line.lstrip("\t @+-"))
        elif rule := _RULE.match(line):
            targets = rule["targets"].split()
            prerequisites, _, on_the_same_line = rule["rest"].partition(";")
            for target in targets:
                needs[target] += prerequisites.split()
                recipes[target].append(on_the_same_line)
    wanted = list(goals) or [target for target in needs if not target.startswith(".")][:1]
    for target in wanted:  # grows as it goes
        wanted += [need for need in dict.fromkeys(needs[target]) if need not in wanted]
    lines = []
    for target in wanted:
        first, every = "".join(needs[target][:1]), " ".join(needs[target])
        lines += [line.replace("$<", first).replace("$^", every) for line in recipes[target] if line.strip()]
    return lines


def _tox(base: Base, program: str, arguments: list[str], folder: str) -> Iterator[Recipe]:
    """The commands of every environment, since which of them run depends on the machine."""
    blocks = _TOX_COMMANDS.findall(base.text(joined(folder, "tox.ini")))
    lines = [_TOX_FACTOR.sub("", line) for block in blocks for line in block.replace("\\\n", " ").splitlines()]
    lines += _toml_commands(_toml(base, joined(folder, "tox.toml")))
    lines += _toml_commands(_toml(base, joined(folder, "pyproject.toml")).get("tool", {}).get("tox", {}))
    for line in filter(None, lines):
        yield Recipe(re.sub(r"\{\w+\}", lambda name: _TOX_NAMES.get(name[0], name[0]), line), folder)


def _toml_commands(table: dict[str, Any]) -> Iterator[str]:
    for key, value in table.items():
        if key.startswith("commands") and isinstance(value, list):
            yield from (" ".join(_strings(command)) for command in value)
        elif isinstance(value, dict):
            yield from _toml_commands(value)


def _nox(base: Base, program: str, arguments: list[str], folder: str) -> Iterator[Recipe]:
    """Each `session.run("python", "grade.py")`, as far as its words are spelled out."""
    try:
        tree = ast.parse(base.text(joined(folder, "noxfile.py")))
    except (SyntaxError, ValueError):
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr == "run":
            yield Recipe(shlex.join(str(word.value) for word in node.args if isinstance(word, ast.Constant)), folder)


def _named_tasks(base: Base, program: str, arguments: list[str], folder: str) -> Iterator[Recipe]:
    """A task in pyproject.toml, as poe, pdm, hatch and others have them, and the tasks that it names."""
    tools = _toml(base, joined(folder, "pyproject.toml")).get("tool", {})
    tasks = _tasks_in(tools.get(_TASK_TABLES.get(program, program), {}))
    wanted = [word.rpartition(":")[2] for word in arguments]
    for name in wanted:  # grows as it goes
        for script in _strings(tasks.pop(name, [])):
            wanted += script.split()[:1]
            yield Recipe(script, folder)
    if program == "task":
        for name in ("Taskfile.yml", "Taskfile.yaml"):
            yield from (Recipe(line, folder) for line in _TASK_COMMAND.findall(base.text(joined(folder, name))))


def _tasks_in(table: dict[str, Any]) -> dict[str, Any]:
    tasks: dict[str, Any] = {}
    for key, value in table.items():
        if isinstance(value, dict):
            tasks |= value if key in ("scripts", "tasks") else _tasks_in(value)
    return tasks


def _toml(base: Base, path: str) -> dict[str, Any]:
    try:
        return tomllib.loads(base.text(path))
    except ValueError:
        return {}


def _strings(value: object) -> list[str]:
    """Every string in a value of JSON or TOML, at any depth."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in _strings(item)]
    return [value] if isinstance(value, str) else []


_READERS: dict[str, _RecipeReader] = {
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun", "composer", "turbo", "lerna"), _package_scripts),
    **dict.fromkeys(("run-s", "run-p", "npm-run-all"), _package_scripts),
    **dict.fromkeys(("make", "gmake", "just"), _make),
    **dict.fromkeys(("poe", "pdm", "hatch", "rye", "pixi", "task"), _named_tasks),
    "tox": _tox,
    "nox": _nox,
}
