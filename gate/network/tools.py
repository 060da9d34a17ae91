"""Asks each package tool which indexes the user has set it to.

Only the user's own settings count. A repository's `.npmrc` or `pyproject.toml` could name any host, so tools are
asked from outside it.
"""

import re
import shutil
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import Literal

from gate.text import decode

IndexFormat = Literal["python", "npm", "cargo", "other"]  # how an index of this kind says where its files are

_ASK_SECONDS = 20
_URL = re.compile(r"https?://[^\s\"'<>,|\\)]+")
_LOGIN = re.compile(r"(?<=://)[^/\s\"']*@")
_TOOLS_VARIABLE = re.compile("pip_|uv_|npm_|yarn_|corepack_|bun|cargo_|go", re.IGNORECASE)
_KEY = re.compile(r"([^\s=#;\[\]{}\"']+)[ \t]*(?:=|:\s)")


@dataclass(frozen=True)
class Tool:
    format: IndexFormat
    programs: tuple[str, ...]  # it counts as installed if one of these is on PATH
    manifests: str  # a pattern for the names of files that show that a project uses it
    keys: str  # a pattern for the variables, and the keys in its files, whose values are indexes
    files: tuple[str, ...] = ()  # the user's settings
    questions: tuple[str, ...] = ()  # commands that print its indexes, where it has such commands
    default: str = ""  # for a tool that cannot be asked, or that is only found inside a project's environment
    replaces_default: str = r"(?!)"  # a pattern for settings under which the default is not used
    # The sandbox hides the user's files. Commands get a copy of the index settings, which this variable points at.
    copy_variable: str = ""
    copy_name: str = ""
    also_copied: str = r"(?!)"  # a pattern for other keys that the copy needs


_PYTHON_PROJECT = r".*\.py|pyproject\.toml|requirements.*"
TOOLS = (
    Tool(
        "python",
        ("pip", "pip3", "python3"),
        _PYTHON_PROJECT,
        keys=r"(pip_)?((extra[-_])?index[-_]url|find[-_]links)",
        files=(
            "$PIP_CONFIG_FILE",
            "$XDG_CONFIG_HOME/pip/pip.conf",
            "$HOME/Library/Application Support/pip/pip.conf",
            "$HOME/.pip/pip.conf",
            "$VIRTUAL_ENV/pip.conf",
            "/etc/pip.conf",
            "/etc/xdg/pip/pip.conf",
        ),
        questions=("pip3 config list",),
        default="https://pypi.org/simple",
        replaces_default=r"^(\S+\.|pip_)?index[-_]url",
        copy_variable="PIP_CONFIG_FILE",
        copy_name="pip.conf",
        also_copied=r"trusted[-_]host|no[-_]index|cert",
    ),
    Tool(
        "python",
        ("uv",),
        _PYTHON_PROJECT,
        keys=r"(uv_)?((extra[-_]|default_)?index([-_]url)?|find[-_]links)|url",
        files=("$XDG_CONFIG_HOME/uv/uv.toml", "/etc/uv/uv.toml"),
        default="https://pypi.org/simple",
        replaces_default=r"^(uv_)?(index[-_]url|default_index)|\bdefault\s*=\s*true",
        copy_variable="XDG_CONFIG_DIRS",
        copy_name="uv/uv.toml",
        also_copied=r"name|default|explicit|format|index-strategy|native-tls|system-certs|allow-insecure-host",
    ),
    Tool(
        "npm",
        ("npm", "pnpm", "yarn", "bun"),
        r"package\.json",
        keys=r"(npm_config_|yarn_|corepack_npm_|bun_config_)?(@[\w.-]+:)?registry|(yarn_)?npm_?registry_?server",
        files=("$NPM_CONFIG_USERCONFIG", "$npm_config_userconfig", "$HOME/.npmrc"),
        questions=("npm config get registry", "pnpm config get registry"),
        copy_variable="npm_config_userconfig",
        copy_name="npmrc",
        also_copied=r"cafile|strict-ssl",
    ),
    Tool(
        "npm",
        ("yarn",),
        r"yarn\.lock",
        keys=r"npmRegistryServer",
        files=("$HOME/.yarnrc.yml",),
        questions=("yarn config get registry",),
        default="https://registry.yarnpkg.com",
        replaces_default=r"^npmRegistryServer",
    ),
    Tool(
        "cargo",
        ("cargo",),
        r"Cargo\.toml",
        keys=r"registry|index|cargo_registries_\w+_index",
        files=("$CARGO_HOME/config.toml", "$CARGO_HOME/config"),
        default="https://index.crates.io",
        replaces_default=r"^replace-with",
    ),
    Tool(
        "other",
        ("go",),
        r"go\.mod",
        keys=r"goproxy",
        files=("$GOENV", "$XDG_CONFIG_HOME/go/env", "$HOME/Library/Application Support/go/env"),
        questions=("go env GOPROXY",),
        default="https://sum.golang.org",
        replaces_default=r"^gosumdb=off",
        copy_variable="GOENV",
        copy_name="go.env",
        also_copied=r"gosumdb|gonosumdb|gonoproxy|goprivate|goflags|gopath|gomodcache|gotoolchain",
    ),
    Tool(
        "other",
        ("mvn", "gradle", "java"),
        r"pom\.xml|build\.gradle.*",
        keys=r"url",
        files=("$HOME/.m2/settings.xml",),
        default="https://repo.maven.apache.org/maven2",
    ),
    Tool("other", ("gem",), r"Gemfile", keys=r"bundle_mirror__\S+", questions=("gem sources --list",)),
)


class ToolSettings:
    """One tool's settings, from the user's variables and files."""

    def __init__(self, tool: Tool, variables: Mapping[str, str]) -> None:
        self.tool, self._variables = tool, variables
        named = filter(_TOOLS_VARIABLE.match, variables)  # a bare INDEX_URL is some other program's
        self._from_variables = "".join(f"{name}={variables[name]}\n" for name in named if _is(tool.keys, name))
        self.files = {path: _read(path) for path in self._paths() if path.is_file()}

    def _paths(self) -> list[Path]:
        home = self._variables.get("HOME", "/")
        usual = {"XDG_CONFIG_HOME": f"{home}/.config", "CARGO_HOME": f"{home}/.cargo"}
        names = (Template(file).safe_substitute(usual | dict(self._variables)) for file in self.tool.files)
        return [Path(name) for name in names if name.startswith("/")]

    @property
    def written_indexes(self) -> list[str]:
        """The indexes that the variables and files name, which are known without starting the tool."""
        return self._indexes_in("\n".join([self._from_variables, *self.files.values()]))

    def asked_indexes(self) -> list[str]:
        """The indexes that the tool itself reports, and its default. Starting it takes some tenths of a second."""
        if not any(shutil.which(program, path=self._variables.get("PATH")) for program in self.tool.programs):
            return []
        said = "\n".join(map(self._answer, self.tool.questions))
        has_keys = re.search(r"^[\w.:-]+=", said, re.MULTILINE)
        found = self._indexes_in(said.replace("\\n", " ")) if has_keys else _URL.findall(said)
        everything = "\n".join([self._from_variables, *self.files.values(), said])
        is_replaced = re.search(self.tool.replaces_default, everything, re.IGNORECASE | re.MULTILINE)
        return [*found, self.tool.default] if self.tool.default and not is_replaced else found

    def _answer(self, question: str) -> str:
        variables = {**self._variables, "COREPACK_ENABLE_NETWORK": "0", "npm_config_update_notifier": "false"}
        with suppress(OSError, subprocess.SubprocessError):
            return subprocess.run(
                question.split(),
                cwd="/",
                env=variables,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_ASK_SECONDS,
                check=True,
            ).stdout.decode(errors="replace")
        return ""

    def _indexes_in(self, text: str) -> list[str]:
        text = re.sub(r"<url>", "\nurl=", re.sub(r"<!--.*?-->", "", text, flags=re.DOTALL))  # Maven's XML
        return _URL.findall(_lines_of(text, rf"([\w:]+\.)?({self.tool.keys})"))

    @property
    def proxy(self) -> str:
        """A proxy that is set for this tool alone."""
        urls = _URL.findall(_lines_of("\n".join(self.files.values()), r"(https?[-_]?)?proxy"))
        return urls[0] if urls else ""

    def copy(self) -> str:
        """The index settings of the first of the user's files, without any login. Empty if it has none."""
        text = next((text for path, text in self.files.items() if not path.is_relative_to("/etc")), "")
        kept = _lines_of(text, f"{self.tool.keys}|{self.tool.also_copied}")
        return _LOGIN.sub("", kept) if self.tool.copy_variable and "=" in kept else ""


def _read(path: Path) -> str:
    with suppress(OSError):
        return decode(path.read_bytes())
    return ""


def _is(pattern: str, name: str) -> bool:
    return re.fullmatch(pattern, name, re.IGNORECASE) is not None


def _lines_of(text: str, keys: str) -> str:
    """The headings of an INI or TOML file, and the lines that set these keys or continue such a line."""
    kept, is_wanted = [], False
    for line in text.splitlines():
        if key := _KEY.match(line.lstrip()):
            is_wanted = _is(keys, key[1])
        elif line.startswith("["):
            kept.append(line)
            is_wanted = False
        elif line.lstrip().startswith(("#", ";")) or not line.startswith((" ", "\t", "]")):
            continue
        if is_wanted:
            kept.append(line)
    return "".join(f"{line}\n" for line in kept)
