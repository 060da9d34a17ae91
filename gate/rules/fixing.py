"""Which step the train takes next."""

from itertools import takewhile

from gate.records import WorkKind
from gate.rules.evidence import fixes_may_land
from gate.rules.state import State
from gate.rules.train import Fix


def tip(state: State) -> str:
    """The commit on which a maker starts its next fix."""
    return state.train.tip(state.head)


def may_move_head(state: State) -> bool:
    """Whether the maker may take work that is not a fix, which goes straight onto the branch.

    The train lands first, unless it cannot because the head is red.
    """
    return not state.train.fixes or _is_red(state, state.head)


# The train's steps, in the order in which a fix meets them


def next_replay(state: State) -> Fix | None:
    """The first fix whose parent is no longer the commit in front of it."""
    behind = state.train.fixes[len(state.train.in_line(state.head)) :]
    return behind[0] if behind else None


def next_fix_trial(state: State) -> Fix | None:
    under_way = state.shift.doing(WorkKind.FIX_TRIAL)
    untested = (fix for fix in state.train.in_line(state.head) if fix.green is None)
    return next((fix for fix in untested if fix.finding not in under_way), None)


def waits_for_earlier_trials(state: State, fix: Fix) -> bool:
    """Whether a fix in front of this one has yet to show which test it brings, which this one must then keep."""
    line = state.train.in_line(state.head)
    return fix in line and any(other.green is None for other in line[: line.index(fix)])


def next_fix_review(state: State) -> Fix | None:
    for fix in state.train.in_line(state.head):
        if fix.green and fix.needs_review and fix.finding not in state.shift.doing(WorkKind.FIX_REVIEW):
            return fix
    return None


def next_train_check(state: State) -> Fix | None:
    """The fix on whose commit the checks run next: the last that is ready.

    After a red run it is the middle one of those that may be at fault, so that each run halves the suspects.
    """
    ready = _ready(state)
    suspects = list(takewhile(lambda fix: not _is_red(state, fix.commit), ready))
    if not suspects:
        return None
    if len(suspects) < len(ready):
        return suspects[(len(suspects) - 1) // 2]
    return None if _awaits_company(state, ready) else ready[-1]


def next_landing(state: State) -> list[Fix] | None:
    """The fixes from the front up to the last one on whose commit the checks passed."""
    landing = _ready(state)
    while landing and not fixes_may_land(state, landing[-1].commit):
        landing.pop()
    return landing or None


def next_at_fault(state: State) -> Fix | None:
    """The first fix, if the checks fail on its commit. They passed on its parent, which is the head."""
    ready = _ready(state)
    return ready[0] if ready and _is_red(state, ready[0].commit) else None


def train_is_moving(state: State) -> bool:
    """Whether fixes are on their way to the branch that need nothing more from the maker."""
    return bool(state.train.fixes) and not _is_red(state, state.head)


def _ready(state: State) -> list[Fix]:
    """The fixes at the front that wait only for the checks. None do while the head is in doubt or about to move."""
    if not fixes_may_land(state, state.head) or maker_is_moving_head(state):
        return []
    return list(takewhile(lambda fix: fix.is_ready, state.train.in_line(state.head)))


def _awaits_company(state: State, ready: list[Fix]) -> bool:
    """Whether the checks should wait for the next fix, which is still being tested or reviewed.

    They wait only for fixes that were on the train when the checks could first have started. Waiting for later ones too
    would let a quick maker hold them up all night.
    """
    first, behind = ready[0], state.train.fixes[len(ready) :]
    could_start_at = max(first.boarded_at, first.reviewed_at, state.train.last_landing_at)
    return bool(behind) and behind[0].boarded_at < could_start_at


def maker_is_moving_head(state: State) -> bool:
    """Whether the maker is in a pass that is not a fix, or has claimed such work done."""
    items = (state.backlog.items.get(name) for name in state.shift.workspaces)
    return state.backlog.claimed is not None or any(item and not item.rides_train for item in items)


def _is_red(state: State, commit: str) -> bool:
    return commit in state.shift.checked and not fixes_may_land(state, commit)
