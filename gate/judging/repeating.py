"""The one policy on how often a result must repeat before the gate believes it.

    The result                                                    Runs in a row
    a reproduction fails, or passes once it is fixed              TO_BELIEVE
    a test that is green on the base passes again after a failure TO_BELIEVE, and it is then called flaky
    something passes where it was seen to fail                    TO_OVERTURN

A test that starts to be flaky is then run on the change and on the base in turn, to see whether the change made it so.
"""

from collections import Counter
from collections.abc import Awaitable, Callable
from typing import TypeVar

import anyio

from gate.rules.flakes import RUNS_AFTER_RED

TO_BELIEVE = 2
TO_OVERTURN = RUNS_AFTER_RED
_TO_BLAME = 3  # failures of a flaky test on the change, with none on the base
_TO_CLEAR = 12  # passes of a flaky test on the change, with no failure
_MOST_TURNS = 30

Result = TypeVar("Result")
Failing = Callable[[], Awaitable[set[str]]]  # runs some tests once, and returns those that failed


async def repeated(
    run: Callable[[], Awaitable[Result]], holds: Callable[[Result], bool], times: int = TO_BELIEVE
) -> Result:
    """Runs up to that many times. Returns the first result of which `holds` is false, or else the last."""
    result = await run()
    for _ in range(times - 1):
        if not holds(result):
            break
        result = await run()
    return result


async def made_flaky(tests: set[str], on_change: Failing, on_base: Failing, seconds: float) -> set[str]:
    """Those of the tests that keep failing now and then on the change, and never on the base.

    The base gets all its turns even once the change has failed enough, so that an old flake is seldom blamed on it.
    """
    suspects, failures = set(tests), Counter[str]()
    with anyio.move_on_after(seconds):
        for turn in range(1, _MOST_TURNS + 1):
            suspects -= await on_base()
            if any(failures[test] < _TO_BLAME for test in suspects):
                failures.update(await on_change())
            if not (suspects := suspects if turn < _TO_CLEAR else suspects & failures.keys()):
                break
    return {test for test in suspects if failures[test] >= _TO_BLAME}
