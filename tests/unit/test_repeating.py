"""Who is blamed for a flaky test."""

from itertools import chain, repeat

import anyio
import pytest

from gate.judging.repeating import made_flaky


def runs(outcomes):
    """Test `a` fails on each "x", and passes once the outcomes are used up."""
    left = chain(outcomes, repeat("."))

    async def run():
        return {"a"} if next(left) == "x" else set()

    return run


@pytest.mark.parametrize(
    ("on_change", "on_base", "is_blamed"),
    [
        ("...x" * 3, "", True),
        (".........x" * 3, "", True),
        ("x.x", "", False),
        ("xxx", "." * 20 + "x", False),
        ("." * 12 + "xxx", "", False),
    ],
    ids=["often", "seldom", "only-twice", "on-the-base-too", "cleared"],
)
def test_three_failures_on_the_change_and_none_on_the_base_blame_the_change(on_change, on_base, is_blamed):
    assert anyio.run(made_flaky, {"a", "b"}, runs(on_change), runs(on_base), 60) == ({"a"} if is_blamed else set())


def test_nobody_is_blamed_once_the_time_is_up():
    assert anyio.run(made_flaky, {"a"}, runs("xxx"), anyio.sleep_forever, 0) == set()
