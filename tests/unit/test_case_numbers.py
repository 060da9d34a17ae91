"""pytest's ids hold a case's place in its table, which is not the same on every run."""

import pytest

from gate.inventory.comparison import compare
from gate.inventory.model import Inventory

BASE = Inventory(tests={"t::date[1985-expected0]": "passed", "t::date[19-expected1]": "passed"})


@pytest.mark.parametrize(
    ("now", "lost"),
    [
        ({"t::date[19-expected0]": "passed", "t::date[1985-expected1]": "passed"}, []),
        ({"t::date[1985-expected1]": "passed"}, ["t::date[19-expected1]"]),
        ({"t::date[1985-expected1]": "passed", "t::date[1985-expected2]": "passed"}, ["t::date[19-expected1]"]),
        ({"t::date[1985-expected1]": "passed", "t::date[19-expected0]": "skipped"}, ["t::date[19-expected1]"]),
        ({"t::date[1985-expected0]": "passed", "t::date[20-expected1]": "passed"}, ["t::date[19-expected1]"]),
    ],
    ids=["reordered", "dropped", "doubled", "skipped", "replaced"],
)
def test_a_case_may_move_and_may_not_go(now, lost):
    assert [problem.test for problem in compare(BASE, Inventory(tests=now))] == lost
