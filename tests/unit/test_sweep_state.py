import pytest
from story import ROW, Story, area, bug, checked, plan

from agents import hunter
from agents.request import Answer
from gate import events as e
from gate.records import Cell, Trial
from gate.rules import agenda, makers
from gate.rules.cells import looks
from gate.rules.decide import decide
from gate.rules.findings import Finding, repeats
from supervisor.engine.jobs import WANTS

LENSES = ["x", "y", "z"]


def sweep(*areas, **fields):
    story = Story(**{"sweep": "until-dry", "lenses": LENSES, "goal_is_task": False} | fields)
    return story.tell(checked("base"), e.AreasPlanned(commit="base", changed=areas or (area(),)))


def sweep_all(story, **result):
    cells = []
    while cell := agenda.next_cell(story.state):
        story.tell(e.WorkStarted(role="hunter", job=cell.lens, commit="base", cell=cell))
        story.tell(e.CellSwept(cell=cell, **result), e.WorkEnded(work=story.state.seq))
        cells.append((cell.area, cell.lens, cell.round))
    return cells


def lands(story, name, commit):
    story.passes(commit, item=name, side_ref="refs/side").tell(checked(commit, claim=name))
    return story.tell(e.FindingFixed(finding=name, trial=Trial(commit=commit, result="passed"), lands=True))


def test_named_lenses_take_turns():
    cells = sweep_all(sweep(area("a"), area("b")))
    assert cells == [("a", "x", 1), ("b", "y", 1), ("a", "z", 1), ("b", "x", 1)]


def test_exhaustive_needs_every_lens_in_two_rounds():
    story = sweep(sweep="exhaustive")
    assert [cell[1:] for cell in sweep_all(story)] == [(lens, number) for number in (1, 2) for lens in LENSES]
    assert story.reviewed("base").ending() == ("done", None)


def test_a_rewrite_reopens_only_its_own_area():
    story = sweep(area("a"), area("b"))
    sweep_all(story)
    story.tell(e.AreasPlanned(commit="base", changed=(area("b", 2),)))
    assert [cell[0] for cell in sweep_all(story)] == ["b", "b"]


def test_a_cell_with_a_confirmed_finding_is_not_dry_and_one_with_a_refuted_finding_is():
    for status, dry in (("confirmed", 0), ("refuted", 1)):
        story = sweep(dry_sweeps=1)
        story.tell(e.FindingReported(finding="F1", claim=bug(), commit="base"))
        assert len(sweep_all(story, findings=("F1",))) == 1 and story.state.coverage.progress == (0, 1)
        story.tell(e.FindingRuled(finding="F1", status=status, by="verifier"))
        assert story.state.coverage.progress == (dry, 1)


def test_a_cell_that_fails_three_times_is_uncovered():
    story = sweep(dry_sweeps=1)
    assert sweep_all(story, failure="no answer") == [("a.py", "x", 1)] * 3
    assert story.reviewed("base").ending() == ("needs-human", "review-failed")


@pytest.mark.parametrize("mode", ["until-dry", "exhaustive"])
def test_shards_partition_the_cells(mode):
    areas = [area(f"file{number}") for number in range(30)]

    def cells(shard):
        planned = plan(sweep=mode, lenses=LENSES, shard=shard)
        return [(each.id, look) for each in areas for look in looks(planned, each)]

    parts = [cells((index, 3)) for index in (1, 2, 3)]
    assert all(parts) and sorted(cell for part in parts for cell in part) == sorted(cells(None))


def test_the_most_severe_goes_first_and_the_seekers_rows_before_that():
    story = sweep().confirms("F1", bug(severity="LOW")).confirms("F2", bug(severity="HIGH"))
    assert makers.next_item(story.state).id == "F2"
    lands(story, "F2", "one").tell(e.Inspected(commit="one", rows=(ROW,)))
    assert makers.next_item(story.state).id == "seeker"


def test_failures_count_against_their_finding_alone():
    story = sweep().confirms("F1").confirms("F2")
    for _ in range(3):
        assert makers.next_item(story.state).id == "F1"
        story.passes("try", item="F1", side_ref="refs/side").tell(checked("try", ok=False, claim="F1"))
        story.tell(e.FixRefused(finding="F1", why="still fails"))
    assert story.ending() == (None, None) and story.state.head == "base" and makers.next_item(story.state).id == "F2"


def test_hunters_do_not_wait_while_a_red_base_is_made_green():
    story = Story(sweep="until-dry", lenses=LENSES, goal_is_task=False).tell(checked("base", ok=False))
    assert makers.next_item(story.state).id == "checks" and agenda.needs_area_plan(story.state)


def test_wind_down_finishes_the_item_in_hand_and_starts_nothing():
    story = sweep(limits={"budget": 100}).confirms("F1").confirms("F2").passes("try", "continue", "F1", side_ref="r")
    story.tell(e.WoundDown(reason="time-budget"))
    assert agenda.next_cell(story.state) is None and makers.next_item(story.state).id == "F1"
    lands(story, "F1", "one").tell(e.AreasPlanned(commit="one", changed=()))
    story.tell(e.Reproduced(finding="F2", trial=Trial(commit="one", result="failed")))
    assert makers.next_item(story.state) is None and story.ending() == (None, None)
    assert story.fixes_hold().reviewed("one").ending() == ("halted", "time-budget")
    assert story.state.reviews.green_commit == "one"


def test_a_maker_that_obeys_the_wind_down_is_not_stuck_and_a_resume_continues_its_fix():
    story = sweep(limits={"budget": 100}).confirms("F1").passes("try", "continue", "F1", side_ref="refs/side")
    story.tell(e.WoundDown(reason="time-budget")).passes("try", "continue", "F1", changed=False, side_ref="refs/side")
    story.reviewed("base")
    assert story.ending() == ("halted", "time-budget") and "is on refs/side" in decide(story.state, 0, WANTS).detail
    item = makers.next_item(story.tell(e.Started(), checked("base")).state)
    assert (item.id, item.draft, item.conversation) == ("F1", "try", "c")


def test_a_finding_whose_reproduction_has_no_place_stays_confirmed_and_needs_a_person():
    story = sweep().confirms("F1").tell(e.FixRefused(finding="F1", why="its path is taken", final=True))
    sweep_all(story)
    assert story.reviewed("base").ending() == ("needs-human", "blocked")
    state = story.tell(e.Started(), checked("base")).state
    assert makers.may_be_mended(state, makers.next_item(state), "base")


def test_a_moved_head_revives_no_finding_that_was_set_aside():
    story = sweep().confirms("F1").passes("try", "blocked", "F1", side_ref="refs/side")
    assert story.tell(e.HeadMoved(commit="one", base="base")).state.backlog.live == []


def test_an_l1_report_proves_its_findings_again_after_a_rebase():
    story = sweep(level="L1").confirms("F1")
    sweep_all(story)
    assert story.ending() == ("done", None)
    story.tell(e.HeadMoved(commit="new", base="new"), checked("new"), e.AreasPlanned(commit="new", changed=()))
    assert story.ending() == (None, None) and makers.next_retry(story.state).id == "F1"
    assert story.tell(e.Reproduced(finding="F1", trial=Trial(commit="new", result="failed"))).ending()[0] == "done"


@pytest.mark.parametrize(
    ("stage", "by", "claim", "expected"),
    [
        ("suspected", "gate", bug("other words", "b.py:9", content="assert  0\n"), True),
        ("confirmed", "verifier", bug("Sum wrong!", "a.py:3", "other", "test_other.py"), True),
        ("confirmed", "verifier", bug("other words", content="other"), True),
        ("fixed", "verifier", bug("other words", content="other"), False),
        ("refuted", "verifier", bug(content="other", path="test_other.py"), True),
        ("refuted", "gate", bug(content="a better test"), False),
        ("confirmed", "verifier", bug("crashes when empty", content="other", path="test_other.py"), False),
        ("confirmed", "verifier", bug(location="a.py:90", content="other", path="test_other.py"), False),
        ("refuted", "person", bug("other words", content="other", path="test_other.py"), True),
    ],
    ids=[
        "same-bytes",
        "same-words",
        "same-test",
        "same-test-after-the-fix",
        "ruled-out",
        "second-try",
        "second-bug-on-the-line",
        "elsewhere",
        "dismissed",
    ],
)
def test_what_counts_as_a_repeat(stage, by, claim, expected):
    assert bool(repeats(claim, [Finding("F1", bug(), "base", stage, by)])) is expected


def test_a_finding_is_run_again_on_a_new_head_even_at_the_pass_cap():
    story = lands(sweep(limits={"max_iters": 1}).confirms("F1").confirms("F2"), "F1", "one")
    story.passes("try", "continue", "F2", side_ref="refs/side")
    assert story.ending() == (None, None) and makers.next_retry(story.state).id == "F2"
    story.tell(e.Reproduced(finding="F2", trial=Trial(commit="one", result="failed")))
    assert story.fixes_hold().reviewed("one").ending() == ("halted", "max-iters")


def test_a_persons_commit_gets_a_set_aside_finding_run_again():
    story = sweep().confirms("F1").passes("base", "blocked", "F1")
    story.tell(e.Started(), e.HeadMoved(commit="theirs", base="base"), checked("theirs"))
    assert makers.may_be_mended(story.state, makers.next_item(story.state), "theirs")


def test_a_maker_that_fails_on_one_finding_goes_on_to_the_next():
    story = sweep().confirms("F1").confirms("F2")
    for _ in range(3):
        story.tell(e.PassStarted(item="F1", conversation="c"), e.AgentFailed(role="maker", why="refused"))
    assert story.ending() == (None, None) and makers.next_item(story.state).id == "F2"


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("a.py line 7", "a.py:7"),
        ("`./a.py`#L7", "a.py:7"),
        ("f() in a.py:6", "a.py:6"),
        ("a.py, in f", "a.py"),
        ("a.py:7-9", "a.py:7-9"),
        ("b/a.py", "b/a.py"),
    ],
)
def test_a_sloppy_location_is_put_in_order(given, expected):
    answer = Answer(structured={"findings": [{"title": "t", "location": given, "severity": "high", "why": ""}]})
    cell = Cell(lens="x", area="a.py", digest="")
    ((claim, _),) = hunter.read(answer, plan(), cell, area(), "/checkout", file_at=lambda _: None).claims
    assert (claim.location, claim.severity) == (expected, "HIGH")
