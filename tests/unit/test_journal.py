import sqlite3
from contextlib import closing

import anyio
import pytest
from story import checked, plan

from gate import events as e
from gate.redaction import Redactor
from gate.store.journal import Journal, JournalError
from gate.task import Gate
from supervisor.engine.jobs import WANTS
from supervisor.views.summary import summarize

SECRET = "a-secret-value"


@pytest.fixture
def journal(tmp_path):
    with Journal.create(tmp_path / "journal.db", e.Created(plan=plan()), Redactor([SECRET])) as made:
        made.append(e.Started())
        yield made


def tamper(journal, statement):
    with closing(sqlite3.connect(journal.path)) as db, db:
        db.execute(statement)


def ready(journal):
    for event in (
        e.Analyzed(notes=""),
        e.PassEnded(item="goal", status="done", commit="one", changed=True),
        checked("one", claim="goal"),
        e.Verified(commit="one", passed=True, reason=""),
        e.Inspected(commit="one"),
    ):
        journal.append(event)


def test_prose_is_redacted_and_cleaned_and_a_reader_sees_the_same_state(journal):
    journal.append(e.TaskAdded(text=f"use {SECRET} \x1b[2J\ud800é"))
    with Journal(journal.path) as reader:
        assert reader.state.tasks == journal.state.tasks == ["use [redacted] é"]
    assert all(SECRET.encode() not in path.read_bytes() for path in journal.path.parent.iterdir())
    assert {path.stat().st_mode & 0o777 for path in journal.path.parent.iterdir()} == {0o600}


def test_done_is_not_written_over_a_task_that_arrived_first(journal, monkeypatch):
    ready(journal)
    gate, catch_up = Gate(journal, WANTS), journal.catch_up

    def catch_up_and_lose_the_race():
        catch_up()
        monkeypatch.undo()
        with Journal(journal.path) as person:
            person.append(e.TaskAdded(text="one more thing"))

    async def watch():
        with anyio.move_on_after(0.3):
            await gate.watch()

    monkeypatch.setattr(journal, "catch_up", catch_up_and_lose_the_race)
    anyio.run(watch)
    assert journal.state.ending is None and journal.state.tasks == ["one more thing"]


def test_a_driver_refuses_evidence_written_by_anyone_else(journal):
    Gate(journal, WANTS)
    with Journal(journal.path) as forger:
        forger.append(e.Verified(commit="base", passed=True, reason="trust me"))
    with pytest.raises(JournalError, match="Something else wrote a 'verified' event"):
        journal.catch_up()


def test_a_deleted_journal_is_an_error_and_never_done(journal):
    ready(journal)
    journal.path.unlink()
    with pytest.raises(JournalError, match="damaged or missing"):
        anyio.run(Gate(journal, WANTS).watch)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("PRAGMA user_version = 2", "a newer version wrote it"),
        ("UPDATE events SET body = replace(body, 'true', 'false') WHERE kind = 'verified'", "fails its checksum"),
        ("DELETE FROM events WHERE seq = 3", "event 3 is missing"),
        ("DELETE FROM events", "no first event"),
        ("DROP TABLE events", "damaged"),
    ],
)
def test_damage_is_named(journal, statement, message):
    ready(journal)
    tamper(journal, statement)
    with pytest.raises(JournalError, match=message):
        Journal(journal.path)


def test_a_full_disk_is_named(journal, monkeypatch):
    monkeypatch.setattr("gate.store.journal._WAIT_FOR_ROOM", 0)
    journal._db.execute("PRAGMA max_page_count = 1")
    with pytest.raises(JournalError, match="disk is full"):
        journal.append(e.Analyzed(notes="x" * 100_000))
    assert journal.state.notes is None


def test_the_short_way_to_a_summary_gives_the_same_summary(journal):
    for number in range(1, 600):
        journal.append(e.Spent(role="maker", usd=1, total=number))
        journal.append(e.Ticked(seconds=number))
    ready(journal)
    with Journal(journal.path, summary_only=True) as quick:
        assert summarize(quick.state) == summarize(journal.state) and quick.state.budget.usd == 599
