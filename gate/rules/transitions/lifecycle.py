"""A run starts, warns, ends and is delivered."""

from gate import events as e
from gate.plan import ENVIRONMENT_SETTINGS
from gate.rules.state import Shift, State
from gate.rules.transitions import arrivals, fixes, red_base


def started(state: State, event: e.Started) -> None:
    state.plan = state.plan.amended(event.amendments)
    if state.shift.streaks.environment or ENVIRONMENT_SETTINGS & event.amendments.keys():
        red_base.measure_again(state)
    if state.is_unjudged_here:
        arrivals.first_start_here(state)
    state.starts += 1
    state.sandbox, state.subscription = event.sandbox, event.subscription
    state.ending, state.shift, state.budget.mark = None, Shift(), event.time
    if state.spot_check and not state.spot_check.passed:
        state.spot_check = None
    fixes.resume(state)
    for finding in state.findings.values():
        finding.passes_on = None
    state.coverage.resumed(state.plan)


def warned(state: State, event: e.Warned) -> None:
    state.cautions[event.topic or event.text] = event.text


def ended(state: State, event: e.Ended) -> None:
    state.overruled = state.ending if event.reason == "delivery-failed" else None
    state.ending, state.shift.in_flight, state.shift.workspaces = event, {}, {}
    state.budget.seconds, state.budget.mark = event.seconds, None


def pushed(state: State, event: e.Pushed) -> None:
    state.pushed[event.branch] = event.commit


def delivered(state: State, event: e.Delivered) -> None:
    state.delivery = event
    if state.ending and state.overruled and state.overruled.commit == (event.rebuilt_from or event.commit):
        state.ending, state.overruled = state.overruled, None
