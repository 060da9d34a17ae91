"""The agenda's part for fixes: which finding is tried again next, and which step the train takes next."""

from itertools import takewhile

from gate.records import Step
from gate.rules.backlog import Item
from gate.rules.evidence import fixes_may_land
from gate.rules.findings import Finding
from gate.rules.state import State
from gate.rules.train import Fix


def tip(state: State) -> str:
    """The commit on which the maker starts its next fix."""
    return state.train.tip(state.head)


# The maker's turn


def items_for_the_maker(state: State) -> list[Item]:
    """The backlog in the order in which the maker takes it, less the fixes that are on the train."""
    return [item for item in state.backlog.live if not state.train.find(item.id)]


def may_start_fix(state: State, item: Item) -> bool:
    """Whether the maker may take this finding now. Its reproduction is tried first, in case the bug is gone."""
    return _can_build_on_tip(state) and not _is_worth_a_retry(state, item)


def may_move_head(state: State) -> bool:
    """Whether the maker may take work that is not a fix, which goes straight onto the branch.

    The train lands first, unless it cannot because the head is red.
    """
    return not state.train.fixes or _is_red(state, state.head)


def next_retry(state: State) -> Finding | None:
    """A confirmed finding that a later commit may have mended, which would cost no pass.

    Each is tried just before the maker takes it, and all that remain are once the maker will take no more.
    """
    if not state.plan.mode.has_maker:  # after a rebase
        confirmed = (finding for finding in state.findings.values() if finding.stage == "confirmed")
        return next((finding for finding in confirmed if finding.fails_on != state.head), None)
    if not _can_build_on_tip(state):
        return None
    has_passes_left = state.counted_passes < state.plan.limits.max_iters
    waiting = items_for_the_maker(state)
    if waiting and has_passes_left and not state.shift.winding_down:
        candidates = waiting[:1]
    elif state.train.fixes:  # once they have landed, one try will do for all of them
        candidates = []
    else:
        candidates = list(state.backlog.items.values())
    due = (item for item in candidates if item.kind == "finding" and _is_worth_a_retry(state, item))
    return next((state.findings[item.id] for item in due), None)


def _is_worth_a_retry(state: State, item: Item) -> bool:
    return not item.needs_maker and state.findings[item.id].fails_on != tip(state)


def _can_build_on_tip(state: State) -> bool:
    return fixes_may_land(state, state.head) and next_replay(state) is None


# The train's steps, in the order in which a fix meets them


def next_replay(state: State) -> Fix | None:
    """The first fix whose parent is no longer the commit in front of it."""
    behind = state.train.fixes[len(state.train.in_line(state.head)) :]
    return behind[0] if behind else None


def next_fix_trial(state: State) -> Fix | None:
    return next((fix for fix in state.train.in_line(state.head) if fix.green is None), None)


def next_fix_review(state: State) -> Fix | None:
    for fix in state.train.in_line(state.head):
        if fix.green and fix.needs_review and fix.finding not in state.shift.doing(Step.FIX_REVIEW):
            return fix
    return None


def next_train_check(state: State) -> Fix | None:
    """The fix on whose commit the checks run next: the last that is ready.

    After a red run it is the middle one of those that may be at fault, so that each run halves them.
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

    They wait for those that were aboard when they could first have started. Waiting for later ones too would let a
    quick maker hold them up all night.
    """
    first, behind = ready[0], state.train.fixes[len(ready) :]
    could_start_at = max(first.boarded_at, first.reviewed_at, state.train.last_landing_at)
    return bool(behind) and behind[0].boarded_at < could_start_at


def maker_is_moving_head(state: State) -> bool:
    """Whether the maker is in a pass that is not a fix, or has claimed such work done."""
    return state.backlog.claimed is not None or any(name not in state.findings for name in state.shift.doing(Step.PASS))


def _is_red(state: State, commit: str) -> bool:
    return commit in state.shift.checked and not fixes_may_land(state, commit)
