"""A run's append-only journal, in SQLite, and the state folded from it."""

import json
import os
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Self, TypeVar

from gate.errors import SupervisorError
from gate.events import KINDS, Created, Event, Spent, Ticked
from gate.redaction import Redactor
from gate.rules.fold import apply
from gate.rules.state import State

FORMAT = 1
_WAIT_FOR_ROOM = 3  # seconds on a full disk, while the command that filled it is stopped and its files are removed
_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE)
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
CREATE TABLE events (seq INTEGER PRIMARY KEY, kind TEXT NOT NULL, body TEXT NOT NULL, crc INTEGER NOT NULL);
CREATE INDEX events_by_kind ON events (kind, seq);
PRAGMA user_version = {FORMAT};
"""
_ALL = "SELECT seq, kind, body, crc FROM events"
_SHORT = 1000  # a journal this short is read whole even for a summary, which also proves it undamaged

E = TypeVar("E", bound=Event)


class JournalError(SupervisorError):
    pass


class Journal:
    """Any process may append; the primary key on `seq` makes each append a compare-and-swap."""

    def __init__(self, path: Path, redact: Redactor | None = None, *, summary_only: bool = False) -> None:
        self.path = path
        self.redact = redact or Redactor.of(os.environ)
        self.listeners: list[Callable[[Event], None]] = []
        self.driving = False  # this process drives the run, so others may append only a person's requests
        with self._errors():
            self._inode = path.stat().st_ino
            self._db = _connect(path)
        try:
            self.state = self._load(summary_only)
        except BaseException:
            self.close()
            raise

    @classmethod
    def create(cls, path: Path, first: Created, redact: Redactor, later: Sequence[Event] = ()) -> Self:
        """Writes a new journal aside and renames it into place, so one that exists has all these events.

        An event that already has a time, as an imported one does, keeps it.
        """
        draft = path.with_suffix(".new")
        try:
            draft.unlink(missing_ok=True)
            draft.touch(mode=0o600)
            db = _connect(draft)
            try:
                db.executescript(_SCHEMA)
                _commit(db, [first, *later], 1, redact, keep_times=True)
            finally:
                db.close()
            for stale in ("-wal", "-shm"):
                Path(f"{path}{stale}").unlink(missing_ok=True)
            draft.replace(path)
        except (sqlite3.Error, OSError) as error:
            raise JournalError(f"Cannot create {path}: {error}. Check the disk's free space.") from error
        return cls(path, redact)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    def append(self, event: E) -> E:
        while (stored := self.append_if_unchanged(event)) is None:
            self.catch_up()
        return stored

    def append_if_unchanged(self, event: E) -> E | None:
        """Appends the event, or returns None if the journal holds events that `state` has not seen."""
        stored = self.append_all_if_unchanged([event])
        return stored[0] if stored else None

    def append_all_if_unchanged(self, events: Sequence[E]) -> list[E] | None:
        """Like `append_if_unchanged` for several events, in one transaction, so that a kill leaves all or none."""
        with self._errors():
            try:
                bodies = _commit(self._db, events, self.state.seq + 1, self.redact)
            except sqlite3.IntegrityError:
                return None
        # They are folded as stored, redacted and clipped, so that a resumed run gets the same state.
        stored = [event.model_validate(json.loads(body)) for event, body in zip(events, bodies, strict=True)]
        for event in stored:
            self._fold(event)
        return stored

    def catch_up(self) -> None:
        """Folds what other processes appended, and notices a journal that was removed or replaced."""
        with self._errors():
            if self.path.stat().st_ino != self._inode:
                raise ValueError("the file was replaced")
        for event in list(self.events(after=self.state.seq)):
            if self.driving and not event.by_person:
                raise JournalError(f"Something else wrote a '{event.kind}' event to {self.path}. Start a new run.")
            self._fold(event)

    def events(self, after: int = 0) -> Iterator[Event]:
        with self._errors():
            for expected, row in enumerate(self._db.execute(f"{_ALL} WHERE seq > ? ORDER BY seq", (after,)), after + 1):
                if row[0] != expected:
                    raise ValueError(f"event {expected} is missing")
                yield self._decode(*row)

    def _fold(self, event: Event) -> None:
        apply(self.state, event)
        for listener in self.listeners:
            listener(event)

    def _load(self, summary_only: bool) -> State:
        with self._errors():
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                raise self._newer(f"has format {version}, and this version reads up to {FORMAT}")
            (last,) = self._db.execute("SELECT max(seq) FROM events").fetchone()
            events = self._summary_events() if summary_only and (last or 0) > _SHORT else self.events()
            first = next(events, None)
            if version < 1 or not isinstance(first, Created):
                raise ValueError("it has no first event")
            state = State.new(first)
            for event in events:
                apply(state, event)
            return state

    def _summary_events(self) -> Iterator[Event]:
        """The events that a summary needs. Spent and Ticked carry running totals, so the last of each is enough."""
        kinds = [kind for kind, event in KINDS.items() if not event.bulk]
        rows = self._db.execute(f"{_ALL} WHERE kind IN ({','.join('?' * len(kinds))})", kinds).fetchall()
        for kind in (Spent.kind, Ticked.kind):
            rows += self._db.execute(f"{_ALL} WHERE kind = ? ORDER BY seq DESC LIMIT 1", (kind,))
        return (self._decode(*row) for row in sorted(rows))

    def _decode(self, seq: int, kind: str, body: str, crc: int) -> Event:
        if _checksum(seq, kind, body) != crc:
            raise ValueError(f"event {seq} fails its checksum")
        if kind not in KINDS:
            raise self._newer(f"holds an unknown '{kind}' event")
        return KINDS[kind].model_validate(json.loads(body))

    def _newer(self, how: str) -> JournalError:
        return JournalError(f"The journal {self.path} {how}: a newer version wrote it. Upgrade gated-supervisor.")

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, ValueError, KeyError) as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_BUSY):
                raise JournalError(
                    f"Cannot write the journal {self.path}: {error}. If the disk is full, free some space; "
                    "then continue with `supervisor run --resume`."
                ) from error
            raise JournalError(
                f"The journal {self.path} is damaged or missing ({error}). Commits on the run's branch are safe; "
                "start a new run from it with --base."
            ) from error


def _connect(path: Path) -> sqlite3.Connection:
    db = sqlite3.connect(
        f"{path.absolute().as_uri()}?mode=rw", uri=True, isolation_level=None, timeout=10, check_same_thread=False
    )
    db.execute("PRAGMA synchronous = NORMAL")  # survives a kill; a power cut can lose the last events, never corrupt
    return db


def _commit(
    db: sqlite3.Connection, events: Sequence[Event], first_seq: int, redact: Redactor, keep_times: bool = False
) -> list[str]:
    """Stores the events in one transaction, and returns them as stored. On a full disk it waits for room."""
    deadline = time.monotonic() + _WAIT_FOR_ROOM
    while True:
        try:
            with db:  # SQLite writes at the COMMIT, so the whole transaction is what may have to be repeated
                db.execute("BEGIN IMMEDIATE")
                return [
                    _insert(db, event, seq, redact, (keep_times and event.time) or time.time())
                    for seq, event in enumerate(events, first_seq)
                ]
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode not in _NO_ROOM or time.monotonic() > deadline:
                raise
            time.sleep(0.1)


def _insert(db: sqlite3.Connection, event: Event, seq: int, redact: Redactor, when: float) -> str:
    body = json.dumps(event.model_dump(context=redact) | {"seq": seq, "time": when}, separators=(",", ":"))
    db.execute("INSERT INTO events VALUES (?, ?, ?, ?)", (seq, event.kind, body, _checksum(seq, event.kind, body)))
    return body


def _checksum(seq: int, kind: str, body: str) -> int:
    return zlib.crc32(f"{seq} {kind} {body}".encode())
