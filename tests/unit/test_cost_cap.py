"""A run has a cost cap that nobody set, and it holds however many agents are at work."""

from types import SimpleNamespace

import anyio
import pytest
from story import Story, plan

from agents.pacing import Pacing
from gate import events as e
from gate.errors import SupervisorError
from gate.git.repo import Repo
from supervisor.planning import config, estimate, resuming
from supervisor.planning.launch import Order
from supervisor.planning.plans import NIGHT

BY_TIER = {"max_budget_usd": 20, "cost_cap_set_by": "tier"}
BY_USER = {"max_budget_usd": 20, "cost_cap_set_by": "user"}


def planned(project, **flags):
    given = config.layer({"checks": ["true"]} | flags, "flags")
    return Order(project.root, "job", given, sweep=True).plan(Repo.find(project.root))


def resumed(earlier, **flags):
    return earlier.amended(resuming.amendments(earlier, config.layer(flags, "flags")))


@pytest.mark.parametrize(
    ("flags", "cap", "seconds", "words"),
    [
        ({"tier": "light"}, 20, NIGHT, "cost cap $20.00 of billed use"),
        ({}, 50, NIGHT, "cost cap $50.00 of billed use"),
        ({"tier": "all-out"}, 200, NIGHT, "cost cap $200.00 of billed use"),
        ({"max_budget_usd": "7.5"}, 7.5, None, "cost cap $7.50\n"),
        ({"max_budget_usd": "None"}, None, NIGHT, "no cost cap"),
    ],
)
def test_a_new_sweeps_limits_and_what_a_dry_run_says_of_them(inside, flags, cap, seconds, words):
    new = planned(inside, **flags)
    assert (new.limits.max_budget_usd, new.limits.budget) == (cap, seconds)
    assert words in "\n".join(estimate.describe(Repo.find(inside.root), new))


@pytest.mark.parametrize("value", [0, -1, "nan", "inf", "lots", True])
def test_a_cap_is_dollars_or_none(value):
    with pytest.raises(SupervisorError, match="is not a cost cap"):
        config.layer({"max_budget_usd": value}, "flags")


def test_a_resume_keeps_the_cap_unless_it_is_told_another():
    lifted = resumed(plan(limits=BY_TIER), max_budget_usd="none")
    assert resumed(lifted, max_iters=3).limits.max_budget_usd is None
    assert resumed(plan(limits=BY_TIER), max_iters=3).limits.caps_only_the_bill
    assert not resumed(plan(limits=BY_TIER), max_budget_usd=30).limits.caps_only_the_bill


def test_a_run_from_before_the_default_gets_it_on_a_resume():
    assert resumed(plan(tier="light")).limits.max_budget_usd == 20
    assert resumed(plan(limits={"max_budget_usd": 500})).limits.max_budget_usd == 500


@pytest.mark.parametrize(
    ("limits", "included", "reached"),
    [(BY_TIER, True, False), (BY_TIER, None, False), (BY_TIER, False, True), (BY_USER, True, True)],
)
def test_only_the_default_leaves_out_what_a_subscription_includes(limits, included, reached):
    spent = e.Spent(role="maker", usd=21, total=21, included=included)
    state = Story(limits=limits).tell(e.Started(subscription=True), spent).state
    assert bool(state.budget.reached(state.plan.limits, 0)) == reached


def test_twelve_agents_pass_the_cap_by_less_than_one_request():
    story = Story(limits=BY_TIER)
    pacing, budget = Pacing(SimpleNamespace(state=story.state)), story.state.budget

    async def work(agent):
        while True:
            await pacing.before_request(agent, "hunter")
            await anyio.lowlevel.checkpoint()
            story.tell(e.Spent(role="hunter", usd=1.5, total=budget.usd + 1.5))
            pacing.after_request(agent, 1.5)

    async def until_all_wait():
        async with anyio.create_task_group() as agents:
            for agent in range(12):
                agents.start_soon(work, agent)
            await anyio.wait_all_tasks_blocked()
            agents.cancel_scope.cancel()

    anyio.run(until_all_wait)
    assert budget.usd == 21


def test_one_endpoints_usage_limit_holds_only_its_own_roles():
    limit = e.Paused(role="maker", cause="usage-limit", until=2e10, holds=("maker", "seeker"))
    pacing = Pacing(SimpleNamespace(state=Story().tell(limit).state))
    assert [pacing.is_paused(role) for role in ("maker", "seeker", "hunter")] == [True, True, False]
