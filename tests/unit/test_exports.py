"""An exported run is outside input: what is refused, and what is changed before it is believed."""

import contextlib
import gzip
import io
import json
import tarfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from story import ROW, Story, area, bug, checked, plan

from gate import events as e
from gate.errors import SupervisorError
from gate.plan import Check, Review
from gate.records import Trial
from gate.redaction import Redactor
from gate.rules.cells import looks
from gate.store import exports
from gate.store.vetting import Vetter
from supervisor.standalone.exporting import redacted

RELEASED = Path(__file__).parents[1] / "data/de35363/export.tar.gz"
COMMIT = "a" * 40
CREATED = e.Created(plan=plan(base=COMMIT, base_ref="refs/heads/main"))


def journal(*later):
    events = enumerate((CREATED, *later), 1)
    fields = (each if isinstance(each, dict) else {"kind": each.kind} | each.model_dump() for _, each in events)
    return "".join(json.dumps(each | {"seq": seq}) + "\n" for seq, each in enumerate(fields, 1)).encode()


def refusal(path):
    with pytest.raises(SupervisorError) as refused, exports.read(path):
        pass
    assert str(path) in str(refused.value)
    return str(refused.value)


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({}, "holds no journal"),
        ({"journal.jsonl": b""}, "no first event"),
        ({"journal.jsonl": journal()[:-20]}, "damaged"),
        ({"journal.jsonl": b"[" * 100_000}, "damaged"),
        ({"journal.jsonl": journal(e.Started()).replace(b'"seq": 2', b'"seq": 3')}, "event 2 is missing"),
        ({"journal.jsonl": journal({"kind": "ended"})}, "Ended.outcome"),
        ({"journal.jsonl": journal(e.Dismissed(finding="F9", reason=""))}, "event 2 does not follow"),
        ({"journal.jsonl": journal(e.Started(amendments={"base": "--help"}))}, "'--help' cannot be"),
        ({"journal.jsonl": journal(), "../beside": b""}, "not a plain file"),
        (
            {"journal.jsonl": journal(), "manifest.json": b'{"refs": {"../../heads/main": "%s"}}' % COMMIT.encode()},
            "refs",
        ),
        ({"journal.jsonl": journal({"kind": "from-the-future"})}, "Upgrade"),
        ({"manifest.json": b'{"format": 3, "refs": 7}'}, "Upgrade"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_by_name(tmp_path, members, cause):
    exports.write(path := tmp_path / "job.tar.gz", "job", members.items())
    assert cause in refusal(path)


def test_what_is_no_archive_or_no_file(tmp_path):
    (tmp_path / "notes").write_text("plain text")
    assert "is not a file that `supervisor export` wrote" in refusal(tmp_path / "notes")
    assert "Cannot read" in refusal(tmp_path / "absent") and "Cannot read" in refusal(tmp_path)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [({"size": 10**12}, "too large"), ({"type": tarfile.SYMTYPE, "linkname": "elsewhere"}, "not a plain file")],
)
def test_a_member_is_refused_by_its_header(tmp_path, fields, cause):
    member = tarfile.TarInfo("job/logs/one.log")
    for name, value in fields.items():
        setattr(member, name, value)
    (path := tmp_path / "job.tar.gz").write_bytes(gzip.compress(member.tobuf()))
    assert cause in refusal(path)


def test_many_small_members_add_up(tmp_path, monkeypatch):
    monkeypatch.setattr(exports, "MOST_BYTES", 100_000)
    exports.write(path := tmp_path / "job.tar.gz", "job", ((f"other/{n}", bytes(10_000)) for n in range(20)))
    assert "too large" in refusal(path)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(10, RELEASED.stat().st_size - 1), st.booleans())
def test_a_file_that_is_cut_or_changed_anywhere_is_refused_or_reads_the_same(tmp_path_factory, place, is_cut):
    whole = RELEASED.read_bytes()
    changed = whole[:place] + (b"" if is_cut else bytes([whole[place] ^ 0x10]) + whole[place + 1 :])
    (path := tmp_path_factory.mktemp("damaged") / "job.tar.gz").write_bytes(changed)
    with contextlib.suppress(SupervisorError), exports.read(path):
        assert gzip.GzipFile(fileobj=io.BytesIO(changed)).read() == gzip.decompress(whole)


@pytest.mark.parametrize(
    "event",
    [
        e.HeadMoved(commit="--output=file", base=COMMIT),
        e.Reproduced(finding="F1", trial=Trial(commit="main", result="passed")),
        e.PassEnded(item="F1", status=None, commit=COMMIT, changed=True, side_ref="refs/heads/main"),
        e.PassEnded(item="F1", status=None, commit=COMMIT, changed=True, side_ref="refs/supervisor/job/../other/head"),
        e.PassStarted(item="F1", conversation="c", workspace="../elsewhere"),
        e.FindingReported(finding="F1\nCloses #1", claim=bug(), commit=COMMIT),
        e.AreasPlanned(commit=COMMIT, changed=(area(),)),
        e.Spent(role="maker", usd=1, total=-1000),
        e.Spent(role="maker", usd=1, total=float("nan")),
        e.Created(plan=CREATED.plan.model_copy(update={"review": Review(ref="x", commit="-x")})),
    ],
    ids=lambda event: event.kind,
)
def test_a_field_that_the_run_would_act_on_is_checked(event):
    with pytest.raises(ValueError, match="cannot be a record's"):
        Vetter("job").vetted(event)


def test_an_agents_words_pass_as_they_are():
    inspected = e.Inspected(commit=COMMIT, rows=(ROW,))
    assert Vetter("job").vetted(inspected) == inspected


def test_refs_and_advice_follow_a_new_name_and_no_conversation_is_the_users():
    vetter, side_ref = Vetter("job", "mine"), "refs/supervisor/job/attempts/F1-aaaa"
    ended = e.PassEnded(item="F1", status=None, commit=COMMIT, changed=True, side_ref=side_ref, left_out="a b.txt")
    assert vetter.vetted(ended).side_ref == "refs/supervisor/mine/attempts/F1-aaaa"
    halted = e.Ended(outcome="halted", commit=COMMIT, detail="A job is left. Run `supervisor run job --resume`.")
    assert vetter.vetted(halted).detail == "A job is left. Run `supervisor run mine --resume`."
    assert len(vetter.vetted(e.PassStarted(item="F1", conversation="*")).conversation) == 36


def test_a_reproduction_keeps_a_made_up_password_and_loses_a_real_one():
    text = "parse('https://me:made-up@example.org'), real-secret-1"
    event = e.FindingReported(finding="F1", claim=bug(title=text, content=text), commit=COMMIT)
    claim = redacted(event, Redactor(["real-secret-1"]))["claim"]
    assert claim["repro"]["content"] == text.replace("real-secret-1", "[redacted]") and "made-up" not in claim["title"]


def test_what_was_passed_or_accepted_elsewhere_does_not_count():
    story = Story(checks=[Check(id="t", cmd="test"), Check(id="looks", human_required=True)])
    story.claims("one").reviewed("one").tell(e.Accepted(commit="one"))
    assert story.ending() == ("done", None)
    story.tell(e.Imported(plan=story.state.plan, source="job.tar.gz"), e.Started(), checked("one"))
    assert story.ending() == (None, None), "the reviewers have yet to speak here"
    assert story.reviewed("one").ending() == ("needs-human", "human-required")


def test_a_finding_whose_proof_does_not_hold_here_is_only_suspected():
    story = Story(goal_is_task=False).confirms("F1").confirms("F2", bug(content="other"))
    story.tell(e.Imported(plan=story.state.plan, source="job.tar.gz"), e.Started())
    for name, result in zip(list(story.state.to_prove_again), ("passed", "failed"), strict=True):
        story.tell(e.ProvedAgain(finding=name, trial=Trial(commit="base", result=result)))
    assert [finding.status for finding in story.state.findings.values()] == ["suspected", "confirmed"]
    assert list(story.state.backlog.items) == ["F2"] and not story.state.to_prove_again


def test_an_exhaustive_sweeps_area_belongs_to_one_shard():
    shards = [
        plan(sweep="exhaustive", lenses=["x", "y", "z"], shard=(index, 3), shards_by_area=True) for index in (1, 2, 3)
    ]
    for number in range(10):
        assert sorted(len(looks(shard, area(f"file{number}"))) for shard in shards) == [0, 0, 6]
