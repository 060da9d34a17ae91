"""The one policy on how often a result must repeat before the gate believes it.

    The result                                                    Runs in a row
    a reproduction fails, or passes once it is fixed              TO_BELIEVE
    a test that is green on the base passes again after a failure TO_BELIEVE, and it is then called flaky
    something passes where it was seen to fail                    TO_OVERTURN

A flaky test is then run on the change and on the base in turn, to see whether the change made it so.
"""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from gate.rules.flakes import RUNS_AFTER_RED

TO_BELIEVE = 2
TO_OVERTURN = RUNS_AFTER_RED

Result = TypeVar("Result")


async def repeated(
    run: Callable[[], Awaitable[Result]], holds: Callable[[Result], bool], times: int = TO_BELIEVE
) -> Result:
    """The first result of which `holds` is false, or else the last of that many runs."""
    result = await run()
    for _ in range(times - 1):
        if not holds(result):
            break
        result = await run()
    return result
