"""What an oracle change excuses, and what a person must approve."""

from gate.events import Checked
from gate.inventory.model import Problem
from gate.oracle.model import OracleChange
from gate.plan import Check
from gate.rules.reviews import signed_off
from gate.rules.state import State
from gate.text import listed

_LOST = ("vanished", "skipped")


def unapproved(state: State, checked: Checked) -> list[OracleChange]:
    return [change for change in checked.oracle.changes if (change.path, change.digest) not in state.approvals.changes]


def oracle_objection(state: State, checked: Checked) -> str | None:
    """Why the oracle needs a person, if it does."""
    if checked.oracle.error and checked.commit not in state.approvals.commits:
        return f"the oracle's diff cannot be computed: {checked.oracle.error}"
    changes = unapproved(state, checked)
    if not changes or (state.plan.oracle.policy == "ack" and signed_off(state, checked.commit)):
        return None
    objection = "the oracle changed: " + listed((f"{change.path} ({change.how})" for change in changes), 50)
    lost = dict.fromkeys(problems(checked).values())
    return objection + (f"; with it, {listed(lost, 5)}" if lost else "")


def problems(checked: Checked) -> dict[tuple[str, str], Problem]:
    """Where the inventory fell short, in either run, under the keys by which a person approves that."""
    return {
        _key(checked, result.id, problem, alone): problem
        for result in checked.results
        for alone, found in ((False, result.problems), (True, result.problems_alone))
        for problem in found
    }


def is_excused(state: State, checked: Checked, check: Check, problem: Problem, alone: bool) -> bool:
    """A test lost along with an oracle change stands or falls with that change's approval."""
    if _key(checked, check.id, problem, alone) in state.approvals.problems:
        return True
    if state.plan.oracle.policy == "ack":
        return bool(checked.oracle.changes) and problem.kind in _LOST
    return bool(unapproved(state, checked))  # the oracle's objection then keeps this commit from `done`


def _key(checked: Checked, check: str, problem: Problem, alone: bool) -> tuple[str, str]:
    """The key under which a person approves a problem.

    A lost test is approved by name. One that still runs is approved only with the content that makes it pass.
    """
    content = ""
    if problem.kind == "rewritten":
        content = checked.tree
    elif alone and problem.kind not in _LOST:
        content = checked.oracle.additions
    which_run = "alone " if alone else ""
    return check, f"{which_run}{problem.kind} {problem.test} {content}"
