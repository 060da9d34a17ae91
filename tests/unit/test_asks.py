"""Which of a pull request's failed checks become tasks."""

from types import SimpleNamespace
from unittest.mock import AsyncMock

import anyio

from supervisor.engine.forge.feedback import CiCheck
from supervisor.standalone.following.asks import TRIES_AT_A_CHECK, new_asks


def asks_of(tip, link, taken=(), log="it broke"):
    pull = SimpleNamespace(
        failed_checks=AsyncMock(return_value=[CiCheck(name="tests", bucket="fail", link=link)]),
        log_of=AsyncMock(return_value=log),
        open_threads=AsyncMock(return_value=[]),
    )
    return anyio.run(new_asks, pull, tip, [ask.feedback for ask in taken])


def test_a_failure_is_not_taken_again_after_a_rerun_or_before_the_next_commit_is_checked():
    taken, _ = asks_of("one", "job/1")
    assert "it broke" in taken[0].task.body
    assert asks_of("one", "job/2", taken) == asks_of("two", "job/1", taken) == ([], [])


def test_a_check_that_fails_on_every_commit_is_left_to_a_person():
    taken = []
    for number in range(TRIES_AT_A_CHECK + 1):
        asks, notes = asks_of(f"commit {number}", f"job/{number}", taken)
        taken += asks
    assert len(taken) == TRIES_AT_A_CHECK and "left to you" in notes[0]


def test_a_failure_whose_log_is_still_to_come_waits():
    asks, notes = asks_of("one", "job/1", log=None)
    assert not asks and "later round" in notes[0]


def test_a_long_log_keeps_its_end():
    (ask,), _ = asks_of("one", "job/1", log="\x1b[31mnoise\n" * 100_000 + "the cause")
    assert ask.task.body.endswith("the cause") and len(ask.task.body) < 25_000 and "\x1b" not in ask.task.body
