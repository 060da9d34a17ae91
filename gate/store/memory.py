"""What earlier runs in a repository learned, keyed by content. This is a stored format."""

import json
import re
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import ValidationError

from gate.errors import SupervisorError
from gate.files import private_file
from gate.plan import Plan, Record
from gate.records import Area, BugReport, LensRound, digest
from gate.rules.cells import hunter_model
from gate.rules.tally import Tally

FORMAT = 1
# Tables are only ever added, so every release can read its own. `dry` is an older form of `swept` that names no model,
# and is only read. In both, `file` is a `Version.key` and `look` is a `_look_key`.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS dry (file TEXT, look TEXT, PRIMARY KEY (file, look)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS swept (
    file TEXT, look TEXT, model TEXT, how TEXT, PRIMARY KEY (file, look, model, how)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS versions (name TEXT, blob TEXT, file TEXT, noted REAL, PRIMARY KEY (name, file));
CREATE TABLE IF NOT EXISTS rankings (area TEXT PRIMARY KEY, lenses TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS lenses (name TEXT PRIMARY KEY, used REAL NOT NULL);
CREATE TABLE IF NOT EXISTS findings (key TEXT PRIMARY KEY, body TEXT NOT NULL);
"""
_MARKS = (
    "SELECT look, model, how FROM swept WHERE file = :key UNION SELECT look, '', 'alone' FROM dry WHERE file = :key"
)
_VERSIONS_TRIED = 20
_FAMILIES = ("haiku", "sonnet", "opus")  # weakest first

How = Literal["alone", "shared", "refused"]
FindingFate = Literal["undecided", "unproved", "confirmed", "fixed", "refuted", "dismissed", "closed"]


class Remembered(Record):
    """A finding of an earlier run, and what became of it."""

    claim: BugReport
    verdict: FindingFate
    why: str = ""
    blob: str | None = None  # the cited file when it was ruled on; a refutation lapses when that changes
    branch: str | None = None
    commit: str | None = None  # where it was fixed, passed or proved nothing; elsewhere it still stands


class Version(NamedTuple):
    """One content of a file, or of a part of a large file."""

    name: str  # its path, or the part's area id
    blob: str
    key: str  # a hash of the path and the content, under which its marks are stored

    @classmethod
    def of(cls, path: str, blob: str) -> "Version":
        return cls(path, blob, digest(path, blob))


def versions_of(area: Area) -> dict[str, Version]:
    """The version of each of the area's files, by path.

    Marks are stored for each file, so they hold even if a later run draws the areas differently.
    """
    versions = {path: Version.of(path, blob) for path, blob in area.blobs.items()}
    if area.span:
        versions |= {path: Version(area.id, blob, digest(path, blob, *area.span)) for path, blob in area.files.items()}
    return versions


class SweptCell(NamedTuple):
    """A look at one version of an area came back dry, or was refused."""

    area: Area
    look: LensRound
    model: str
    how: How


def swept_cells(tally: Tally, remembered: bool = False) -> Iterator[SweptCell]:
    """What a run swept of an area. With `remembered`, also what it knew to be dry from an earlier night."""
    for look, dry in sorted(tally.dry.items()):
        if remembered or look not in tally.remembered:
            yield SweptCell(dry.version, look, dry.model, "alone" if look in tally.alone else "shared")
    if tally.dry:  # where every lens was refused, the cause is more likely the service or the settings
        for lens in sorted(tally.refused):
            yield SweptCell(tally.area, (lens, 1), tally.model, "refused")


@dataclass
class Marks:
    """What earlier runs found of one version of a file, as far as that counts for this run."""

    dry: set[LensRound] = field(default_factory=set)
    alone: set[LensRound] = field(default_factory=set)  # dry in a cell of its own
    refused: set[str] = field(default_factory=set)

    def joined(self, other: "Marks") -> "Marks":
        return Marks(self.dry | other.dry, self.alone | other.alone, self.refused | other.refused)

    @staticmethod
    def common(files: list["Marks"]) -> "Marks":
        return Marks(
            set.intersection(*(marks.dry for marks in files)),
            set.intersection(*(marks.alone for marks in files)),
            set.intersection(*(marks.refused for marks in files)),
        )


class Memory:
    """The memory's file. Each call opens it anew, since runs in several processes share it."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def marks(self, plan: Plan, keys: Iterable[str]) -> dict[str, Marks]:
        """The marks of these versions, by key.

        What a weaker model swept does not count. Nor does a shared cell, if the person has now named the lenses.
        """
        rounds = (1, 2) if plan.sweep == "exhaustive" else (1,)
        looks = {_look_key(plan, (lens, number)): (lens, number) for lens in plan.lenses for number in rounds}
        model, found = hunter_model(plan), defaultdict[str, Marks](Marks)
        with self._open() as db:
            for key in keys:
                for look_key, swept_by, how in db.execute(_MARKS, {"key": key}):
                    look = looks.get(look_key)
                    if look is None or may_be_stronger(model, swept_by):
                        continue
                    if how == "alone":
                        found[key].alone.add(look)
                    if how == "alone" or (how == "shared" and plan.lenses_by_fit):
                        found[key].dry.add(look)
                    if how == "refused" and swept_by == model:
                        found[key].refused.add(look[0])
        return dict(found)

    def has_first_format_marks(self) -> bool:
        with self._open() as db:
            return db.execute("SELECT 1 FROM dry LIMIT 1").fetchone() is not None

    def versions(self, names: Iterable[str]) -> dict[str, list[Version]]:
        """The swept versions of each of these files, newest first."""
        query = f"SELECT name, blob, file FROM versions WHERE name = ? ORDER BY noted DESC LIMIT {_VERSIONS_TRIED}"
        with self._open() as db:
            return {name: [Version(*row) for row in db.execute(query, (name,))] for name in names}

    def rankings(self, plan: Plan) -> dict[str, tuple[str, ...]]:
        """The lenses that hunters thought each area deserves, by area id. Empty if the person named the lenses."""
        if not plan.lenses_by_fit:
            return {}
        with self._open() as db:
            rows = db.execute("SELECT area, lenses FROM rankings").fetchall()
        return {area: tuple(lens for lens in json.loads(lenses) if lens in plan.lenses) for area, lenses in rows}

    def note_cells(self, plan: Plan, marks: Iterable[SweptCell], rankings: dict[str, tuple[str, ...]]) -> None:
        with self._open() as db:
            for area, look, model, how in marks:
                now, versions = time.time(), versions_of(area).values()
                rows = [(version.key, _look_key(plan, look), model, how) for version in versions]
                db.executemany("INSERT OR IGNORE INTO swept VALUES (?, ?, ?, ?)", rows)
                db.executemany("INSERT OR REPLACE INTO versions VALUES (?, ?, ?, ?)", [(*v, now) for v in versions])
                db.execute("INSERT OR REPLACE INTO lenses VALUES (?, ?)", (look[0], now))
            ranked = [(area_id, json.dumps(lenses)) for area_id, lenses in rankings.items()]
            db.executemany("INSERT OR REPLACE INTO rankings VALUES (?, ?)", ranked)

    def least_recent_first(self, lenses: Iterable[str]) -> list[str]:
        used: dict[str, float] = defaultdict(float)
        if self.path.exists():
            with self._open() as db:
                used.update(db.execute("SELECT name, used FROM lenses"))
        return sorted(lenses, key=used.__getitem__)

    def findings(self) -> list[Remembered]:
        if not self.path.exists():
            return []
        with self._open() as db:
            return [Remembered.model_validate_json(body) for (body,) in db.execute("SELECT body FROM findings")]

    def note_finding(self, finding: Remembered, overrule: bool = False) -> None:
        """Remembers a finding. A stored dismissal is replaced only with `overrule`, which is for a person's word."""
        with self._open() as db:
            db.execute(
                "INSERT INTO findings VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET body = excluded.body "
                "WHERE ? OR json_extract(body, '$.verdict') != 'dismissed'",
                (finding.claim.key, finding.model_dump_json(), overrule),
            )

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(private_file(self.path), timeout=30)) as db:
                (version,) = db.execute("PRAGMA user_version").fetchone()
                if version > FORMAT:
                    raise SupervisorError(f"A newer version wrote the memory {self.path}. Upgrade gated-supervisor.")
                db.executescript(_SCHEMA)
                if version < FORMAT:
                    db.execute(f"PRAGMA user_version = {FORMAT}")
                with db:
                    yield db
        except (sqlite3.Error, ValidationError) as error:
            raise SupervisorError(
                f"Cannot use the memory {self.path}: {error}. If the disk is not full, move that file away; "
                "earlier nights and dismissals are then forgotten."
            ) from error


@cache
def may_be_stronger(model: str, earlier: str) -> bool:
    """Whether `model` may find what `earlier` missed: it is of a higher or unknown family, or a later release."""
    if not earlier or model == earlier:
        return False
    family, earlier_family = _family(model), _family(earlier)
    if family is None or earlier_family is None:
        return True
    if family != earlier_family:
        return family > earlier_family
    return bool(_release(earlier)) and _release(model) > _release(earlier)


def _family(model: str) -> int | None:
    return next((rank for rank, family in enumerate(_FAMILIES) if family in model.lower()), None)


def _release(model: str) -> list[int]:
    """[4, 5] for `claude-sonnet-4-5-20250929`, and nothing for an alias."""
    return [int(number) for number in re.findall(r"-(\d{1,2})\b", model)]


def _look_key(plan: Plan, look: LensRound) -> str:
    """The key under which a look is stored. It includes any special goal or brief, which makes it another look."""
    lens, number = look
    asked = plan.focus + plan.briefs.get(lens, "")
    return f"{lens}:{number}" + (f":{digest(asked)[:8]}" if asked else "")
