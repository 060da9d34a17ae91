"""Areas are planned, and cells are swept."""

from gate import events as e
from gate.rules.state import State


def areas_planned(state: State, event: e.AreasPlanned) -> None:
    state.coverage.planned(state.plan, event)


def cell_swept(state: State, event: e.CellSwept) -> None:
    state.coverage.swept(state.plan, event)
    state.coverage.settle(state.findings)
