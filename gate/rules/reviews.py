"""Whether the reviewers have passed a commit."""

from gate.rules.state import State


def signed_off(state: State, commit: str) -> bool:
    """Whether the verifier passed the commit, and had been shown every task that a person added."""
    return state.reviews.signed_off.get(commit) == len(state.tasks)


def released(state: State, commit: str) -> bool:
    """Whether the seeker inspected the commit with every added task in view, and left no row open."""
    return not state.plan.seekers_on or (state.reviews.released.get(commit) == len(state.tasks) and not state.open_rows)


def was_refused(state: State, role: str) -> bool:
    """Whether the service declined to let this reviewer judge the head. Asking again would only cost more."""
    refusal = state.shift.streaks.refusals.get(role)
    return refusal is not None and refusal.refused_on == state.head
