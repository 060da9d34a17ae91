"""The search for what a fix needs, and what signing does to a run's state."""

import anyio
import pytest
from story import Story

from gate import events as e
from gate.rules import evidence
from supervisor.engine.pieces import with_needs

FIXES = [f"F{number}" for number in range(1, 33)]


def search(wanted, needs):
    """What `wanted` ends up with, and how many different sets were tried."""
    tried = set()

    async def works(chosen):
        tried.add(chosen)
        return all(set(needs.get(name, ())) <= chosen for name in chosen)

    return anyio.run(with_needs, frozenset([wanted]), FIXES, works), len(tried)


@pytest.mark.parametrize(
    ("needs", "expected"),
    [
        ({}, {"F20"}),
        ({"F20": ["F7"], "F7": ["F2"]}, {"F2", "F7", "F20"}),
        ({"F20": ["F3", "F30"]}, {"F3", "F20", "F30"}),
        ({"F20": ["F4"], "F1": ["F12"]}, {"F4", "F20"}),
        ({"F20": ["never made"]}, None),
    ],
)
def test_a_fix_gets_what_it_needs_and_no_more(needs, expected):
    assert search("F20", needs)[0] == expected


def test_one_need_among_32_fixes_takes_few_trials():
    assert search("F20", {"F20": ["F7"]})[1] <= 8


def signed_story():
    story = Story().claims("one").reviewed("one").tell(e.Pushed(branch="b", commit="one"))
    story.tell(e.Ended(outcome="done", reason=None, detail="", commit="one", seconds=1))
    return story.tell(e.HeadMoved(commit="signed", base="base", renamed={"one": "signed"}, signed=True))


def test_a_signed_copy_takes_over_the_verdict():
    state = signed_story().state
    assert (state.head, state.ending.commit, state.reviews.green_commit) == ("signed", "signed", "signed")
    assert evidence.is_green(state, "signed")


def test_signing_does_not_change_what_is_on_the_remote():
    assert signed_story().state.pushed == {"b": "one"}
