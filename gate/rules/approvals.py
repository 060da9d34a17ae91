"""What an oracle change excuses, and what a person must approve."""

from gate.events import Checked
from gate.inventory.model import Problem
from gate.oracle.model import OracleChange
from gate.plan import Check
from gate.rules.reviews import signed_off
from gate.rules.state import State
from gate.text import counted, listed

_LOST = ("vanished", "skipped")
_CHANGES_SHOWN = 5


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
    lost = dict.fromkeys(explained_problems(checked).values())
    return objection + (f"; with it, {listed(lost, 5)}" if lost else "")


def delivery_objection(state: State, checked: Checked) -> str | None:
    """Why the oracle keeps a commit that is judged outside the run from being green, if it does.

    Such a commit, like a pick of some fixes, has no sign-off of its own. Under the `ack` policy, the sign-off of the
    run's head stands for the very changes that the verifier saw there.
    """
    head = state.shift.checked.get(state.head)
    if head and not checked.oracle.error and not oracle_objection(state, head):
        accepted = {(change.path, change.digest) for change in head.oracle.changes}
        if all((change.path, change.digest) in accepted for change in unapproved(state, checked)):
            return None
    return oracle_objection(state, checked)


def changed_tests(state: State, checked: Checked) -> str:
    """Each change that waits for a person: whether its original still passes, and its diff."""
    changes = unapproved(state, checked)
    shown = [_described(change) for change in changes[:_CHANGES_SHOWN] if change.original or change.diff]
    if len(changes) > _CHANGES_SHOWN:
        shown.append(f"The report shows the other {counted(len(changes) - _CHANGES_SHOWN, 'file')}.")
    return "\n\n".join(shown)


def how_it_changed(change: OracleChange) -> str:
    return "; ".join(filter(None, [change.how, _original_in_words(change)]))


def _original_in_words(change: OracleChange) -> str:
    """Whether the base's version of a changed file passes on the new code. Empty if that was not tried."""
    if change.original is None:
        return ""
    if change.original.outcome == "passes":
        return "the original still passes"
    if change.original.outcome == "fails":
        return f"the original fails on the new code ({listed(change.original.failing, 5)})"
    return "the original did not run, so it is not known to pass"


def _described(change: OracleChange) -> str:
    lines = [f"{change.path}: {_original_in_words(change) or change.how}", change.diff]
    if change.is_script:
        lines.append(
            "A check runs this script. If it is the goal's own code, list it in `oracle.exempt` for later runs."
        )
    return "\n".join(filter(None, lines))


def problems(checked: Checked) -> dict[tuple[str, str], Problem]:
    """Where the tests fell short of the base's, in either run of the checks, by the key that a person approves."""
    return {
        _key(checked, result.id, problem, alone): problem
        for result in checked.results
        for alone, found in ((False, result.problems), (True, result.problems_alone))
        for problem in found
    }


def explained_problems(checked: Checked) -> dict[tuple[str, str], Problem]:
    """The problems that come with the oracle's changes, and are approved with them."""
    return {key: problem for key, problem in problems(checked).items() if _is_explained(checked, problem)}


def _is_explained(checked: Checked, problem: Problem) -> bool:
    oracle = checked.oracle
    if not oracle.changes:
        return False
    return oracle.explained is None or f"{problem.kind} {problem.test}" in oracle.explained


def is_excused(state: State, checked: Checked, check: Check, problem: Problem, alone: bool) -> bool:
    """Whether an inventory problem is not held against the maker.

    That is so if a person approved it. A test that an oracle change touched also stands or falls with that change.
    """
    if _key(checked, check.id, problem, alone) in state.approvals.problems:
        return True
    if not _is_explained(checked, problem):
        return False
    if state.plan.oracle.policy == "ack":
        return problem.kind in _LOST
    return bool(unapproved(state, checked))  # the oracle's objection then keeps this commit from `done`


def _key(checked: Checked, check: str, problem: Problem, alone: bool) -> tuple[str, str]:
    """The key under which a person approves a problem. `alone` means the run on the base's test files alone.

    A lost test is approved by name. One that still runs is approved only with the content that makes it pass.
    """
    content = ""
    if problem.kind == "rewritten":
        content = checked.tree
    elif alone and problem.kind not in _LOST:
        content = checked.oracle.additions
    which_run = "alone " if alone else ""
    return check, f"{which_run}{problem.kind} {problem.test} {content}"
