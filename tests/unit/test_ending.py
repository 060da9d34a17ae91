"""What the terminal says when a run ends."""

import math

import pytest
from story import Story, bug

from gate import events as e
from gate.records import Trial
from supervisor.views import ending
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


def test_an_ending_that_fits_is_whole():
    assert ending.on_one_screen(night(2), 120, 20) == ending.in_full(night(2))
