"""The run's task group: every worker and the gate, in one place."""

import anyio
from anyio.to_thread import run_sync

from gate.decide import Decision
from gate.preflight import preflight
from supervisor.run import Run
from supervisor.workers import checking, hunting, making, reviewing


async def supervise(run: Run) -> Decision:
    """Works until the gate decides. When this returns, every agent and command has stopped."""
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(_work, run)
        decision = await run.gate.watch()
        tasks.cancel_scope.cancel()
    return decision


async def _work(run: Run) -> None:
    plan = run.state.plan
    await run.gate.until(lambda _: True)  # a run that is already at a cap starts nothing
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(run.load_agents)
        await _prepare(run)
        tasks.start_soon(reviewing.analyze, run)
        tasks.start_soon(checking.check, run)
        tasks.start_soon(reviewing.verify, run)
        if not plan.reports_only:
            tasks.start_soon(making.make, run)
            tasks.start_soon(reviewing.inspect, run)
        if plan.sweeps:
            tasks.start_soon(hunting.plan, run)
            tasks.start_soon(hunting.prove, run)
            tasks.start_soon(hunting.remember, run)
            tasks.start_soon(_hunters, run)


async def _prepare(run: Run) -> None:
    with run.gate.working("gate", "preflight", run.state.base):
        if run.state.baseline is None:
            await preflight(run.checkouts, run.journal)
        await run.move_head(run.state.head)
        if run.state.coverage.commit:
            await run_sync(run.recall.load, run.state.head)


async def _hunters(run: Run) -> None:
    async with anyio.create_task_group() as hunters:
        for slot in range(1, run.state.plan.limits.jobs + 1):
            hunters.start_soon(hunting.hunt, run, slot)
        await run.gate.until(lambda state: state.budget.winding_down)
        hunters.cancel_scope.cancel()  # what is left of the budget goes to finishing the fix in hand
