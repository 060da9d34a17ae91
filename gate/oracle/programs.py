"""The programs that checks run: which run a file, which only examine one, and their options."""

import re
from collections.abc import Callable
from itertools import pairwise

from gate.guard.shell.wrappers import PYTHON, SHELLS
from gate.oracle.recipes import is_task_runner

INTERPRETERS = frozenset(
    {"node", "nodejs", "tsx", "ts-node", "vite-node", "zx", "deno", "bun", "ruby", "perl", "php", "lua", "rscript"}
    | {"julia", "pwsh", "elixir", "java", "groovy", "scala", "kotlin", "swift", "tclsh", "expect", "runghc", "racket"}
)
TEST_RUNNERS = frozenset(
    {"pytest", "py.test", "unittest", "nose2", "mocha", "ava", "tap", "tape", "jasmine", "rspec", "bats", "prove"}
    | {"phpunit"}
)
# These look at a file and do not run it, even where it is a script.
EXAMINERS = frozenset(
    {"shellcheck", "shfmt", "checkbashisms", "bashate", "ruff", "mypy", "flake8", "pylint", "black", "isort", "pyright"}
    | {"eslint", "prettier", "py_compile", "compileall", "grep", "egrep", "fgrep", "rg", "awk", "gawk", "sed", "head"}
    | {"tail", "wc", "md5sum", "sha1sum", "sha256sum", "sha512sum", "test", "[", "[[", "ls", "find", "stat", "file"}
    | {"chmod", "cp", "mv", "rm", "ln", "install", "git", "echo", "printf", "which", "type", "command", "pip", "cd"}
)
# With these, an interpreter checks a file's syntax, or runs the text that follows and no file.
RUNS_NO_FILE = frozenset({"-c", "--check", "-l", "-e", "--eval", "-p", "--print", "check", "lint", "fmt", "build"})

_TAKES_VALUE = re.compile(
    r"-[WXrIo]|-(?:tags|cp|classpath)|--(?:with[\w-]*|python|group|extra|package|from|env-file|name|signal|require"
    r"|import|loader|source|omit|include|rcfile|cov|ignore|deselect|reporter|workspace|filter|prefix|cwd|dir"
    r"|directory|project|config)"
)
_CONFIG_FLAG = re.compile(
    r"--(?:config(?:-file)?|rcfile|cov-config|ignore-path|require|import|(?:experimental-)?loader|preload|settings"
    r"|setupFiles\w*|globalSetup|(?:test-)?reporter|env-file|makefile|justfile|project|tsconfig)"
)
# A short flag means something else to each program.
_SHORT_CONFIG_FLAGS = {
    "-c": {"pytest", "py.test", "jest", "vitest", "eslint", "tox", "playwright", "phpunit", "rubocop", "golangci-lint"}
    | {"bandit", "yamllint"},
    "-f": {"make", "gmake", "just", "nox", "awk", "gawk", "sed", "jq", "grep", "psql", "docker", "docker-compose"},
    "-r": {"node", "mocha", "tsx", "ts-node", "ruby", "rspec"},
    "-p": {"tsc", "pyright"},
}


def is_python(program: str) -> bool:
    return bool(PYTHON.fullmatch(program))


def runs_files(program: str) -> bool:
    """Whether the oracle can tell from this program's arguments which files it runs."""
    known = program in INTERPRETERS or program in TEST_RUNNERS or program in SHELLS or program == "go"
    return known or is_python(program) or is_task_runner(program)


def takes_value(flag: str) -> bool:
    return bool(_TAKES_VALUE.fullmatch(flag))


def operands(arguments: list[str]) -> list[str]:
    return [word for before, word in pairwise(["", *arguments]) if not word.startswith("-") and not takes_value(before)]


def values(arguments: list[str], is_wanted: Callable[[str], bool]) -> list[str]:
    """The values of the wanted flags, given as `--flag value` or `--flag=value`."""
    found = []
    for word, following in pairwise([*arguments, ""]):
        flag, equals, value = word.partition("=")
        if flag.startswith("-") and is_wanted(flag):
            found.append(value if equals else following)
    return found


def config_files(program: str, arguments: list[str]) -> list[str]:
    """The files that these arguments name as the program's configuration, or as code to load first."""

    def names_config(flag: str) -> bool:
        return program in _SHORT_CONFIG_FLAGS.get(flag, ()) or bool(_CONFIG_FLAG.fullmatch(flag))

    return values(arguments, names_config)
