"""Time and money are used, and agents pause."""

from gate import events as e
from gate.rules.state import State


def spent(state: State, event: e.Spent) -> None:
    state.budget.usd = event.total
    state.budget.by_role[event.role] += event.usd
    state.budget.is_guessed |= event.guessed
    if state.subscription if event.included is None else event.included:
        state.budget.included += event.usd


def model_answered(state: State, event: e.ModelAnswered) -> None:
    state.budget.models.setdefault(event.role, []).append(event.model)


def ticked(state: State, event: e.Ticked) -> None:
    state.budget.seconds, state.budget.mark = event.seconds, event.time


def wound_down(state: State, event: e.WoundDown) -> None:
    state.shift.winding_down = event.reason


def last_call(state: State, event: e.LastCall) -> None:
    state.shift.last_call = True


def paused(state: State, event: e.Paused) -> None:
    if event.cause == "outage":
        state.shift.outage = event
    else:
        state.shift.pauses.append(event)
