"""What the rounds of `follow` spend counts against the followed run's cost cap."""

from story import Night

from gate.events import Created, Spent
from gate.plan import Limits
from gate.redaction import Redactor
from gate.rules.budget import Budget
from gate.store.journal import Journal
from supervisor.standalone.following.spending import cap_of_a_round, charge


def test_each_dollar_of_a_round_is_charged_once_and_the_next_round_gets_what_is_left(tmp_path):
    with Journal.create(tmp_path / "journal.db", Created(plan=Night().state.plan), Redactor.of({})) as followed:
        followed.append(Spent(role="maker", usd=10, total=10, included=False))
        for so_far in (Budget(usd=4), Budget(usd=4), Budget(usd=9, included=2)):
            charge(followed, 1, so_far)
        budget = followed.state.budget
    assert (budget.usd, budget.included) == (19, 2)

    def cap(set_by, of_the_round):
        return cap_of_a_round(Limits(max_budget_usd=50, cost_cap_set_by=set_by), budget, of_the_round)["max_budget_usd"]

    assert (cap("user", Budget()), cap("tier", Budget())) == (31, 33)
    assert cap("user", so_far) == cap("tier", so_far) == 40
