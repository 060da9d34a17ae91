"""A followed run and its rounds share one cost cap, so that a scheduled `follow` cannot spend without end.

What a round spends is copied into the followed run's journal. There it still counts after the round's run is deleted,
and in a clone that has imported only the followed run.
"""

from typing import Any

from gate.events import Spent
from gate.plan import Limits
from gate.rules.budget import Budget
from gate.store.journal import Journal

_NOTHING = 1e-9  # dollars; less than this is an error of rounding


def charge(followed: Journal, number: int, of_the_round: Budget) -> None:
    """Adds to the followed run's cost whatever part of that round's cost it does not hold yet."""
    followed.catch_up()
    role = f"follow-{number}"
    if of_the_round.usd - followed.state.budget.by_role.get(role, 0) < _NOTHING:
        return
    charged = [event for event in followed.events() if isinstance(event, Spent) and event.role == role]
    for included, usd in ((True, of_the_round.included), (False, of_the_round.usd - of_the_round.included)):
        new = usd - sum(event.usd for event in charged if event.included == included)
        if new >= _NOTHING:
            total = followed.state.budget.usd + new
            followed.append(Spent(role=role, usd=new, total=total, included=included, guessed=of_the_round.is_guessed))


def is_any_left(limits: Limits, followed: Budget) -> bool:
    return limits.max_budget_usd is None or followed.counted(limits) < limits.max_budget_usd - _NOTHING


def cap_of_a_round(limits: Limits, followed: Budget, of_the_round: Budget) -> dict[str, Any]:
    """The fields of `Limits` that let a round spend what is left of the followed run's cap.

    The round must have been charged, so that `followed` holds its cost so far.
    """
    cap = limits.max_budget_usd
    if cap is not None:
        cap += of_the_round.counted(limits) - followed.counted(limits)
    return {"max_budget_usd": cap, "cost_cap_set_by": limits.cost_cap_set_by}
