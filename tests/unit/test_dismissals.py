"""The committed file of dismissals."""

import pytest
from story import Story, bug

from gate import events as e
from gate.errors import SupervisorError
from gate.git.repo import Repo
from gate.guard.denylist import Denylist
from gate.rules.findings import repeats
from gate.store import dismissals
from gate.store.dismissals import PATH, Dismissal
from gate.store.memory import Remembered
from supervisor.engine.recall import Recall

SOURCE = "def one():\n    return 0\n\n\ndef two():\n    return 0\n"
REPORT = bug("two is wrong", "a.py:6")
ENTRY = Dismissal.of(REPORT, SOURCE, 'it is "meant"\\ to\n[[dismissed]] be \N{SNOWMAN}')


@pytest.mark.parametrize(
    ("source", "line"),
    [
        (SOURCE, 6),
        (f"# one\n# two\n# three\n# four\n{SOURCE}", 10),  # the like line of one() is now where this one was
        (SOURCE.replace("    ", "\t").replace("\n", "\r\n"), 6),
        ("def two():\n    return 0\n\n\ndef one():\n    return 0\n", 2),
        ("def one():\n    return 0\n\n\ndef two():\n    return 2\n", None),
        ("", None),
    ],
)
def test_an_entry_follows_its_line(source, line):
    assert ENTRY.line_in(source) == line


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_sharing_adds_one_entry_and_keeps_what_people_wrote(inside, encoding):
    theirs = '# Ours\r\n[[dismissed]]\r\nfile = "b.py"\r\ntitle = "t"\r\nreason = "r"\r\nby = "me"\r\n'
    inside.write({PATH: ""})
    (inside.root / PATH).write_bytes(theirs.encode(encoding))
    repo = Repo.find(inside.root)
    for _ in range(2):
        dismissals.share(repo, ENTRY)
    first, second = dismissals.committed(repo, inside.commit({}))
    assert (first.file, second.code, second.reason) == ("b.py", "return 0", " ".join(ENTRY.reason.split()))
    assert (inside.root / PATH).read_bytes().startswith(theirs.encode())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[[dismissed]\n", "not valid TOML"),
        ("[dismissed]\n", "only entries"),
        ('[[dismissed]]\nfile = "a"', "1: title"),
    ],
)
def test_a_broken_file_is_named_and_left_as_it_is(inside, text, cause):
    inside.write({PATH: text})
    with pytest.raises(SupervisorError, match=f"dismissed.toml.*{cause}"):
        dismissals.share(Repo.find(inside.root), ENTRY)
    assert (inside.root / PATH).read_text() == text


def test_no_agent_may_write_the_file():
    assert Denylist(["!*"]).covers(PATH) and Denylist().covers(PATH.upper())


def test_only_the_bases_entries_count_and_they_beat_this_clones_memory(inside):
    repo, before = Repo.find(inside.root), inside.commit({"a.py": SOURCE})
    after = inside.commit({PATH: ENTRY.block, "a.py": f"# moved\n{SOURCE}"})

    def recalled(base):
        recall = Recall(repo, Story(base=base).state)
        recall.memory.note_finding(Remembered(claim=REPORT, verdict="confirmed", blob=repo.blob_id(before, "a.py")))
        recall.load(after)
        return bool(repeats(bug("other words", "a.py:7"), recall.ruled_out)), len(recall.left_open(after, []))

    assert (recalled(before), recalled(after)) == ((False, 1), (True, 0))


def test_an_entry_that_came_after_a_run_dismisses_its_finding_unless_a_person_confirmed_that(inside):
    story, repo = Story(base=inside.commit({}), base_ref="refs/heads/main"), Repo.find(inside.root)
    story.confirms("F1", bug(REPORT.title, "a.py:90")).confirms("F2", REPORT).confirms("F3")
    inside.commit({PATH: ENTRY.block})
    assert [event.finding for event in dismissals.due(repo, story.state)] == ["F2"]
    assert dismissals.due(repo, story.tell(e.Confirmed(finding="F2")).state) == []
