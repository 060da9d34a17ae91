"""The parts of a manifest that steer tests. A version, or a dependency from the registry, is not one of them."""

import configparser
import json
import re
import tomllib
from collections.abc import Callable, Collection, Iterator
from typing import Any

from gate.filekinds import name_of
from gate.text import decode

_Parts = dict[str, Any]

_SOURCES = "dependency sources"
_PACKAGE_KEYS = re.compile(
    r"scripts|bin|config|workspaces|wireit|nx|jest(?:-junit)?|vitest|mocha|ava|tap|jasmine|nyc|c8|babel|tsd"
    r"|eslintConfig|eslintIgnore|prettier|stylelint|xo|standard|ts-node|typeCoverage"
)
_JS_RUNNERS = re.compile(
    r"jest(?:-.*)?|vitest|vite|mocha|ava|tap|chai|expect|eslint|typescript|tsx|@(?:jest|vitest)/.*"
)
_JS_DEPENDENCY_KEY = re.compile(r"(?:\w*[dD]ependencies|overrides|resolutions|pnpm)\.|packageManager$")
_JS_SOURCE = re.compile(r"^(?!workspace:[*^~\d]|catalog:).*[:/]|^\.|\.(?:tgz|tar(?:\.gz)?)$")
_PYTHON_TOOLS = re.compile(
    r"supervisor|pytest.*|coverage|tox|nox|nose2?|unittest|doctest.*|hypothesis|behave|mypy|pydantic-mypy|django-stubs"
    r"|(?:based)?pyright|ty|pyrefly|pytype|ruff|flake8|flakeheaven|pylint|pylama|black|isort|yapf|autopep8|bandit"
    r"|py(?:code|doc)style|vulture|deptry|importlinter|codespell|interrogate|mutmut|poe|taskipy|pixi|diff_cover"
)
_PYPROJECT_PARTS = re.compile(
    r"project\.(?:scripts|gui-scripts|entry-points)|build-system\.backend-path"
    r"|tool\.(?:poetry\.(?:scripts|plugins|source)|(?:pdm|rye)\.(?:scripts|sources?)|flit\.(?:scripts|entrypoints)"
    r"|uv\.(?:sources|index|(?:extra-)?index-url|find-links|pip|workspace)"
    r"|setuptools\.(?:cmdclass|script-files|data-files|dynamic\.entry-points)"
    r"|hatch\.(?:envs\.[^.]+\.(?![\w-]*dependencies$)[^.]+|(?:build|metadata)\.(?:.+\.)?(?:hooks|force-include)))"
)
_PYTHON_SOURCE = re.compile(
    r"://|@\s*\S|^\s*(?:[./~]|file:|-[eif]|--(?:editable|\S*index|find-links))|\.(?:whl|zip|gz)\b"
)
_CARGO_PARTS = re.compile(
    r"test|patch|replace|(?:workspace\.)?lints|workspace\.(?:exclude|default-members)|package\.(?:autotests|build)"
    r"|lib\.(?:test|doctest|harness)|profile\.[^.]+\.(?:debug-assertions|overflow-checks|panic)|profile\.test"
)
_LOCATIONS = ("path", "git", "url", "file", "branch", "rev", "tag", "registry", "registry-index", "source", "package")
_INERT_SECTIONS = re.compile(
    r"metadata|options(?!\.entry_points).*|bump2?version.*|bdist_\w+|sdist|egg_info|versioneer"
)
_GRADLE_INERT = re.compile(
    r"(?:version|group|description)\s*=?\s*['\"][^'\"]*['\"]|dependencies\s*\{|\}"
    r"|(?:\w*(?:[iI]mplementation|[aA]pi|Only|Processor)|kapt|ksp)[\s(]+(?:platform\()?"
    r"(?:['\"][^'\"]+['\"]|libs\.[\w.]+)\)*"
)


class Unparsable(ValueError):
    pass


def steering_parts(path: str, content: bytes, programs: Collection[str]) -> dict[str, str]:
    """Each steering part in a canonical form, by name. `programs` are those that the checks run."""
    name = name_of(path)
    try:
        text = decode(content, errors="strict")
        parts = _pyproject(text, programs) if name == "pyproject.toml" else _READERS.get(name, _requirements)(text)
        return {key: json.dumps(value, sort_keys=True, default=str) for key, value in parts.items()}
    except (ValueError, RecursionError, configparser.Error) as error:
        raise Unparsable(str(error)) from error


def _walk(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Every value at any depth, tables included, by its dotted name."""
    for key, value in table.items():
        dotted = prefix + key.replace(".", "\\x2e")
        yield dotted, value
        if isinstance(value, dict):
            yield from _walk(value, f"{dotted}.")


def _unless_empty(name: str, value: Collection[Any]) -> _Parts:
    return {name: value} if value else {}


def _object(text: str) -> dict[str, Any]:
    document = json.loads(text)
    if not isinstance(document, dict):
        raise ValueError("not a JSON object")
    return document


def _package_json(text: str) -> _Parts:
    document = _object(text)
    parts = {key: value for key, value in document.items() if _PACKAGE_KEYS.fullmatch(key) and value != {}}
    if _JS_RUNNERS.fullmatch(str(document.get("name"))):  # a workspace of that name would stand in for the runner
        parts["name"] = document["name"]
    sources = {key: value for key, value in _walk(document) if _names_a_source(key, value)}
    return parts | _unless_empty(_SOURCES, sources)


def _names_a_source(key: str, value: object) -> bool:
    """Whether this entry of package.json takes a package or a program from somewhere other than the registry."""
    if not isinstance(value, str):
        return False
    return key == "directories.bin" or bool(_JS_DEPENDENCY_KEY.match(key) and _JS_SOURCE.search(value))


def _composer_json(text: str) -> _Parts:
    return {key: value for key, value in _object(text).items() if key in ("scripts", "repositories", "autoload-dev")}


def _locations(document: dict[str, Any]) -> dict[str, Any]:
    """The dependencies written as tables that say where to fetch them, less their versions."""
    found = {}
    for key, value in _walk(document):
        if re.search(r"dependencies\.[^.]+$", key):
            tables = [table for table in (value if isinstance(value, list) else [value]) if isinstance(table, dict)]
            if places := [(name, table[name]) for table in tables for name in _LOCATIONS if name in table]:
                found[key] = places
    return found


def _pyproject(text: str, programs: Collection[str]) -> _Parts:
    document = tomllib.loads(text)
    parts: _Parts = {}
    sources = _locations(document)
    for key, value in _walk(document):
        tool = key.removeprefix("tool.") if key.startswith("tool.") and key.count(".") == 1 else ""
        run_by_check = tool in programs and tool not in ("", "uv", "poetry", "pdm", "hatch", "rye", "flit")
        if _PYPROJECT_PARTS.fullmatch(key) or _PYTHON_TOOLS.fullmatch(tool) or run_by_check:
            parts[key] = value
        elif isinstance(value, list) and re.search(r"dependenc|requires$", key):
            sources |= _unless_empty(key, _off_registry([item for item in value if isinstance(item, str)]))
    return parts | _unless_empty(_SOURCES, sources)


def _off_registry(requirements: list[str]) -> list[str]:
    lines = (re.split(r"(?:^|\s)#", line)[0].strip() for line in requirements)
    return sorted(line for line in lines if _PYTHON_SOURCE.search(line))


def _requirements(text: str) -> _Parts:
    return _unless_empty(_SOURCES, _off_registry(text.splitlines()))


def _setup_cfg(text: str) -> _Parts:
    parser = configparser.ConfigParser(interpolation=None, default_section="\0")
    parser.read_string(text)
    parts: _Parts = {}
    requirements: list[str] = []
    for section in parser.sections():
        if not _INERT_SECTIONS.fullmatch(section):
            parts[section] = dict(parser[section])
        for key, value in parser[section].items():
            if section == "options" and key in ("cmdclass", "scripts", "entry_points"):
                parts[f"options.{key}"] = value
            elif section == "options.extras_require" or (section == "options" and re.search("require|links", key)):
                requirements += value.splitlines()
    return parts | _unless_empty(_SOURCES, _off_registry(requirements))


def _cargo_toml(text: str) -> _Parts:
    document = tomllib.loads(text)
    parts = {key: value for key, value in _walk(document) if _CARGO_PARTS.fullmatch(key)}
    binaries = document.get("bin")
    tables = [table for table in binaries if isinstance(table, dict)] if isinstance(binaries, list) else []
    untested = [table for table in tables if "test" in table or "harness" in table]
    return parts | _unless_empty("bin", untested) | _unless_empty(_SOURCES, _locations(document))


def _code_lines(text: str, comment: str) -> list[str]:
    lines = (" ".join(line.split()) for line in text.splitlines())
    return [line for line in lines if line and not line.startswith(comment)]


def _go_mod(text: str) -> _Parts:
    parts: _Parts = {}
    block = ""
    for line in _code_lines(re.sub(r"//.*", "", text), "//"):
        entry = f"{block} {line}".strip()
        if line.endswith(("(", ")")):
            block = line[:-1].strip() if line.endswith("(") else ""
        elif directive := re.match(r"replace|ignore|godebug", entry):
            parts.setdefault(directive[0], []).append(entry)
    return {name: sorted(entries) for name, entries in parts.items()}


def _pom_xml(text: str) -> _Parts:
    text = re.sub(r"<version>[^<]*</version>", "", "".join(text.split()))
    parts: _Parts = {}
    for tag in ("build", "profiles", "modules", "repositories", "pluginRepositories"):
        parts |= _unless_empty(tag, text.partition(f"<{tag}>")[2].rpartition(f"</{tag}>")[0])
    switches = re.findall(r"<([\w.-]{1,80})>([^<]*)", text)
    steering = re.compile(r"(?!.*version)(?:.*(?:skip|test|surefire|groups|argline|systempath))", re.IGNORECASE)
    return parts | _unless_empty("properties", [switch for switch in switches if steering.match(switch[0])])


def _gradle(text: str) -> _Parts:
    return _unless_empty("build logic", [line for line in _code_lines(text, "//") if not _GRADLE_INERT.fullmatch(line)])


def _gemfile(text: str) -> _Parts:
    located = re.compile(r"\b(?:git|github|path|source)\b\s*(?::|=>|['\"(])")
    return _unless_empty(_SOURCES, sorted(filter(located.search, _code_lines(text, "#"))))


_READERS: dict[str, Callable[[str], _Parts]] = {
    "package.json": _package_json,
    "composer.json": _composer_json,
    "setup.cfg": _setup_cfg,
    "Cargo.toml": _cargo_toml,
    "go.mod": _go_mod,
    "pom.xml": _pom_xml,
    "build.gradle": _gradle,
    "build.gradle.kts": _gradle,
    "Gemfile": _gemfile,
}
