"""The run's task group: the gate, and a task for each lane of `jobs.LANES`."""

from collections.abc import Awaitable, Callable
from functools import partial

import anyio
from anyio.to_thread import run_sync

from gate.git.command import GitError
from gate.judging.preflight import preflight
from gate.records import WorkKind
from gate.rules.decide import Decision
from gate.rules.state import State
from gate.store import dismissals
from supervisor.engine import policy, probing
from supervisor.engine.jobs import LANES, Lane
from supervisor.engine.run import Run
from supervisor.engine.workers import arrivals, hunting

_GIT_TRIES = 3


async def supervise(run: Run) -> Decision:
    """Works until the gate decides. When this returns, every agent and command has stopped."""
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(_work, run)
        decision = await run.gate.watch()
        tasks.cancel_scope.cancel()
    return decision


async def _work(run: Run) -> None:
    await run.gate.until(lambda _: True)  # a run that is already at a cap starts nothing
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(run.load_agents)
        if not await _prepare(run):
            return
        for lane in LANES.values():
            tasks.start_soon(_run_lane, run, lane)
        if run.state.plan.sweeps:
            tasks.start_soon(hunting.remember, run)


async def _prepare(run: Run) -> bool:
    """Tries the models, measures the base and takes in what was stored. Returns whether work may begin."""
    with run.gate.working(WorkKind.PREFLIGHT, run.state.base) as work:
        await policy.check_at_the_start(run)
        if not await probing.probe_models(run, work):
            return False
        if run.state.on_base.inventories is None:
            await preflight(run.checkouts, run.journal)
        await run.move_head(run.state.head)
        for dismissal in await run_sync(dismissals.due, run.repo, run.state):
            run.journal.append(dismissal)
        await arrivals.prove_again(run)
        if run.state.coverage.commit:
            await run_sync(run.recall.load, run.state.head)
    return True


async def _run_lane(run: Run, lane: Lane) -> None:
    async with anyio.create_task_group() as tasks:
        asking = anyio.Lock(fast_acquire=True)  # so that an event wakes one of a lane's idle tasks, and not all
        for _ in range(lane.width(run.state)):
            tasks.start_soon(_serve, run, lane, asking)
        if lane.stops_at_wind_down:
            await run.gate.until(lambda state: state.shift.winding_down)
            tasks.cancel_scope.cancel()


async def _serve(run: Run, lane: Lane, asking: anyio.Lock) -> None:
    """Does the lane's work, a piece at a time, until it is cancelled.

    Work on which git fails is handed out again, since the user's `git gc` can prune an object between two calls.
    """
    failures = 0
    while True:
        async with asking:
            do_work = await run.gate.until(partial(_next_work, run, lane))
        try:
            await do_work()
            failures = 0
        except* GitError:
            failures += 1
            if failures == _GIT_TRIES:
                raise


def _next_work(run: Run, lane: Lane, state: State) -> Callable[[], Awaitable[None]] | None:
    for job in lane.jobs:
        if (work := job.wanted(state)) is not None:
            return partial(job.worker, run, work)
    return None
