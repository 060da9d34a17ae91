"""What the terminal says when a run ends."""

import math

import pytest
from story import Night, Story, bug

from gate import events as e
from gate.plan import ListedTask
from gate.records import Trial
from supervisor.views import ending, ranking
from supervisor.views.summary import summarize

QUESTION = "Should it round up? " * 30 + "Or down?"


def night(fixed, detail=""):
    story = Story(sweep="until-dry", goal_is_task=False)
    for number in range(1, fixed + 2):
        story.confirms(f"F{number}", bug(title=f"bug {number} " * 30))
    for number in range(2, fixed + 2):
        story.tell(e.FindingFixed(finding=f"F{number}", trial=Trial(commit="base", result="passed")))
    story.passes("base", "blocked", "F1", changed=False, summary=QUESTION)
    story.tell(e.Ended(outcome="needs-human", reason="blocked", detail=detail, commit="base"))
    return summarize(story.state)


def test_it_leads_with_what_was_won():
    assert ending.on_one_screen(night(25), 80, 20)[0].strip() == "25 bugs fixed, 1 question for you"


def test_a_question_is_whole_and_has_its_command():
    lines = [line.strip() for line in ending.in_full(night(2))]
    assert QUESTION in lines
    assert "Answer it: supervisor confirm job F1 'YOUR ANSWER'" in lines


@pytest.mark.parametrize("detail", ["", "a line\n" * 200, "one long line " * 900])
@pytest.mark.parametrize(("columns", "rows"), [(80, 20), (60, 14), (200, 50)])
def test_a_hundred_findings_fit_a_screen(columns, rows, detail):
    lines = ending.on_one_screen(night(99, detail), columns, rows)
    assert sum(math.ceil(len(line) / columns) for line in lines) <= rows
    assert "  For all of it: supervisor status job" in lines


def test_the_worst_bug_and_the_command_survive_a_small_screen():
    story = Night()
    for number in range(1, 61):
        story.confirms(f"F{number}", bug(title=f"bug {number}", severity="CRITICAL" if number == 60 else "LOW"))
        story.tell(e.FindingFixed(finding=f"F{number}", trial=Trial(commit=f"c{number}", result="passed"), lands=True))
    story.tell(e.Ended(outcome="halted", reason="time-budget", detail="Used 1h.\nStill missing: x", commit="c60"))
    lines = [line.strip() for line in ending.on_one_screen(summarize(story.state), 80, 20)]
    assert next(line for line in lines if "fixed:" in line) == "CRITICAL F60 fixed: bug 60 (a.py:1)"
    assert lines[0] == "60 bugs fixed" and lines[-1] == "supervisor harvest job --min-severity MEDIUM"


def test_a_bug_that_was_reported_twice_counts_once_at_its_worse_grade():
    story = Night().confirms("F1", bug(severity="LOW")).confirms("F2", bug(severity="HIGH"))
    story.tell(*(e.FindingFixed(finding=name, trial=Trial(commit="c", result="passed")) for name in ("F1", "F2")))
    story.state.findings["F2"].same_as = "F1"
    summary = summarize(story.state)
    assert [(each.id, each.severity) for each in ranking.bugs(summary)] == [("F1", "HIGH")]
    assert ranking.what_was_won(summary) == "1 bug fixed" and summary.findings[1].same_as == "F1"


def test_a_bug_that_only_a_dismissed_fix_mends_is_not_counted_as_fixed():
    story, trial = Night(2), Trial(commit="c", result="passed")
    story.tell(e.FindingFixed(finding="F1", trial=trial, lands=True), e.FindingFixed(finding="F2", trial=trial))
    story.state.findings["F2"].same_as = "F1"
    summary = summarize(story.tell(e.Dismissed(finding="F1", reason="intended")).state)
    assert (summary.findings[1].status, summary.findings[1].commit) == ("confirmed", None)
    assert ranking.what_was_won(summary) == "1 bug confirmed and not fixed"


def test_the_screen_says_waiting_and_dismissed_and_never_fixed_of_an_unmerged_fix():
    story = Night(2).proves("F3").tell(e.Dismissed(finding="F1", reason="intended"))
    story.tell(e.FindingFixed(finding="F2", trial=Trial(commit="c", result="passed"), linked="supervisor/earlier"))
    summary = summarize(story.state)
    screen = "\n".join(ending.in_full(summary))
    assert "F1 dismissed" in screen and "F3 waiting" in screen and "fixed" not in screen
    assert [finding.status for finding in summary.findings] == ["refuted", "fixed", "suspected"]


def test_the_blocked_task_and_those_never_started_are_named_on_a_small_screen():
    story = Story(goal_is_task=False).tell(e.TasksListed(tasks=[ListedTask(title=f"job {n}") for n in range(20)]))
    story.passes("base", "blocked", "T2", changed=False, summary="Which currency?")
    story.tell(e.TaskDone(item="T1", commit="one", lands=True), e.Ended(outcome="halted", commit="one"))
    lines = [line.strip() for line in ending.on_one_screen(summarize(story.state), 80, 20)]
    assert lines[:3] == [
        "1 of 20 tasks done, 1 question for you",
        "Blocked: T2",
        "Not started: " + ", ".join(f"T{n}" for n in range(3, 21)),
    ]
    assert sum(math.ceil((len(line) + 2) / 80) for line in lines) <= 20


def test_an_ending_that_fits_is_whole():
    assert ending.on_one_screen(night(2), 200, 20) == ending.in_full(night(2))
