"""Cuts the tracked source into areas that one hunter can be given."""

import math
import posixpath
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from gate.errors import SupervisorError
from gate.git.command import split
from gate.git.repo import Repo
from gate.guard.denylist import Denylist
from gate.plan import Plan
from gate.records import Area, digest
from gate.survey.data_files import DataFiles
from gate.survey.roles import roles_of
from gate.survey.sources import SourceFile, in_scope, left_out_by_name, read_sources
from gate.text import listed

AREA_LINES = 3000
AREA_FILES = 40
AREA_BYTES = 200_000  # a larger file is cut into parts of half this size
_LEAST_AREA_BYTES = 4000
_PROMPT_TOKENS = 8000  # of a hunter's context, for its instructions and its tools
HISTORY = 500  # commits that are looked back on


@dataclass(frozen=True)
class Layout:
    areas: list[Area]
    unswept: dict[str, str]  # source files that no hunter can be given, and why


def area_bytes(plan: Plan) -> int:
    """The most source that an area may hold, so that it fits the hunter's context.

    A token is about three bytes, so the source fills a third of the room. The rest is for tool output and the reply.
    """
    hunter = plan.roles.get("hunter")
    if hunter is None or hunter.context is None:
        return AREA_BYTES
    return min(AREA_BYTES, max(_LEAST_AREA_BYTES, hunter.context - _PROMPT_TOKENS))


def plan_areas(
    repo: Repo, plan: Plan, commit: str, known: Mapping[str, Area], skip: Collection[str] = (), base: str | None = None
) -> Layout:
    """Cuts the commit's source into areas; with `base`, only the files that differ from it.

    A file stays in the area that `known` gave it, and a new file joins its neighbours, so a change touches few areas.
    """
    entries = repo.entries(commit)
    roles = roles_of(repo, plan, repo.resolve(plan.base) or commit)  # after a rebase, git may drop the first base
    files = {path: blob for path, blob in in_scope(plan, roles, entries).items() if path not in skip}
    if base:
        changed = {change.path for change in repo.changes(base, commit) if change.old != change.new}
        files = {path: blob for path, blob in files.items() if path in changed}
    data = DataFiles(repo, entries, Denylist(plan.denylist))
    same = {name for name, area in known.items() if area.files.items() <= files.items()}
    already_read = {path for name in same for path in known[name].files}
    sources = read_sources(repo, plan, {path: files[path] for path in files if path not in already_read}, data.names)

    unplaced, areas, most_bytes = dict(sources.found), list[Area](), area_bytes(plan)
    for name, area in known.items():
        if name in same:
            areas.append(_edited(area, data=data.current(area.data)))
        elif staying := _take_small_files(unplaced, () if area.span else area.files, most_bytes):
            areas.append(_area(name, staying, data))
    areas = [_with_new_neighbours(area, unplaced, data, most_bytes) for area in areas]
    fresh = list(_new_areas(commit, unplaced, data, {area.id for area in areas}, most_bytes))
    unswept = sources.unswept if base else sources.unswept | left_out_by_name(plan, roles, {*files, *skip})
    return Layout(areas + _most_changed_first(repo, commit, fresh), unswept)


def require_source(repo: Repo, plan: Plan) -> None:
    """Refuses a sweep that has no source, since it would end `done`. A task or a review may have none."""
    if plan.mode.builds or plan.review:
        return
    if not in_scope(plan, roles_of(repo, plan, plan.base), repo.entries(plan.base)):
        where = f"matches --scope {listed(plan.scope)}" if plan.scope else "was found"
        if plan.dir:
            where += f" in {plan.dir}"
        raise SupervisorError(f"No tracked source file {where}, so there is nothing to sweep. Name files with --scope.")


def _area(name: str, sources: Mapping[str, SourceFile], data: DataFiles) -> Area:
    loaded = data.loaded_by({path: source.names for path, source in sources.items()})
    area = Area(
        id=name,
        files={path: source.blob for path, source in sources.items()},
        data={path: blob for path, blob in loaded.items() if path not in sources},
        lines=sum(source.lines for source in sources.values()),
        size=sum(source.size for source in sources.values()),
        peripheral=all(source.peripheral for source in sources.values()),
        digest="",
    )
    return _edited(area)


def _edited(area: Area, **changes: object) -> Area:
    """A copy of the area with these fields changed, and its digest brought up to date."""
    area = area.model_copy(update=changes)
    return area.model_copy(update={"digest": digest(*area.files.items(), *area.span or (), *area.data.items())})


def _take_small_files(
    unplaced: dict[str, SourceFile], paths: Collection[str], most_bytes: int
) -> dict[str, SourceFile]:
    return {path: unplaced.pop(path) for path in paths if path in unplaced and unplaced[path].size <= most_bytes}


def _has_room(files: int, lines: int, size: int, source: SourceFile, most_bytes: int) -> bool:
    return files < AREA_FILES and lines + source.lines <= AREA_LINES and size + source.size <= most_bytes


def _with_new_neighbours(area: Area, unplaced: dict[str, SourceFile], data: DataFiles, most_bytes: int) -> Area:
    """Moves new files of the area's folders into it, so that a helper which a fix adds needs no sweep of its own."""
    folders = set() if area.span else {posixpath.dirname(path) for path in area.files}
    for path, source in list(unplaced.items()):
        if posixpath.dirname(path) in folders and _has_room(len(area.files), area.lines, area.size, source, most_bytes):
            del unplaced[path]
            area = _edited(
                area,
                files=area.files | {path: source.blob},
                data=area.data | data.loaded_by({path: source.names}),
                lines=area.lines + source.lines,
                size=area.size + source.size,
            )
    return area


def _new_areas(
    commit: str, sources: dict[str, SourceFile], data: DataFiles, names_in_use: set[str], most_bytes: int
) -> Iterator[Area]:
    paths = sorted(sources, key=posixpath.split)
    small = [path for path in paths if sources[path].size <= most_bytes]
    for peripheral in (False, True):
        for group in _pack(
            {path: sources[path] for path in small if sources[path].peripheral == peripheral}, most_bytes
        ):
            name = max(group, key=lambda path: sources[path].lines)
            if len(group) > 1:
                name += " and others"
            if name in names_in_use:
                name += f" @{commit[:7]}"
            yield _area(name, group, data)
    for path in paths:
        if sources[path].size > most_bytes:
            yield from _parts(_area(path, {path: sources[path]}, data), most_bytes)


def _parts(whole: Area, most_bytes: int) -> Iterator[Area]:
    """Cuts the area of one large file into ranges of lines."""
    count = min(math.ceil(2 * whole.size / most_bytes), whole.lines)
    for part in range(count):
        first, last = whole.lines * part // count + 1, whole.lines * (part + 1) // count
        name = f"{whole.id} part {part + 1} of {count}"
        yield _edited(whole, id=name, span=(first, last), lines=last - first + 1, size=whole.size // count)


def _pack(sources: dict[str, SourceFile], most_bytes: int) -> Iterator[dict[str, SourceFile]]:
    """Groups neighbouring files into areas. A file with more lines than an area may hold gets one to itself."""
    group: dict[str, SourceFile] = {}
    lines, size, folder = 0, 0, ""
    for path, source in sources.items():
        is_good_place_to_cut = posixpath.dirname(path) != folder and lines > AREA_LINES // 2
        if group and (is_good_place_to_cut or not _has_room(len(group), lines, size, source, most_bytes)):
            yield group
            group, lines, size = {}, 0, 0
        group[path] = source
        lines, size, folder = lines + source.lines, size + source.size, posixpath.dirname(path)
    if group:
        yield group


def _most_changed_first(repo: Repo, commit: str, areas: list[Area]) -> list[Area]:
    if len(areas) < 2:
        return areas
    log = repo.raw("log", f"-{HISTORY}", "-z", "--format=", "--name-only", "--no-renames", "--min-parents=1", commit)
    changes = Counter(split(log))
    return sorted(areas, key=lambda area: (area.peripheral, -sum(changes[path] for path in area.files)))
