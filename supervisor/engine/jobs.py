"""Every job of a run, in one table.

To add a job, write a pure function in `gate/rules/agenda.py` that says whether it is wanted, write its worker in
`workers/`, and add a row here. The run's task group and the gate's test for "nothing is left to do" both follow.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from gate.checkout.shared import most_check_jobs
from gate.rules import agenda, fixing, makers
from gate.rules.state import State
from supervisor.engine.run import Run
from supervisor.engine.workers import (
    checking,
    hunting,
    inspecting,
    making,
    repairing,
    replaying,
    retrying,
    reviewing,
    train,
)

T = TypeVar("T")


@dataclass(frozen=True)
class Job(Generic[T]):
    """One kind of work. `wanted` gives its next piece, or None, and `worker` does that piece.

    A worker must enter `gate.working` before its first await, or the piece is handed out twice.
    """

    wanted: Callable[[State], T | None]
    worker: Callable[[Run, T], Awaitable[None]]


@dataclass(frozen=True)
class Lane:
    """Jobs that share workers. A free worker takes the first job that is wanted. Lanes run side by side."""

    jobs: list[Job[Any]]
    width: Callable[[State], int] = lambda _: 1  # how many pieces of work it takes at once
    stops_at_wind_down: bool = False  # what is left of the budget then goes to finishing the fixes in hand


def _on_head(is_needed: Callable[[State], bool]) -> Callable[[State], str | None]:
    """For a job whose piece of work is the head commit."""
    return lambda state: state.head if is_needed(state) else None


def _unless(is_held: Callable[[State], bool], wanted: Callable[[State], T | None]) -> Callable[[State], T | None]:
    """For a job that gives way to the seal at the end of a night."""
    return lambda state: None if is_held(state) else wanted(state)


LANES = {
    "makers": Lane([Job(makers.next_item, making.make_pass)], width=lambda state: state.plan.limits.jobs),
    "retries": Lane(
        [
            Job(makers.next_give_up, repairing.give_up),
            Job(_unless(agenda.is_being_sealed, makers.next_retry), retrying.retry),
        ]
    ),
    "checks": Lane(
        [
            Job(agenda.next_claim, checking.settle_claim),
            Job(_on_head(agenda.needs_head_check), checking.check_head),
            Job(_unless(agenda.is_past_last_call, fixing.next_landing), train.land),
            Job(fixing.next_at_fault, train.send_back),
            Job(_unless(agenda.is_past_last_call, fixing.next_train_check), train.check_train),
            Job(agenda.next_recheck, retrying.recheck),
        ]
    ),
    "replays": Lane([Job(fixing.next_replay, replaying.replay)]),
    "proofs of fixes": Lane(
        [Job(_unless(agenda.is_past_last_call, fixing.next_fix_trial), train.try_fix)],
        width=lambda state: most_check_jobs(state.plan),
    ),
    "verifier": Lane(
        [
            Job(_unless(agenda.is_past_last_call, fixing.next_fix_review), reviewing.review_fix),
            Job(_unless(agenda.seal_comes_first, agenda.next_ruling), reviewing.rule),
            Job(_on_head(agenda.needs_sign_off), reviewing.sign_off),
            Job(_on_head(agenda.needs_spot_check), reviewing.spot_check),
        ],
        width=lambda state: state.plan.limits.jobs,
    ),
    "seeker": Lane(
        [
            Job(_on_head(agenda.needs_analysis), reviewing.analyze),
            Job(_on_head(agenda.needs_inspection), inspecting.inspect),
        ]
    ),
    "areas": Lane([Job(_on_head(agenda.needs_area_plan), hunting.plan)]),
    "hunters": Lane(
        [Job(agenda.next_cell, hunting.hunt)],
        width=lambda state: state.plan.limits.jobs,
        stops_at_wind_down=True,
    ),
    "proofs": Lane(
        [Job(_unless(agenda.seal_comes_first, agenda.next_proof), hunting.prove)],
        width=lambda state: most_check_jobs(state.plan),
    ),
}

WANTS: list[agenda.Want] = [job.wanted for lane in LANES.values() for job in lane.jobs]
