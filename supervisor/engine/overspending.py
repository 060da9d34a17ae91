"""With no cost cap, tells the person when a run has cost twice what they were told to expect."""

from anyio.to_thread import run_sync

from gate.rules.state import State
from supervisor.engine.notify import Notifier
from supervisor.engine.run import Run
from supervisor.planning import estimate
from supervisor.views.summary import dollars

WORTH_A_WORD = 1  # dollar; twice an estimate of a few cents is no reason to wake anyone
_TOPIC = "over-estimate"


def expected(state: State) -> float | None:
    """The estimate, with the bugs that have been found since."""
    if state.budget.estimate is None:
        return None
    bugs = sum(finding.real for finding in state.findings.values())
    return state.budget.estimate.usd + bugs * state.budget.estimate.per_bug


def is_far_over(state: State) -> bool:
    usd = expected(state)
    return usd is not None and state.budget.usd > max(2 * usd, WORTH_A_WORD)


async def watch(run: Run, notifier: Notifier) -> None:
    """Warns once in a run. The run goes on: only a cap stops it."""
    state = run.state
    if state.plan.limits.max_budget_usd is not None or _TOPIC in state.cautions:
        return
    if state.budget.estimate is None:
        plan = state.plan.model_copy(update={"base": state.base})  # a rebase may have moved it
        coverage = await run_sync(estimate.first_coverage, run.repo, plan)
        run.journal.append(estimate.cost(state.plan, coverage))
    await run.gate.until(is_far_over)
    text = (
        f"The run has cost {dollars(state.budget.usd, state.cost_is_estimate)}, more than twice its estimate of "
        f"${expected(state):.2f}, and it has no cost cap. To set one, run `supervisor stop {state.plan.name}`, "
        "then resume with --max-budget-usd."
    )
    run.warn(text, _TOPIC)
    await notifier.send(f"{state.plan.name}: over twice its estimate", text)
