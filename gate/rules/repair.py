"""A sweep on a red base: the maker tries to make it green, and the night goes on if it cannot."""

from gate.plan import Mode
from gate.records import CheckResult
from gate.rules import evidence
from gate.rules.backlog import IDLE_PASSES
from gate.rules.state import State
from gate.text import counted, one_line

CLAIMS = 3
PASSES = 8  # the rest of the night belongs to the findings


def why_give_up(state: State) -> str | None:
    """Why the maker should stop trying to make a sweep's base green, if it should."""
    item, streaks = state.backlog.items.get("checks"), state.shift.streaks
    if item is None or item.status != "open" or not item.in_hand:
        return None
    if state.plan.mode is Mode.TASK or not state.on_base.failures or state.on_base.stays_red:
        return None
    if streaks.blocked:
        return f"it said: {one_line(streaks.blocked, 300)}"
    if max(streaks.refused_claims.values(), default=0) >= CLAIMS:
        return f"it said {CLAIMS} times that it was done, and the checks refused that"
    if streaks.idle_passes >= IDLE_PASSES or item.passes >= PASSES:
        return f"it was not done after {counted(item.passes, 'pass')}"
    return None


def advice(state: State) -> str | None:
    """What a person is told at the end of a sweep whose base stayed red."""
    given_up, checked = state.on_base.stays_red, state.shift.checked.get(state.head) or state.last_checked
    if given_up is None or checked is None or not (refused := evidence.refusals(state, checked)):
        return None
    lines = [f"The base is red, and the maker could not make it green ({given_up.why})."]
    if given_up.attempt:
        lines[0] += f" Its attempt is on {given_up.attempt}."
    lines += evidence.causes(state, checked, refused)
    lines.append("Fixes were still allowed to land, as long as they brought no new failure.")
    on_base = state.on_base.failures
    if unnamed := [name for name in refused if name in on_base and name in on_base[name].ids]:
        commands = ", ".join(f"`{evidence.command_of(state, name)}`" for name in unnamed)
        lines.append(
            f"{commands} fails without naming a test that is at fault, as a linter or a build does. So the gate "
            "could not tell whether a fix added to that failure, and --known-failures cannot excuse it. "
            "Mend it on the run's branch, and resume."
        )
    else:
        resume = f"supervisor run {state.plan.name} --resume --known-failures"
        lines.append(f"To excuse the tests that fail on the base, and finish: `{resume}`.")
    return "\n".join(lines)


def fails_only_as_the_base_did(state: State) -> bool:
    """Whether the last commit checked is red only where the base was, so the fault may not be the maker's."""
    results = state.last_checked.results if state.last_checked else ()
    failed = [result for result in results if result.red or (result.inherited and not state.plan.known_failures)]
    return bool(failed) and all(was_red_on_base(state, result) for result in failed)


def was_red_on_base(state: State, result: CheckResult) -> bool:
    """Whether this check was red on the base, and no test fails now that passed there."""
    on_base = state.on_base.failures.get(result.id)
    return on_base is not None and set(result.red) <= {*on_base.ids, result.id}
