import re

import pytest

from gate.git.repo import Repo
from supervisor.planning import estimate
from supervisor.planning.launch import Order


@pytest.fixture
def described(inside):
    """A project of the size of the one that the estimate's figures come from."""
    inside.commit({f"part{n}/rules.py": "    limit = compute(amount, rate)\n" * 2170 for n in range(3)})
    repo = Repo.find(inside.root)

    def describe(**settings):
        plan = Order(inside.root, "job", {"checks": [{"id": "t", "cmd": "true"}]}, sweep=True).plan(repo)
        plan = plan.amended({"scope": ["*/rules.py"], "limits": plan.limits.model_dump() | settings})
        return plan, "\n".join(estimate.describe(repo, plan))

    return repo, describe


def test_the_measured_night_is_matched_and_lies_inside_the_one_range(described):
    repo, describe = described
    plan, text = describe()
    cost = estimate.cost(plan, estimate.first_coverage(repo, plan))
    assert cost.usd + 63 * cost.per_bug == pytest.approx(7.14, rel=0.25)
    ((least, most),) = re.findall(r"\$([\d.]+) to \$([\d.]+)", text)
    assert float(least) < 7.14 < float(most)


def test_it_says_how_much_fits_the_time_and_the_cap(described):
    _, describe = described
    assert "Fit: all of the sweep fits in 8h; all of the sweep fits the cap" in describe(max_budget_usd=500)[1]
    shares = [int(share) for share in re.findall(r"(\d+)%", describe(budget=300, max_budget_usd=1)[1])]
    assert len(shares) == 4 and shares[0] < shares[1] < 100 and shares[2] < shares[3] < 100
