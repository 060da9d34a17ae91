"""The rules for several makers, from events alone."""

import pytest
from story import ROW, Night, bug, checked

from agents import maker
from gate import events as e
from gate.records import Trial, WorkKind
from gate.rules import agenda, fixing, landed, makers
from gate.survey.symbols import function_at


class Crowd(Night):
    def __init__(self, findings=0, **limits):
        super().__init__(findings, limits={"jobs": 3} | limits)

    def starts(self):
        """Starts every pass that may start, and returns their items."""
        started = []
        while item := makers.next_item(self.state):
            tip = fixing.tip(self.state)
            self.tell(e.WorkStarted.of(WorkKind.PASS, tip, item.id))
            workspace = self.state.shift.workspaces[item.id]
            self.tell(e.PassStarted(item=item.id, conversation=item.id, onto=tip, workspace=workspace))
            started.append(item.id)
        return started

    def ends(self, name, status="done"):
        work = next(work for work in self.state.shift.in_flight.values() if work.about == name)
        ended = e.PassEnded(item=name, status=status, commit=name.lower(), changed=True, side_ref=f"refs/{name}")
        return self.tell(ended, e.WorkEnded(work=work.seq))

    def finds_mended(self, name, by):
        return self.tell(e.FoundMended(finding=name, commit=by.lower(), parent=by.lower(), same_as=by))


def test_as_many_makers_as_jobs_take_the_worst_bugs_each_in_a_workspace_of_its_own():
    night = Crowd(3).confirms("F4", bug(location="b.py:1", severity="HIGH"))
    assert night.starts() == ["F4", "F1", "F2"]
    assert list(night.state.shift.workspaces.values()) == ["workspace", "workspace-2", "workspace-3"]


def test_fixes_board_as_they_finish_and_the_later_one_is_replayed():
    night = Crowd(2)
    night.starts()
    assert night.ends("F2").ends("F1").riding == ["F2", "F1"]
    assert fixing.next_replay(night.state).finding == "F1"


def test_a_makers_failure_is_charged_to_its_own_item():
    night = Crowd(2)
    night.starts()
    night.tell(e.AgentFailed(role="maker", why="it crashed", finding="F1"))
    assert [item.failures for item in night.state.backlog.items.values()] == [1, 0]


@pytest.mark.parametrize(
    ("location", "function", "waits"),
    [("a.py:12", "", True), ("a.py:90", "parse", True), ("a.py:90", "render", False), ("b.py:10", "parse", False)],
)
def test_a_bug_waits_for_the_maker_in_its_function_or_beside_its_line(location, function, waits):
    night = Crowd(1).confirms("F2", bug(location=location))
    night.state.findings["F1"].function, night.state.findings["F2"].function = "parse", function
    assert night.starts() == (["F1"] if waits else ["F1", "F2"])
    assert night.ends("F1").starts() == (["F2"] if waits else [])


@pytest.mark.parametrize(
    ("path", "source", "expected"),
    [
        ("a.py", "class A:\n    def __init__(self):\n        key = lambda: HERE\n", "A.__init__"),
        ("a.py", "def f():\n    pass\nx = HERE\n", ""),
        ("a.js", "(function () {\n  const parse = () => {\n    HERE\n  }\n})()\n", "parse"),
        ("a.go", "package a\nfunc Parse() {\n\tHERE()\n}\n", "Parse"),
        ("a.rs", "impl A {\n    fn new() {\n        HERE\n    }\n}\n", "A.new"),
        ("a.rb", "def parse(text)\n  text.strip\n  HERE\nend\n", "parse"),
    ],
)
def test_the_function_that_holds_a_line(path, source, expected):
    assert function_at(path, source.encode(), 3) == expected


def test_a_maker_is_told_who_is_at_work_in_its_file():
    night = Crowd(2)
    night.starts()
    prompt = maker.request(night.state, night.state.backlog.items["F2"], print).prompt
    assert "F1 [another maker is fixing it now] a.py:10" in prompt


def test_an_unfinished_item_goes_back_to_its_own_workspace():
    night = Crowd(2)
    night.starts()
    assert night.ends("F1").ends("F2", "continue").starts() == ["F2"]
    assert night.state.shift.workspaces == {"F2": "workspace-2"}


def test_work_that_moves_the_head_waits_for_every_maker_and_then_runs_alone():
    night = Crowd(1)
    night.starts()
    night.tell(e.Inspected(commit="base", rows=(ROW,))).confirms("F2", bug(location="b.py:1"))
    assert night.starts() == []
    assert night.ends("F1", "blocked").starts() == ["seeker"]


def test_passes_under_way_count_against_the_cap_and_do_not_end_the_run():
    night = Crowd(3, max_iters=2)
    assert night.starts() == ["F1", "F2"]
    assert night.ending() == (None, None)


def test_a_night_that_lands_its_fixes_never_reaches_the_cap():
    night = Crowd(3, max_iters=1)
    for name in ("F1", "F2", "F3"):
        assert night.starts() == [name]
        assert not agenda.is_closing(night.ends(name).state)
        night.reproduces(name).reviews(name).tell(checked(name.lower())).lands()
    assert night.finishes_hunting().reviewed("f3").ending() == ("done", None)


def test_one_makers_last_word_at_the_wind_down_does_not_stop_another():
    night = Crowd(2)
    night.starts()
    night.ends("F1", "continue").ends("F2", "continue").tell(e.WoundDown(reason="time-budget"))
    assert night.passes("f1", "continue", "F1", changed=False, side_ref="refs/F1").starts() == ["F2"]


def test_a_bug_that_another_fix_mends_lands_as_that_fixs():
    night = Crowd(2).readies("F1").finds_mended("F2", by="F1").reproduces("F2").tell(checked("f1"))
    for fix in fixing.next_landing(night.state):
        night.tell(e.FindingFixed(finding=fix.finding, trial=fix.green, lands=fix.commit != fix.parent))
    first, second = night.state.findings.values()
    assert (second.status, second.same_as, second.commit) == ("fixed", "F1", "f1")
    assert (landed.fixes(night.state), landed.mended_by(night.state, first)) == ([first], [first, second])


def test_it_is_open_again_if_that_fix_is_rejected():
    night = Crowd(2).boards("F1").finds_mended("F2", by="F1").reviews("F1", passed=False)
    assert (night.riding, night.starts()) == ([], ["F1", "F2"])


def test_a_fix_that_fails_with_a_joined_test_tries_again_without_it():
    night = Crowd(2).readies("F1").finds_mended("F2", by="F1")
    night.tell(e.FixExtended(finding="F1", test_of="F2", commit="joined", side_ref="refs/joined"))
    night.tell(e.FixRefused(finding="F1", why="the linter refuses the test"))
    assert (fixing.next_fix_trial(night.state).commit, night.state.backlog.items["F1"].failures) == ("f1", 0)


def test_a_fix_whose_conflict_has_gone_boards_again_with_its_review():
    night = Crowd(1).readies("F1").tell(e.FixRefused(finding="F1", why="it conflicts", blameless=True, conflict=True))
    night.tell(e.FixReplayed(finding="F1", commit="again", parent="base", side_ref="refs/again"))
    assert (night.riding, night.starts()) == (["F1"], [])
    assert not night.state.train.find("F1").needs_review


def test_a_bug_that_no_maker_will_take_is_tried_once_the_train_has_landed():
    night = Crowd(2).tell(e.FixRefused(finding="F2", why="no", final=True)).readies("F1")
    assert makers.next_retry(night.state) is None
    assert makers.next_retry(night.tell(checked("f1")).lands().state).id == "F2"
    night.tell(e.Reproduced(finding="F2", trial=Trial(commit="f1", result="failed")))
    assert makers.next_retry(night.state) is None
