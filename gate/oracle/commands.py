"""Finds the files that a check's command runs or is configured by, which belong to the oracle.

A file that the command only examines, as `ruff check app.py` does, is not among them: the maker may change it.
"""

import fnmatch
import posixpath
import re
import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from gate import filekinds
from gate.guard.shell.options import program_name
from gate.guard.shell.scope import ShellState
from gate.guard.shell.tokens import UNKNOWN
from gate.guard.shell.walk import Invocation, Walk
from gate.guard.shell.wrappers import SHELLS, shell_options
from gate.guard.verdict import Denied
from gate.oracle import programs
from gate.oracle.base import Base, joined
from gate.oracle.markers import count_tests
from gate.oracle.recipes import recipes_of

_ROOT = "/<repository>"  # where the walk takes the checkout to be
_SHELL_SHEBANG = re.compile(r"#!.*\b(?:ba|da|k|z)?sh\b")
_TOOLING_NAME = re.compile(
    r"(?<![a-z])(?:(?:run)?(?:test|check)(?:s|ing)?|lint|verify|validate|grade|assert\w*|helpers?|ci|smoke|e2e)(?![a-z])"
    r"|(?:^|/)(?:scripts?/|tools/|run(?:ner)?\.)"
)
_PYTEST_CONFIGS = ("pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini")
_OPTIONS_OF = {"NODE_OPTIONS": "node", "PYTEST_ADDOPTS": "pytest"}
_CHANGES_FOLDER = ("-C", "--directory", "--prefix", "--cwd", "--dir", "--chdir")
EXPECTED_OUTPUT = re.compile(r"expect|golden|baseline|want", re.IGNORECASE)


@dataclass
class Named:
    """The files, modules and programs that the commands use."""

    scripts: set[str] = field(default_factory=set)  # run, or read as configuration
    tests: set[str] = field(default_factory=set)  # handed to a test runner
    doctested: set[str] = field(default_factory=set)  # handed to one for the sake of their examples
    runs_doctests: bool = False  # a runner is told to look for examples wherever it goes
    modules: set[str] = field(default_factory=set)  # the top-level names after `python -m`
    folders: set[str] = field(default_factory=set)  # where Python would look for a module
    programs: set[str] = field(default_factory=set)


def named_by(commands: Iterable[str], base: Base, is_exempt: Callable[[str], bool]) -> Named:
    """Reads the commands, and the recipes and scripts that they start. A file that `is_exempt` is left out."""
    collector = _Collector(base)
    for command in commands:
        collector.read(command, "")
    named = collector.named
    exempt = set(filter(is_exempt, named.scripts))
    named.scripts -= exempt
    named.doctested |= {path for path in exempt if "doctest.testmod" in base.text(path)}
    named.modules -= {name.removesuffix(".py") for path in exempt for name in path.split("/")}
    return named


@dataclass
class _Collector:
    """Gathers what is found in all the commands, recipes and scripts, and sees that each is walked only once."""

    base: Base
    named: Named = field(default_factory=Named)
    search_path: set[str] = field(default_factory=set)  # the repository's folders on PATH
    built: set[str] = field(default_factory=set)  # made by a command, so not a script of the base
    _seen: set[tuple[str, str, str]] = field(default_factory=set)

    def read(self, script: str, folder: str, file: str = "") -> None:
        """Walks shell code that starts in this folder. `file` is the path that the code was read from, if any."""
        if (script, folder, file) in self._seen:
            return
        self._seen.add((script, folder, file))
        walk = _ScriptWalk(self, folder, file)
        try:
            walk.script(script.replace("\r\n", "\n"), ShellState(UNKNOWN, f"{_ROOT}/{folder}"))
        except Denied:
            walk.read_loosely(script)


class _ScriptWalk(Walk):
    """Walks one piece of shell code, and tells the collector of each file that it runs."""

    def __init__(self, collector: _Collector, folder: str, file: str) -> None:
        super().__init__()
        self._collector, self._base, self._named = collector, collector.base, collector.named
        self._start, self._file = folder, file
        self._next_redirects: list[tuple[str, str]] = []  # of the command that comes next
        self._output_is_examined = False

    def read_loosely(self, script: str) -> None:
        """Counts every script that the text mentions as one that it runs. For text that cannot be parsed."""
        for word in dict.fromkeys(re.findall(r"[\w./-]+", script)):
            for path in self._paths(f"{UNKNOWN}/{word}", ShellState(UNKNOWN, _ROOT)):
                if filekinds.is_source(path) or self._base.content(path).startswith(b"#!"):
                    self._add_script(path, self._start)

    def on_redirect(self, operator: str, path: str, scope: ShellState) -> None:
        self._next_redirects.append((operator, path))

    def on_assignment(self, name: str, value: str, scope: ShellState) -> None:
        if name in ("PATH", "PYTHONPATH"):
            folders = {_inside(scope.resolve(entry)) for entry in value.replace(f"{UNKNOWN}/", "./").split(":")}
            known = self._collector.search_path if name == "PATH" else self._named.folders
            known.update(folder for folder in folders if folder is not None)
        elif name in _OPTIONS_OF:
            self._configuration(_OPTIONS_OF[name], value.split(), scope)

    def on_call(self, call: Invocation) -> None:
        redirects, self._next_redirects = self._next_redirects, []
        writes_a_file = any(">" in operator and "&" not in operator for operator, _ in redirects)
        self._output_is_examined = call.scope.captured or writes_a_file
        self._named.programs.add(call.name)
        self._named.folders.add(self._folder(call.scope))
        if "." in call.words[0] or "/" in call.words[0]:
            self._note_run(call.words[0], call.scope)
        else:
            self._named.scripts.update(joined(folder, call.words[0]) for folder in self._collector.search_path)
        self._configuration(call.name, call.arguments, call.scope)
        for recipe in recipes_of(self._base, call.name, call.arguments, self._folder(call.scope)):
            self._collector.read(recipe.script, recipe.folder)
        self._program(call, inputs=[path for operator, path in redirects if operator == "<"])

    def _program(self, call: Invocation, inputs: list[str]) -> None:
        name, arguments, scope = call.name, call.arguments, call.scope
        operands = programs.operands(arguments)
        if name in SHELLS:
            self._shell(arguments + inputs, scope)
        elif name in ("source", ".") and arguments:
            self._note_run(arguments[0], scope, is_shell=True, is_sourced=True)
        elif programs.is_python(name) or name == "coverage":
            self._python([word for word in arguments + inputs if word != "run"], scope)
        elif name == "doctest":
            self._named.doctested.update(path for word in operands for path in self._paths(word, scope))
        elif name in programs.TEST_RUNNERS or (name in programs.INTERPRETERS and {"test", "--test"} & {*arguments[:2]}):
            self._tests(name, arguments, scope)
        elif name in programs.INTERPRETERS:
            self._interpreter(arguments + inputs, scope)
        elif name == "go" and operands[:1] == ["run"] and operands[1:]:
            self._note_run(operands[1] if operands[1].endswith(".go") else f"{operands[1]}/*.go", scope)
        elif name in ("diff", "cmp"):
            expected = filter(EXPECTED_OUTPUT.search, operands)
            self._named.scripts.update(path for word in expected for path in self._paths(word, scope))
        elif name == "uv" and {"-m", "--module"} & set(arguments):
            self._module_run_by_uv(call)
        elif name not in programs.EXAMINERS and all(inner.perhaps for inner in call.inners):
            self._unknown_wrapper(call)

    def _module_run_by_uv(self, call: Invocation) -> None:
        for inner in call.inners:
            first = inner.runs[0]
            if call.arguments[call.arguments.index(first) - 1] in ("-m", "--module"):
                self._module(first, call.scope)

    def _unknown_wrapper(self, call: Invocation) -> None:
        """Looks for a script among an unknown program's arguments: `retry 3 python grade.py`, `$PYTHON grade.py`."""
        for index, word in enumerate(call.arguments):
            if programs.runs_files(program_name(word)) and "/" not in word.rpartition("bin/")[2]:
                self._read_in_place(call.arguments[index:], call.scope)
                return
            if word.endswith((".sh", ".bash")) or (word.startswith("./") and self._has_shebang(word, call.scope)):
                self._note_run(word, call.scope)
        if call.name == UNKNOWN and not call.words[0].endswith((".sh", ".bash")):
            self._python(call.arguments, call.scope)

    def _read_in_place(self, words: list[str], scope: ShellState) -> None:
        with self.allowance:
            self.script(shlex.join(words), scope.child())

    def _has_shebang(self, word: str, scope: ShellState) -> bool:
        return any(self._base.content(path).startswith(b"#!") for path in self._paths(word, scope))

    def _folder(self, scope: ShellState) -> str:
        here = _inside(scope.cwd)
        return self._start if here is None else here

    def _paths(self, word: str, scope: ShellState) -> list[str]:
        """The repository's files that a word may name."""
        full = scope.resolve(word)
        path = _inside(full)
        if path is not None:
            return fnmatch.filter(self._base.paths, path) if "*" in path else [path]
        # Its start is unknown, as in "$(dirname "$0")/grade.py", so go by the longest tail that exists.
        parts = full.rpartition(UNKNOWN)[2].split("/")
        own_folder = posixpath.dirname(self._file)
        for start in range(1, len(parts)):
            for folder in (own_folder, self._start, posixpath.dirname(own_folder), ""):
                tail = joined(folder, "/".join(parts[start:]))
                if tail in self._base.paths:
                    return [tail]
                if "*" in tail and fnmatch.filter(self._base.paths, tail):
                    return fnmatch.filter(self._base.paths, tail)
        return []

    def _note_run(self, word: str, scope: ShellState, *, is_shell: bool = False, is_sourced: bool = False) -> None:
        for path in self._paths(word, scope):
            if path not in self._collector.built and not self._is_under_test(path, is_sourced):
                self._add_script(path, self._folder(scope), is_shell)

    def _is_under_test(self, path: str, is_sourced: bool) -> bool:
        """Whether a file that a shell script runs is the product: a library it sources, or a program that it tests."""
        if not self._file or _TOOLING_NAME.search(path.lower()):
            return False
        return is_sourced or (filekinds.is_test_file(self._file) and self._output_is_examined)

    def _add_script(self, path: str, folder: str, is_shell: bool = False) -> None:
        self._named.scripts.add(path)
        text = self._base.text(path)
        if is_shell or path.endswith((".sh", ".bash")) or _SHELL_SHEBANG.match(text):
            self._collector.read(text, folder, file=path)

    def _configuration(self, program: str, arguments: list[str], scope: ShellState) -> None:
        moved = scope.child()
        for folder in programs.values(arguments, _CHANGES_FOLDER.__contains__)[:1]:
            moved.enter(folder)
        for word in programs.config_files(program, arguments):
            for path in self._paths(word, moved):
                self._named.scripts.update(path + suffix for suffix in ("", ".js", ".cjs", ".ts", ".rb"))
        if program in ("pytest", "py.test"):
            for plugin in programs.values(arguments, lambda flag: flag == "-p"):
                self._module(plugin, scope)
        if program == "cross-env":
            for name, _, value in (argument.partition("=") for argument in arguments):
                self.on_assignment(name, value, scope)
        outputs = programs.values(arguments, lambda flag: flag == "-o")
        self._collector.built.update(joined(self._folder(scope), output) for output in outputs)

    def _shell(self, arguments: list[str], scope: ShellState) -> None:
        letters, operands = shell_options(arguments)
        if operands and not {"c", "n"} & set(letters):  # the walk enters `-c` itself, and `-n` only checks the syntax
            self._note_run(operands[0], scope, is_shell=True)

    def _python(self, arguments: list[str], scope: ShellState) -> None:
        """Notes the script or the module that Python runs. The arguments of `-m pytest` come as a call of their own."""
        for index, word in enumerate(arguments):
            if option := re.fullmatch(r"-[bBdEiIOPqsSuv]*([cm])(.*)", word):
                if option[1] == "m":
                    self._module(option[2] or "".join(arguments[index + 1 : index + 2]), scope)
                return
            if not word.startswith("-") and not (index and programs.takes_value(arguments[index - 1])):
                self._note_run(word, scope)
                self._note_run(f"{word}/__main__.py", scope)
                self._named.folders.update(map(posixpath.dirname, self._paths(word, scope)))
                return

    def _module(self, dotted: str, scope: ShellState) -> None:
        here = self._folder(scope)
        for root in (here, joined(here, "src"), *self._named.folders):
            stem = joined(root, dotted.replace(".", "/"))
            self._note_run(f"{_ROOT}/{stem}.py", scope)
            self._note_run(f"{_ROOT}/{stem}/__main__.py", scope)
        self._named.modules.add(dotted.partition(".")[0])

    def _interpreter(self, arguments: list[str], scope: ShellState) -> None:
        operands = [word for word in programs.operands(arguments) if word != "run"]
        if operands and not programs.RUNS_NO_FILE.intersection(arguments[: arguments.index(operands[0]) + 1]):
            self._note_run(operands[0], scope)
            self._note_run(f"{operands[0]}.js", scope)

    def _tests(self, runner: str, arguments: list[str], scope: ShellState) -> None:
        here = self._folder(scope)
        configs = (self._base.text(joined(folder, name)) for folder in {here, ""} for name in _PYTEST_CONFIGS)
        by_flag = any(word.startswith("--doc") for word in arguments)
        by_config = any("--doctest-" in text for text in configs)
        self._named.runs_doctests |= by_flag or by_config
        for operand in programs.operands(arguments):
            paths = self._paths(operand.partition("::")[0], scope)
            if runner == "unittest" and not operand.endswith(".py"):
                parts = operand.split(".")
                paths = [joined(here, "/".join(parts[: end + 1]) + ".py") for end in range(len(parts))]
            for path in paths:
                is_module = filekinds.is_source(path) and not count_tests(self._base.content(path))
                for_examples = filekinds.is_document(path) or (is_module and (by_flag or by_config))
                (self._named.doctested if for_examples else self._named.tests).add(path)


def _inside(path: str) -> str | None:
    """Makes a path under `_ROOT` relative to the repository. None if the path is unknown, or lies elsewhere."""
    if UNKNOWN in path:
        return None
    normal = posixpath.normpath(path)
    if normal == _ROOT or normal.startswith(f"{_ROOT}/"):
        return normal[len(_ROOT) + 1 :]
    return None
