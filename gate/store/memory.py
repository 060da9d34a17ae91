"""What earlier runs in a repository learned, keyed by content. This is a stored format."""

import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from gate.errors import SupervisorError
from gate.files import private_file
from gate.plan import SWEEP_GOAL, Plan, Record
from gate.records import Area, Claim, digest
from gate.rules.cells import Look

FORMAT = 1
_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS dry (file TEXT, look TEXT, PRIMARY KEY (file, look)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS lenses (name TEXT PRIMARY KEY, used REAL NOT NULL);
CREATE TABLE IF NOT EXISTS findings (key TEXT PRIMARY KEY, body TEXT NOT NULL);
PRAGMA user_version = {FORMAT};
"""

Verdict = Literal["undecided", "unproved", "confirmed", "fixed", "refuted", "dismissed", "closed"]


class Remembered(Record):
    claim: Claim
    verdict: Verdict
    why: str = ""
    blob: str | None = None  # the cited file when it was ruled on; a refutation lapses when that changes
    branch: str | None = None
    commit: str | None = None  # where it was fixed, passed or proved nothing; elsewhere it still stands


class Memory:
    """Each call opens the file anew: runs in several processes share it."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def dry(self, plan: Plan, areas: Iterable[Area]) -> dict[str, tuple[Look, ...]]:
        """Marks are per file, so they hold even where a later night draws the areas differently."""
        if plan.fresh or not self.path.exists():
            return {}
        marks = {_mark(plan, (lens, number)): (lens, number) for lens in plan.lenses for number in (1, 2)}
        found = {}
        with self._open() as db:
            for area in areas:
                keys = area.contents
                query = (
                    f"SELECT look FROM dry WHERE file IN ({','.join('?' * len(keys))}) GROUP BY look HAVING count() = ?"
                )
                if looks := tuple(marks[look] for (look,) in db.execute(query, (*keys, len(keys))) if look in marks):
                    found[area.digest] = looks
        return found

    def note_cells(self, plan: Plan, cells: Iterable[tuple[Area, Look]]) -> None:
        with self._open() as db:
            for area, look in cells:
                rows = [(key, _mark(plan, look)) for key in area.contents]
                db.executemany("INSERT OR IGNORE INTO dry VALUES (?, ?)", rows)
                db.execute("INSERT OR REPLACE INTO lenses VALUES (?, ?)", (look[0], time.time()))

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

    def note_finding(self, finding: Remembered) -> None:
        claim = finding.claim
        key = digest(*claim.repro.content.split()) if claim.repro else digest(claim.file, claim.title)
        with self._open() as db:
            db.execute(
                "INSERT INTO findings VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET body = excluded.body "
                "WHERE json_extract(body, '$.verdict') != 'dismissed'",
                (key, finding.model_dump_json()),
            )

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(private_file(self.path), timeout=30)) as db:
                (version,) = db.execute("PRAGMA user_version").fetchone()
                if version > FORMAT:
                    raise SupervisorError(f"A newer version wrote the memory {self.path}. Upgrade gated-supervisor.")
                if version < FORMAT:
                    db.executescript(_SCHEMA)
                with db:
                    yield db
        except (sqlite3.Error, ValidationError) as error:
            raise SupervisorError(
                f"Cannot use the memory {self.path}: {error}. If the disk is not full, move that file away; "
                "earlier nights and dismissals are then forgotten."
            ) from error


def _mark(plan: Plan, look: Look) -> str:
    """A cell that was dry for one question is not dry for another: a special goal or brief is part of the key."""
    lens, number = look
    asked = ("" if plan.goal == SWEEP_GOAL or plan.goal_is_task else plan.goal) + plan.briefs.get(lens, "")
    return f"{lens}:{number}" + (f":{digest(asked)[:8]}" if asked else "")
