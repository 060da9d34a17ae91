"""The files that a check's command runs or is configured by. What it merely examines is the work, not the oracle."""

import fnmatch
import posixpath
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field

from gate.filekinds import is_source, name_of
from gate.oracle.markers import count_tests
from gate.oracle.recipes import make_recipes, package_scripts
from gate.oracle.shell import joined, simple_commands

_ASSIGNMENT = re.compile(r"(\w+)=(.*)", re.DOTALL)
_SHELL = re.compile(r"(?:ba|da|z|k|a)?sh|source|\.")
_PYTHON = re.compile(r"(?:python|pypy)[\d.]*|py|coverage|\$\{?PY\w*(?::-\w+)?\}?")
_INTERPRETER = re.compile(
    r"node|nodejs|tsx|ts-node|vite-node|zx|deno|bun|ruby|perl|php|lua|Rscript|julia|pwsh|elixir"
    r"|java|groovy|scala|kotlin|swift|tclsh|expect|fish|runghc|racket"
)
_EXAMINES = re.compile(
    r"shellcheck|shfmt|checkbashisms|bashate|ruff|mypy|flake8|pylint|[ef]?grep|rg|g?awk|sed|head|tail|wc|sha\w+sum"
    r"|test|\[+|ls|find|stat|file|chmod|cp|install|git|echo|printf"
)
_TEST_RUNNER = re.compile(r"pytest|py\.test|unittest|nose2|mocha|ava|tap|tape|jasmine|rspec|bats|prove|phpunit")
_PACKAGE_MANAGER = re.compile(r"npm|pnpm|yarn|bun|run-s|run-p|npm-run-all")
_WRAPPER = re.compile(
    r"env|export|exec|command|time|timeout|nice|nohup|sudo|xargs|stdbuf|xvfb-run|cross-env|dotenv|npx|bunx|uvx|c8|nyc"
    r"|uv|poetry|pipenv|pdm|hatch|rye|pixi|pipx|conda|mamba|micromamba|bundle|mise"
)
_WRAPPER_WORD = re.compile(r"-.*|run|exec|tool|\d[\d.]*[smhd]?")
_TAKES_VALUE = re.compile(
    r"-[WXrIo]|-(?:tags|cp|classpath)|--(?:with[\w-]*|python|group|extra|package|from|env-file|name|signal|require|import|loader|source|omit"
    r"|include|rcfile|cov|ignore|deselect|reporter|workspace|filter|prefix|cwd|dir|directory|project|config)"
)
_WRAPPER_TAKES_VALUE = ("-u", "-n", "-s", "-k", "-p", "-C", "-e")
_CONFIG_FLAG = re.compile(
    r"--(?:config(?:-file)?|rcfile|cov-config|ignore-path|require|import|(?:experimental-)?loader|preload|settings"
    r"|setupFiles\w*|globalSetup|(?:test-)?reporter|env-file|makefile|justfile|project|tsconfig)"
)
_SHORT_CONFIG_FLAGS = {
    "-c": re.compile(
        r"pytest|py\.test|jest|vitest|eslint|tox|playwright|phpunit|rubocop|golangci-lint|bandit|yamllint"
    ),
    "-f": re.compile(r"g?make|just|nox|g?awk|sed|jq|grep|psql|docker(?:-compose)?"),
    "-r": re.compile(r"node|mocha|tsx|ts-node|ruby|rspec"),
    "-p": re.compile(r"tsc|pyright"),
}
_CHANGES_FOLDER = ("-C", "--directory", "--prefix", "--cwd", "--dir", "--chdir")
_CHECK_LIKE = re.compile(
    r"(?<![a-z])(?:(?:run)?(?:tests?|checks?)|lint|verify|validate|ci|smoke|e2e)(?![a-z])"
    r"|(?:^|/)(?:scripts?/|tools/|run(?:ner)?\.)"
)
_PYTEST_CONFIGS = ("pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini")
_EXPECTED = re.compile(r"expect|golden|baseline|want", re.IGNORECASE)


@dataclass
class Named:
    scripts: set[str] = field(default_factory=set)  # run, or read as configuration
    tests: set[str] = field(default_factory=set)  # handed to a test runner
    modules: set[str] = field(default_factory=set)  # the top-level names after `python -m`
    folders: set[str] = field(default_factory=set)  # where Python would look for a module
    programs: set[str] = field(default_factory=set)


def named_by(commands: Iterable[str], base_paths: Collection[str], read_base: Callable[[str], bytes | None]) -> Named:
    reader = _Reader(base_paths, read_base)
    for command in commands:
        reader.read(command, "")
    return reader.named


def _values(words: list[str], wanted: Callable[[str], object]) -> list[str]:
    """The values of the wanted flags, given as `--flag value` or `--flag=value`."""
    values = []
    for word, following in zip(words, [*words[1:], ""], strict=False):
        flag, equals, value = word.partition("=")
        if flag.startswith("-") and wanted(flag):
            values.append(value if equals else following)
    return values


def _operands(words: list[str]) -> list[str]:
    pairs = zip(["", *words], words, strict=False)
    return [word for before, word in pairs if not word.startswith("-") and not _TAKES_VALUE.fullmatch(before)]


class _Reader:
    def __init__(self, base_paths: Collection[str], read_base: Callable[[str], bytes | None]) -> None:
        self.named = Named()
        self._base_paths = base_paths
        self._read_base = read_base
        self._seen: set[tuple[str, str, bool]] = set()
        self._search_path: set[str] = set()
        self._built: set[str] = set()
        self._indirect = False

    def read(self, script: str, folder: str) -> None:
        if (script, folder, self._indirect) not in self._seen:
            self._seen.add((script, folder, self._indirect))
            for words, here in simple_commands(script, folder):
                self._command(words, here)

    def _follow(self, scripts: Iterable[str], folder: str) -> None:
        """Reads commands that the user did not write in the check itself."""
        before, self._indirect = self._indirect, True
        for script in scripts:
            self.read(script, folder)
        self._indirect = before

    def _bytes(self, path: str) -> bytes:
        return (self._read_base(path) or b"") if path in self._base_paths else b""

    def _text(self, path: str) -> str:
        return self._bytes(path).decode("utf-8-sig", "replace")

    def _paths(self, word: str, folder: str) -> list[str]:
        if word.startswith("/") or "$" in word:  # the start is unknown, so go by the longest tail that exists
            parts = word.split("/")
            tails = (joined(base, "/".join(parts[start:])) for start in range(1, len(parts)) for base in (folder, ""))
            return [tail for tail in tails if tail in self._base_paths][:1]
        path = joined(folder, word)
        return fnmatch.filter(self._base_paths, path) if "*" in word else [path]

    def _run(self, word: str, folder: str, shell: bool = False) -> None:
        for path in self._paths(word, folder):
            # A recipe also runs the program under test, so there only what looks like tooling counts.
            if path in self._built or (self._indirect and not _CHECK_LIKE.search(path.lower())):
                continue
            self.named.scripts.add(path)
            text = self._text(path)
            if shell or path.endswith(".sh") or re.match(r"#!.*\b(?:ba|da|z)?sh\b", text):
                self._follow([text], folder)
                self._follow([text], posixpath.dirname(path))  # many begin by moving to their own folder

    def _command(self, words: list[str], folder: str) -> None:
        while words and (assignment := _ASSIGNMENT.fullmatch(words[0])):
            self._assign(assignment[1], assignment[2], folder)
            words = words[1:]
        if not words:
            return
        program, arguments = name_of(words[0]), words[1:]
        self.named.programs.add(program)
        self.named.folders.add(folder)
        if "." in words[0] or "/" in words[0]:
            self._run(words[0], folder)
        else:
            self.named.scripts.update(joined(entry, program) for entry in self._search_path)
        if _WRAPPER.fullmatch(program):
            self._wrapper(arguments, folder)
        else:
            self._configuration(program, arguments, folder)
            self._program(program, arguments, folder)

    def _assign(self, variable: str, value: str, folder: str) -> None:
        entries = (re.sub(r"^\$(?:PWD|\{PWD\}|\(pwd\))", ".", entry) for entry in value.split(":"))
        local = {joined(folder, entry) for entry in entries if not entry.startswith(("/", "$"))}
        if variable == "PATH":
            self._search_path |= local
        elif variable == "PYTHONPATH":
            self.named.folders |= local
        elif variable in ("NODE_OPTIONS", "PYTEST_ADDOPTS"):
            self._configuration("node" if variable == "NODE_OPTIONS" else "pytest", value.split(), folder)

    def _wrapper(self, words: list[str], folder: str) -> None:
        index = 0
        while index < len(words) and _WRAPPER_WORD.fullmatch(words[index]):
            if words[index] in ("-m", "--module"):
                self._python(["-m", *words[index + 1 :]], folder)
                return
            index += 2 if _TAKES_VALUE.fullmatch(words[index]) or words[index] in _WRAPPER_TAKES_VALUE else 1
        self._configuration("", words[:index], folder)
        self._command(words[index:], self._moved(words[:index], folder))

    def _moved(self, words: list[str], folder: str) -> str:
        return joined(folder, next(iter(_values(words, _CHANGES_FOLDER.__contains__)), ""))

    def _configuration(self, program: str, words: list[str], folder: str) -> None:
        def configures(flag: str) -> object:
            short = _SHORT_CONFIG_FLAGS.get(flag)
            return short.fullmatch(program) if short else _CONFIG_FLAG.fullmatch(flag)

        for value in _values(words, configures):
            for path in self._paths(value, self._moved(words, folder)):
                self.named.scripts.update(path + ending for ending in ("", ".js", ".cjs", ".ts", ".rb"))
        if program in ("pytest", "py.test"):
            for plugin in _values(words, "-p".__eq__):
                self._module(plugin, folder)
        self._built.update(joined(folder, output) for output in _values(words, "-o".__eq__))

    def _program(self, program: str, words: list[str], folder: str) -> None:
        operands = _operands(words)
        if _PACKAGE_MANAGER.fullmatch(program):
            self._package_manager(program, words, self._moved(words, folder))
        if _SHELL.fullmatch(program) or program == "eval":
            self._shell(program, words, folder)
        elif _PYTHON.fullmatch(program):
            self._python(words[1:] if words[:1] == ["run"] else words, folder)
        elif _TEST_RUNNER.fullmatch(program) or (_INTERPRETER.fullmatch(program) and {"test", "--test"} & {*words[:2]}):
            self._tests(program, words, folder)
        elif _INTERPRETER.fullmatch(program):
            self._interpreter(words, folder)
        elif program in ("make", "gmake", "just"):
            here = self._moved(words, folder)
            files = _values(words, "-f".__eq__) or ["GNUmakefile", "Makefile", "makefile", "justfile", "Justfile"]
            goals = [goal for goal in operands if "=" not in goal and not goal.isdigit()]
            goals = [goal for goal in goals if goal not in _values(words, ("-f", "-C").__contains__)]
            for file in files:
                self._follow(make_recipes(self._text(joined(here, file)), goals), here)
        elif program == "go" and operands[:1] == ["run"] and operands[1:]:
            self._run(operands[1] if operands[1].endswith(".go") else f"{operands[1]}/*.go", folder)
        elif program in ("diff", "cmp"):
            self.named.scripts.update(joined(folder, word) for word in operands if _EXPECTED.search(word))
        elif not _EXAMINES.fullmatch(program):  # it may be a wrapper, such as flock or valgrind
            for word in operands:
                if word.endswith((".sh", ".bash")) or (word.startswith("./") and self._has_shebang(word, folder)):
                    self._run(word, folder)

    def _has_shebang(self, word: str, folder: str) -> bool:
        return self._bytes(joined(folder, word)).startswith(b"#!")

    def _shell(self, program: str, words: list[str], folder: str) -> None:
        operands = [word for word in words if not word.startswith(("-", "+")) and word not in ("pipefail", "errexit")]
        flags = words[: words.index(operands[0])] if operands else []
        if program == "eval":
            self.read(" ".join(words), folder)
        elif any(re.fullmatch(r"-[a-z]*c[a-z]*", flag) for flag in flags):
            self.read(operands[0], folder)
        elif operands and "-n" not in flags:  # -n only checks the syntax
            self._run(operands[0], folder, shell=True)

    def _python(self, words: list[str], folder: str) -> None:
        for index, word in enumerate(words):
            if module := re.fullmatch(r"-[bBdEiIOqsSuv]*m(.*)", word):
                rest = [*filter(None, [module[1]]), *words[index + 1 :]]
                if rest:
                    self._module(rest[0], folder)
                    self._command([rest[0].partition(".")[0], *rest[1:]], folder)
                return
            if re.fullmatch(r"-[bBdEiIOqsSuv]*c.*|-", word):
                return
            if not word.startswith("-") and not (index and _TAKES_VALUE.fullmatch(words[index - 1])):
                self._run(word, folder)
                self._run(f"{word}/__main__.py", folder)
                self.named.folders.update(map(posixpath.dirname, self._paths(word, folder)))
                return

    def _module(self, dotted: str, folder: str) -> None:
        stems = [
            joined(root, dotted.replace(".", "/")) for root in (folder, joined(folder, "src"), *self.named.folders)
        ]
        for stem in stems:
            self._run(f"{stem}.py", "")
            self._run(f"{stem}/__main__.py", "")
        if not self._indirect or not any(f"{stem}.py" in self._base_paths for stem in stems):
            self.named.modules.add(dotted.partition(".")[0])

    def _interpreter(self, words: list[str], folder: str) -> None:
        operands = [word for word in _operands(words) if word != "run"]
        flags = words[: words.index(operands[0])] if operands else words
        examines = {"-c", "--check", "-l", "-e", "--eval", "-p", "--print"}.intersection(flags)
        if operands and not examines and operands[0] not in ("check", "lint", "fmt", "build", "install"):
            self._run(operands[0], folder)
            self._run(f"{operands[0]}.js", folder)

    def _tests(self, program: str, words: list[str], folder: str) -> None:
        flagged = any(word.startswith("--doc") for word in words)
        configs = (self._text(joined(where, name)) for where in {folder, ""} for name in _PYTEST_CONFIGS)
        configured = any("--doctest-modules" in text for text in configs)

        def for_its_doctests(path: str) -> bool:
            return is_source(path) and (flagged or (configured and not count_tests(self._bytes(path))))

        for operand in _operands(words):
            paths = self._paths(operand.partition("::")[0], folder)
            if program == "unittest" and not operand.endswith(".py"):
                parts = operand.split(".")
                paths = [joined(folder, "/".join(parts[: end + 1]) + ".py") for end in range(len(parts))]
            self.named.tests.update(path for path in paths if not for_its_doctests(path))

    def _package_manager(self, program: str, words: list[str], folder: str) -> None:
        operands = [word for word in _operands(words) if word not in _values(words, "-C".__eq__)]
        names = ["test" if name == "t" else name for name in operands]
        self._follow(package_scripts(self._text(joined(folder, "package.json")), names), folder)
        if operands and operands[0] in ("exec", "dlx", "x"):
            self._wrapper(words[words.index(operands[0]) + 1 :], folder)
        elif operands and program in ("yarn", "pnpm"):  # these run any installed program by name
            self._command(words[words.index(operands[0]) :], folder)
