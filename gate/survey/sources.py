"""Which of a commit's files a sweep covers, and what their content says about them."""

import posixpath
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from gate.filekinds import is_declaration, is_source, is_test_file, name_of
from gate.files import inside
from gate.git import blobs
from gate.git.command import join, split
from gate.git.repo import LINK, SUBMODULE, Entry, Repo
from gate.globs import matcher
from gate.guard.denylist import Denylist
from gate.oracle.roles import Roles
from gate.plan import Plan
from gate.survey.data_files import is_data, names_in
from gate.text import decode

LARGEST_FILE = 5_000_000  # bytes
LONGEST_LINE = 100_000

_NOT_OURS = re.compile(
    r"(^|/)(vendor|_vendor|vendored|third[_-]?party|node_modules|site-packages|\.yarn|dist|_*generated_*)/"
    r"|\.(min\.js|pb\.(go|cc|h)|g\.dart|(gen|generated)\.\w+)$|_(pb2|pb2_grpc|generated)\.\w+$"
    r"|(^|/)(conftest|noxfile)\.py$"
)
_GENERATED = re.compile(r"@generated|[Gg]enerated.*(DO NOT EDIT|[Dd]o not edit)|[Aa]uto-?generated (by|file)")
_HEADER_LINES = 5  # further down, that mark is a generator's template

_PERIPHERAL_FOLDERS = frozenset(
    {"example", "examples", "sample", "samples", "demo", "demos", "bench", "benches", "benchmark", "benchmarks"}
    | {"doc", "docs", "documentation", "website", "site"}
)
_JVM_ROOTS = frozenset({"java", "kotlin", "scala"})  # below these, folders are a package's name, as in com/example
_LITERAL = re.compile(r"""\w?"[^"]*"|\w?'[^']*'|\b\d\w*|\b(?i:true|false|none|null|nil)\b|(#|//).*""")
_TABLE_LINES = 100


@dataclass(frozen=True)
class SourceFile:
    blob: str
    size: int
    lines: int
    peripheral: bool  # an example, a benchmark, documentation or a table of data, which is swept last
    names: frozenset[str]  # the files and folders that its text may name


@dataclass
class SourceFiles:
    found: dict[str, SourceFile] = field(default_factory=dict)
    unswept: dict[str, str] = field(default_factory=dict)  # files that no hunter can be given, and why


def in_scope(plan: Plan, roles: Roles, entries: Mapping[str, Entry]) -> dict[str, str]:
    """The files that count as source by their path alone, as path to blob id.

    A review also takes data files, and files that look vendored or generated: the branch's author chose those names,
    and could hide a change behind them.
    """
    matches_scope = matcher(plan.scope)
    named_folders = [entry.removeprefix("./").rstrip("/") for entry in plan.scope]

    def counts(path: str, mode: str) -> bool:
        if mode in (LINK, SUBMODULE) or (plan.dir and not inside(path, [plan.dir])):
            return False
        if is_named(plan, path):
            return True
        folder = max((folder for folder in named_folders if inside(path, [folder])), key=len, default="")
        if plan.scope and not folder and not matches_scope(path):
            return False
        below = path.removeprefix(f"{folder or plan.dir}/")  # a folder that was asked for is swept, whatever its name
        is_script = mode == "100755" and "." not in name_of(path)
        is_code = is_script or (is_source(path) and not is_declaration(path))
        is_wanted = (is_code or is_data(path)) if plan.review else (is_code and not _NOT_OURS.search(below))
        return is_wanted and not (is_test_file(below) and roles.is_test(path))

    return {path: entry.blob for path, entry in entries.items() if counts(path, entry.mode)}


def left_out_by_name(plan: Plan, roles: Roles, swept: Collection[str]) -> dict[str, str]:
    """The files that the sweep takes for tests although they define none, each with how to have it swept."""
    matches_scope = matcher(plan.scope or ["*"])
    return {
        path: "it is named like a test, and defines none; if it is source, list it in oracle.exempt"
        for path in roles.tests_in_name_only()
        if path not in swept and matches_scope(path) and (not plan.dir or inside(path, [plan.dir]))
    }


def is_named(plan: Plan, path: str) -> bool:
    """Whether `--scope` gave this very file. It is then swept whatever it looks like."""
    return path in plan.scope or f"./{path}" in plan.scope


def read_sources(repo: Repo, plan: Plan, files: Mapping[str, str], data_names: frozenset[str]) -> SourceFiles:
    """Reads the files to sweep. Empty and generated ones are dropped; others that cannot be swept get a reason."""
    sources, readable = SourceFiles(), {}
    denylist, sizes = Denylist(plan.denylist), repo.sizes(files.values())
    may_be_generated = set() if plan.review else {path for path in files if not is_named(plan, path)}
    generated = _marked_generated(repo, list(may_be_generated))
    for path, blob in files.items():
        if path in generated:
            continue
        if not path.isprintable():
            sources.unswept[ascii(path)] = "its name cannot be printed"
        elif denylist.covers(path):
            sources.unswept[path] = "it is denylisted"
        elif sizes.get(blob, 0) > LARGEST_FILE:
            sources.unswept[path] = f"it is over {LARGEST_FILE // 1_000_000} MB"
        else:
            readable[path] = blob
    for (path, blob), content in zip(readable.items(), blobs.contents(repo, readable.values()), strict=True):
        lines = lines_of(content)
        has_generated_header = any(_GENERATED.search(line[:500]) for line in lines[:_HEADER_LINES])
        if not lines or (has_generated_header and path in may_be_generated):
            continue
        if why := _why_unreadable(content, lines):
            sources.unswept[path] = why
        else:
            peripheral = _in_peripheral_folder(path) or _is_table(lines)
            names = names_in("\n".join(lines)) & data_names if data_names else frozenset()
            sources.found[path] = SourceFile(blob, len(content), len(lines), peripheral, names)
    return sources


def lines_of(content: bytes) -> list[str]:
    """Splits a file into lines as git and editors do: only a line feed ends a line."""
    text = decode(content).replace("\r\n", "\n")
    return text.removesuffix("\n").split("\n") if text else []


def _why_unreadable(content: bytes, lines: list[str]) -> str | None:
    if sum(line.count("\0") for line in lines) * 100 > len(content):  # a stray NUL, as in a string, does no harm
        return "it is binary"
    is_minified = len(content) > 50_000 and len(content) > 1000 * len(lines)
    if is_minified or max(map(len, lines)) > LONGEST_LINE:
        return "it is minified, or has a very long line"
    return None


def _marked_generated(repo: Repo, paths: list[str]) -> set[str]:
    if not paths:
        return set()
    marks = split(repo.raw("check-attr", "-z", "--stdin", "linguist-generated", "linguist-vendored", stdin=join(paths)))
    return {path for path, value in zip(marks[::3], marks[2::3], strict=True) if value in ("set", "true")}


def _in_peripheral_folder(path: str) -> bool:
    for folder in posixpath.dirname(path).lower().split("/"):
        if folder in _JVM_ROOTS:
            break
        if folder.lstrip("_") in _PERIPHERAL_FOLDERS:
            return True
    return False


def _is_table(lines: list[str]) -> bool:
    """Whether nine lines in ten hold only literals, judged by a sample."""
    if len(lines) < _TABLE_LINES:
        return False
    sample = [line[:300] for line in lines[:: len(lines) // _TABLE_LINES] if re.match(r"\s*[^\s#/*]", line)]
    rows = [line for line in sample if not any(map(str.isalpha, _LITERAL.sub("", line)))]
    return len(rows) > 0.9 * len(sample)
