"""Plans the sweep of one commit: its areas, and how much of the sweeping so far still holds for each."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from gate.events import AreasPlanned
from gate.git import blobs
from gate.git.command import split
from gate.git.repo import Repo, raw_change
from gate.plan import Plan
from gate.records import Area, Earlier, LensRound
from gate.rules.cells import new_tally
from gate.store.memory import Marks, Memory, Version, versions_of
from gate.survey.areas import HISTORY, plan_areas
from gate.survey.sources import lines_of

REWRITE = 1 / 3  # an area starts afresh once more than this share of its lines has changed


@dataclass(frozen=True)
class SoFar:
    """What this run has planned and swept. It is a copy, because planning happens in a thread."""

    areas: Mapping[str, Area] = field(default_factory=dict)
    since: Mapping[str, Mapping[str, str] | None] = field(default_factory=dict)  # by area: its files when swept
    landed_tests: Collection[str] = ()


def plan_sweep(repo: Repo, memory: Memory, plan: Plan, base: str, commit: str, so_far: SoFar) -> AreasPlanned:
    """Cuts the commit into areas. One that changed little keeps its cells; others are looked up in the memory."""
    layout = plan_areas(repo, plan, commit, so_far.areas, so_far.landed_tests, base if plan.review else None)
    changed = [area for area in layout.areas if area != so_far.areas.get(area.id)]
    kept, untouched = [], []
    for area in changed:
        if area.id not in so_far.areas:
            continue
        since = so_far.since[area.id]
        lines = 0 if since is None else changed_lines(repo, area, since)
        if plan.review or lines <= REWRITE * area.lines:
            kept.append(area.id)
        if area.span and not lines:
            untouched.append(area.id)

    fresh = [area for area in changed if area.id not in kept]
    if plan.review:
        recalled = _as_on_the_base(repo, base, fresh)
    else:
        recalled = _Recollection(repo, memory, plan, commit).of(fresh)
    return AreasPlanned(
        commit=commit,
        changed=tuple(changed),
        removed=tuple(so_far.areas.keys() - {area.id for area in layout.areas}),
        kept=tuple(kept),
        untouched=tuple(untouched),
        unswept=layout.unswept,
        remembered={area.digest: tuple(sorted(dry)) for area, dry, _ in recalled if dry},
        earlier={area.id: earlier for area, _, earlier in recalled if earlier != Earlier()},
    )


def changed_lines(repo: Repo, area: Area, since: Mapping[str, str]) -> int:
    """How many lines of the area's source differ from `since`. Every line of a new file does."""
    changed = {path: blob for path, blob in area.files.items() if since.get(path) != blob}
    still_stored = repo.sizes([since[path] for path in changed if path in since])
    total = 0
    for path, blob in changed.items():
        if since.get(path) in still_stored:
            total += blobs.changed_lines(repo, since[path], blob, area.span)
        else:
            total += area.lines if area.span else len(lines_of(repo.blob(blob)))
    return total


Recalled = tuple[Area, set[LensRound], Earlier]  # an area, its dry looks, and what else is known of it


def _as_on_the_base(repo: Repo, base: str, areas: list[Area]) -> list[Recalled]:
    """For a review: treats the base as already swept, so that each area needs only the cell for its change."""
    entries = repo.entries(base) if areas else {}
    recalled: list[Recalled] = []
    for area in areas:
        since = {path: entries[path].blob for path in area.blobs if path in entries}
        recalled.append((area, set(), Earlier(since=_without_other_parts(repo, area, since))))
    return recalled


def _without_other_parts(repo: Repo, area: Area, since: dict[str, str]) -> dict[str, str]:
    """Returns `since`, brought up to date if the area is part of a large file that changed only elsewhere."""
    if area.span and not changed_lines(repo, area, since):
        return since | area.files
    return since


Choice = Callable[[list[tuple[Version, Marks]]], tuple[Version, Marks]]
# Two ways to choose among a file's swept versions, which come newest first: the most swept, or else the newest.
_CHOICES: tuple[Choice, ...] = (
    lambda versions: max(versions, key=lambda version: len(version[1].dry)),
    lambda versions: versions[0],
)


@dataclass
class _Recollection:
    """Looks up what earlier runs swept of some areas, as they are now or as they were before a small change."""

    repo: Repo
    memory: Memory
    plan: Plan
    commit: str

    def of(self, areas: list[Area]) -> list[Recalled]:
        if self.plan.fresh or not areas or not self.memory.path.exists():
            return []
        present = {area.id: versions_of(area) for area in areas}
        stored = self.memory.versions(version.name for files in present.values() for version in files.values())
        candidates = {
            area.id: {
                path: [now, *stored.get(now.name, ()), *self._in_history(area, path)]
                for path, now in present[area.id].items()
            }
            for area in areas
        }
        keys = {version.key for files in candidates.values() for versions in files.values() for version in versions}
        marks = self.memory.marks(self.plan, keys)
        rankings = self.memory.rankings(self.plan)
        return [self._area(area, candidates[area.id], marks, rankings.get(area.id, ())) for area in areas]

    def _area(
        self, area: Area, candidates: dict[str, list[Version]], marks: Mapping[str, Marks], ranking: tuple[str, ...]
    ) -> Recalled:
        """Recalls one area's dry looks: those of its present files, or of older versions if they have more.

        An older version counts only if it differs little. `candidates` has each file's versions, the present one first.
        """
        now = {path: marks.get(versions[0].key, Marks()) for path, versions in candidates.items()}
        exact = Marks.common([now[path] for path in area.files])
        swept = {
            path: [(version, marks[version.key]) for version in versions if marks.get(version.key, Marks()).dry]
            for path, versions in candidates.items()
        }
        swept = {path: versions for path, versions in swept.items() if versions}

        def recalled(held: Marks, since: dict[str, str] | None) -> Recalled:
            shared, refused = tuple(sorted(held.dry - held.alone)), tuple(sorted(exact.refused | held.refused))
            return area, held.dry, Earlier(since=since, shared=shared, ranking=ranking, refused=refused)

        data = {path: swept[path][0][0].blob for path in area.data if path in swept}
        as_it_is = recalled(exact, area.files | data if exact.dry else None)
        tally = new_tally(self.plan, *as_it_is)
        sources = [path for path in area.files if path in swept]
        if len(tally.dry_slots) >= tally.bar or not sources:
            return as_it_is
        for choose in _CHOICES:
            chosen = {path: choose(swept[path]) for path in sources}
            held = Marks.common([chosen[path][1].joined(now[path]) for path in sources])
            since = {path: chosen[path][0].blob for path in sources} | data
            if held.dry > exact.dry and changed_lines(self.repo, area, since) <= REWRITE * area.lines:
                return recalled(held, _without_other_parts(self.repo, area, since))
        return as_it_is

    def _in_history(self, area: Area, path: str) -> list[Version]:
        return [] if area.span else [Version.of(path, blob) for blob in self._history.get(path, ())]

    @cached_property
    def _history(self) -> dict[str, list[str]]:
        """Each file's earlier blobs, newest first.

        The memory's older `dry` table holds only a hash of each path and blob, so the blobs to try must come from git.
        """
        history = defaultdict(list)
        if self.memory.has_first_format_marks():
            options = ("-z", "--format=", "--raw", "--no-abbrev", "--no-renames", "--min-parents=1")
            fields = split(self.repo.raw("log", f"-{HISTORY}", *options, self.commit))
            for change in map(raw_change, fields[::2], fields[1::2]):
                if change.old:
                    history[change.path].append(change.old)
        return history
