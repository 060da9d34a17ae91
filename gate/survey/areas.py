"""Cuts the tracked source into areas that one hunter can read."""

import math
import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping

from gate.errors import SupervisorError
from gate.filekinds import is_declaration, is_test_file
from gate.filekinds import is_source as is_source
from gate.git.repo import LINK, SUBMODULE, Repo, join, split
from gate.guard.denylist import Denylist
from gate.plan import Plan
from gate.records import Area, digest
from gate.text import listed

AREA_LINES = 3000
AREA_FILES = 40
PART_BYTES = 100_000  # about what one Read shows; a file of more than two parts is cut up
_HISTORY = 500  # commits counted to find what changes most

_NOT_OURS = re.compile(
    r"(^|/)(vendor|_vendor|vendored|third[_-]?party|node_modules|site-packages|\.yarn|dist|_*generated_*)/"
    r"|\.(min\.js|d\.ts|pb\.(go|cc|h)|g\.dart|(gen|generated)\.\w+)$|_(pb2|pb2_grpc|generated)\.\w+$"
    r"|(^|/)(conftest|noxfile)\.py$"
)
_GENERATED = "@generated|[Gg]enerated.*(DO NOT EDIT|[Dd]o not edit)|[Aa]uto-?generated (by|file)"
_HEADER_LINES = 5  # further down, that is a generator's template


def plan_areas(
    repo: Repo, plan: Plan, commit: str, known: Mapping[str, Area], skip: Collection[str] = ()
) -> list[Area]:
    """The commit's areas. Files stay in the areas that `known` gave them, so a change reopens only its own."""
    blobs = _source(repo, plan, commit, skip)
    areas = []
    for area in known.values():
        files = {path: blobs[path] for path in area.files if path in blobs}
        if files == area.files:
            areas.append(area)
        elif files and not area.span:  # a large file that changed is cut anew
            areas.append(_area(area.id, files, area.lines))
    placed = {path for area in areas for path in area.files}
    if unplaced := {path: blob for path, blob in blobs.items() if path not in placed}:
        fresh = list(_new_areas(repo, commit, unplaced, {area.id for area in areas}))
        areas += _most_changed_first(repo, commit, fresh)
    return areas


def _new_areas(repo: Repo, commit: str, blobs: dict[str, str], names_in_use: set[str]) -> Iterator[Area]:
    paths = sorted(blobs, key=lambda path: os.path.split(path))
    lines = _line_counts(repo, commit, paths)
    ids = "".join(f"{blobs[path]}\n" for path in paths).encode()
    sizes = dict(
        zip(paths, map(int, repo.raw("cat-file", "--batch-check=%(objectsize)", stdin=ids).split()), strict=True)
    )
    paths = [path for path in paths if path in lines and not _is_minified(sizes[path], lines[path])]
    for group in _pack({path: lines[path] for path in paths if sizes[path] <= 2 * PART_BYTES}):
        name = max(group, key=lines.__getitem__) + " and others" * (len(group) > 1)
        name += f" @{commit[:7]}" * (name in names_in_use)
        yield _area(name, {path: blobs[path] for path in group}, sum(lines[path] for path in group))
    for path in (path for path in paths if sizes[path] > 2 * PART_BYTES):
        parts = math.ceil(sizes[path] / PART_BYTES)
        for part in range(parts):
            first, last = lines[path] * part // parts + 1, lines[path] * (part + 1) // parts
            yield _area(f"{path} part {part + 1}", {path: blobs[path]}, last - first + 1, (first, last))


def require_source(repo: Repo, plan: Plan) -> None:
    """A sweep of nothing would end `done`. Only a goal that is still to be built may start with no source."""
    if not plan.goal_is_task and not _source(repo, plan, plan.base, ()):
        where = f"matches --scope {listed(plan.scope)}" if plan.scope else "was found"
        raise SupervisorError(f"No tracked source file {where}, so there is nothing to sweep. Name files with --scope.")


def _area(name: str, files: dict[str, str], lines: int, span: tuple[int, int] | None = None) -> Area:
    return Area(id=name, files=files, lines=lines, digest=digest(*files.items(), *span or ()), span=span)


def _source(repo: Repo, plan: Plan, commit: str, skip: Collection[str]) -> dict[str, str]:
    from pathspec import GitIgnoreSpec

    scope = GitIgnoreSpec.from_lines([glob.removeprefix("./") for glob in plan.scope]) if plan.scope else None
    denylist = Denylist(plan.denylist)
    return {
        path: entry.blob
        for path, entry in repo.entries(commit).items()
        if entry.mode not in (LINK, SUBMODULE)
        and _is_code(path, entry.mode, named=path in plan.scope)
        and (scope is None or scope.match_file(path))
        and not (path in skip or _NOT_OURS.search(path) or is_test_file(path) or denylist.covers(path))
    }


def _is_code(path: str, mode: str, named: bool) -> bool:
    is_script = mode == "100755" and "." not in os.path.basename(path)
    runs = is_source(path) and not is_declaration(path)
    return path.isprintable() and (named or runs or is_script)


def _is_minified(size: int, lines: int) -> bool:
    """No person wrote it, and Read cannot open it."""
    return size > 50_000 and size > 1000 * lines


def _line_counts(repo: Repo, commit: str, paths: list[str]) -> dict[str, int]:
    """Leaves out empty, binary and generated files."""
    within = paths if len(paths) < 200 else []

    def grep(*options: str) -> str:
        return os.fsdecode(repo.raw("--literal-pathspecs", "grep", "-Iz", *options, commit, "--", *within, ok=(0, 1)))

    start = len(commit) + 1
    rows = (row.partition("\0") for row in grep("-c", "-e", "").split("\n"))
    counts = {name[start:]: int(count) for name, _, count in rows if count.isdigit()}
    hits = (row.split("\0") for row in grep("-noE", "-e", _GENERATED).split("\n"))
    generated = {hit[0][start:] for hit in hits if len(hit) == 3 and int(hit[1]) <= _HEADER_LINES}
    marks = split(repo.raw("check-attr", "-z", "--stdin", "linguist-generated", "linguist-vendored", stdin=join(paths)))
    generated |= {path for path, value in zip(marks[::3], marks[2::3], strict=True) if value in ("set", "true")}
    return {path: count for path, count in counts.items() if path not in generated}


def _pack(lines: dict[str, int]) -> Iterator[list[str]]:
    """Neighbours together. A file larger than an area is an area of its own."""
    group, total = list[str](), 0
    for path, count in lines.items():
        new_folder = bool(group) and os.path.dirname(path) != os.path.dirname(group[-1]) and total > AREA_LINES // 2
        if group and (total + count > AREA_LINES or len(group) == AREA_FILES or new_folder):
            yield group
            group, total = [], 0
        group.append(path)
        total += count
    if group:
        yield group


def _most_changed_first(repo: Repo, commit: str, areas: list[Area]) -> list[Area]:
    if len(areas) < 2:
        return areas
    log = repo.raw("log", f"-{_HISTORY}", "-z", "--format=", "--name-only", "--no-renames", "--min-parents=1", commit)
    changes = Counter(split(log))
    return sorted(areas, key=lambda area: -sum(changes[path] for path in area.files))
