"""A base that is red: for want of something in the environment, or beyond the maker's repair."""

from gate import events as e
from gate.rules.state import OnBase, Reds, State


def base_stays_red(state: State, event: e.BaseStaysRed) -> None:
    if event.commit != state.head:
        _rule_again_on_repeats(state)
    state.on_base.stays_red, state.head = event, event.commit
    state.backlog.close("checks")
    state.shift.checked.pop(event.commit, None)  # it was not yet judged for new failures alone
    streaks = state.shift.streaks
    streaks.blocked, streaks.idle_passes, streaks.failing = None, 0, {}
    streaks.refused_claims.clear()


def _rule_again_on_repeats(state: State) -> None:
    """Reopens the findings that the maker's repair happened to mend, since that repair leaves the branch."""
    for finding in state.findings.values():
        if finding.stage == "repeat" and finding.by == "gate" and finding.is_proved:
            finding.stage, finding.why = "proved", ""


def measure_again(state: State) -> None:
    """Forgets what was measured on the base.

    The environment has changed, so what failed in the old one says nothing about the code.
    """
    state.on_base, state.reds = OnBase(), Reds()
    state.backlog.close("checks")  # the next check of the head opens it again if need be
    last = state.last_checked
    for item in state.backlog.live:
        if not item.rides_train:
            item.feedback = ""
            if last and (last.claim, last.commit) == (item.id, state.head) and not item.draft:
                item.status = "claimed"  # its claim is judged again before the maker is paid
