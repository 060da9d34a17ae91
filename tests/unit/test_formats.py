"""What a release stored opens whole. Never edit a folder in tests/data: add one for a new release."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from story import area, plan

from gate.events import KINDS
from gate.store.journal import Journal
from gate.store.memory import Memory, versions_of
from supervisor.planning import config
from supervisor.views.summary import summarize

DATA = Path(__file__).parents[1] / "data"
each_release = pytest.mark.parametrize("stored", [DATA / "format-1", DATA / "de35363"], ids=lambda path: path.name)


def database(stored, name, tmp_path):
    with closing(sqlite3.connect(path := tmp_path / f"{name}.db")) as db:
        db.executescript((stored / f"{name}.sql").read_text())
    return path


def within(old, new):
    """Later versions may add fields, and may lose none."""
    if isinstance(old, dict):
        return all(key in new and within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(within, old, new))
    return old == new


@each_release
def test_the_journal(stored, tmp_path):
    with closing(sqlite3.connect(path := database(stored, "journal", tmp_path))) as db:
        bodies = [json.loads(body) for (body,) in db.execute("SELECT body FROM events ORDER BY seq")]
    with Journal(path) as journal:
        assert within(bodies, [event.model_dump(mode="json") for event in journal.events()])
        assert within(
            json.loads((stored / "summary.json").read_text()), summarize(journal.state).model_dump(mode="json")
        )


def test_the_first_memory(tmp_path):
    memory = Memory(database(DATA / "format-1", "memory", tmp_path))
    key, strongest = versions_of(area())["a.py"].key, plan(lenses=["boundary"], roles={"hunter": {"model": "opus"}})
    assert memory.marks(strongest, [key])[key].dry == {("boundary", 1)}
    assert [(known.verdict, known.commit) for known in memory.findings()] == [("fixed", "two"), ("dismissed", None)]


def test_the_second_memory(tmp_path):
    memory = Memory(database(DATA / "de35363", "memory", tmp_path))
    assert [known.verdict for known in memory.findings()] == ["fixed", "fixed", "confirmed", "closed"]


def test_the_kinds_of_event_that_neither_journal_has():
    for kind, body in json.loads((DATA / "de35363/other-events.json").read_text()).items():
        assert within(body, KINDS[kind].model_validate(body).model_dump(mode="json"))


def settings_of(release):
    return config.Settings.model_validate(config.layer(config.read_toml(DATA / release / "config.toml"), "stored"))


def test_the_configs():
    first, second = settings_of("format-1"), settings_of("de35363")
    assert (first.tier, first.limits.budget, first.checks[0].repeat) == ("light", 3600, 2)
    assert (second.min_severity, second.limits.leads, second.oracle.exempt) == ("MEDIUM", 60, ["scripts/"])
