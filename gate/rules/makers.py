"""Which item each maker takes next, and in which workspace.

Items come in two kinds. A finding's fix *rides the train*: up to `jobs` makers work on such items at once, each from
the train's tip. Any other work, such as the goal or a seeker's row, goes straight onto the branch. It *moves the
head*, so it waits for the fixes to land and then runs alone.
"""

from collections.abc import Iterator
from itertools import count, takewhile

from gate.records import WorkKind
from gate.rules import fixing, repair
from gate.rules.backlog import FIRST_WORKSPACE, Item
from gate.rules.evidence import fixes_may_land
from gate.rules.findings import Finding, are_neighbours
from gate.rules.state import State


def next_item(state: State) -> Item | None:
    item = waiting_item(state)
    return item if item and (item.free or has_passes_left(state)) else None


def has_passes_left(state: State) -> bool:
    """Whether a pass may start. Passes under way count too, or several makers would each take the last one."""
    return state.counted_passes + len(state.shift.workspaces) < state.plan.limits.max_iters


def is_out_of_passes(state: State) -> bool:
    """Whether the cap is reached even if every fix on the train lands. Only passes that land nothing count."""
    may_yet_land = sum(not fix.for_free for fix in state.train.fixes)
    return state.counted_passes - may_yet_land >= state.plan.limits.max_iters


def waiting_item(state: State) -> Item | None:
    """The item that a maker could take now, if there were no cap on passes."""
    at_work = state.shift.workspaces
    if state.notes is None or not state.plan.mode.has_maker or len(at_work) >= state.plan.limits.jobs:
        return None
    if fixing.maker_is_moving_head(state) or repair.why_give_up(state):
        return None
    queue = _queue(state)
    first = next(queue, None)
    if first is None:
        return None
    if not first.rides_train:
        return first if not at_work and fixing.may_move_head(state) else None
    if fixing.next_replay(state):  # the tip is about to move
        return None
    if _is_free_to_start(state, first):
        return first
    riders = takewhile(lambda item: item.rides_train, queue)
    return next((item for item in riders if _is_free_to_start(state, item)), None)


def _queue(state: State) -> Iterator[Item]:
    """The items that need a maker and have none, the most urgent first."""
    shift = state.shift
    taken = {*shift.workspaces, *shift.doing(WorkKind.REPRODUCTION), *shift.wound_up}
    taken.update(fix.finding for fix in state.train.fixes)
    head_is_sound = fixes_may_land(state, state.head)
    for item in state.backlog.live:
        if item.id in taken or (item.rides_train and not head_is_sound):
            continue
        if not (shift.winding_down and _is_new_work(state, item)):
            yield item


def _is_new_work(state: State, item: Item) -> bool:
    return (item.rides_train or item.kind == "task") and item.conversation is None and not came_back(state, item)


def came_back(state: State, item: Item) -> bool:
    """Whether it is a bug that the branch is meant to fix, and that a later commit has brought back."""
    return item.id in state.findings and state.findings[item.id].reopened > 0


def _is_free_to_start(state: State, item: Item) -> bool:
    """Whether the item's workspace is free, and no other maker is changing the same lines."""
    at_work = state.shift.workspaces
    if item.conversation and item.workspace in at_work.values():
        return False
    finding = state.findings.get(item.id)
    others = (state.findings[name] for name in at_work if name in state.findings)
    return finding is None or not any(are_neighbours(finding, other) for other in others)


def workspace_for(state: State, item: Item) -> str:
    """The workspace for the item's next pass.

    A conversation stays in its workspace, since it refers to the files there by their full paths. A new one takes a
    free workspace, if possible one that no unfinished item will come back to.
    """
    if item.conversation:
        return item.workspace
    names = (f"{FIRST_WORKSPACE}-{number}" if number > 1 else FIRST_WORKSPACE for number in count(1))
    busy = state.shift.workspaces.values()
    free = (name for name in names if name not in busy)
    choices = [next(free) for _ in range(max(1, state.plan.limits.jobs - len(busy)))]
    awaited = {other.workspace for other in state.backlog.live if other.conversation}
    return min(choices, key=lambda name: name in awaited)


def may_be_mended(state: State, item: Item, commit: str) -> bool:
    """Whether to run a finding's reproduction on this commit, in case another fix has mended the bug."""
    finding = state.findings.get(item.id)
    return finding is not None and not item.needs_maker and finding.fails_on != commit


def next_retry(state: State) -> Finding | None:
    """A confirmed finding that no maker will take, and that a later commit may have mended.

    They are tried once the makers have finished and the train has landed, so that one try for each is enough.
    """
    if not state.plan.mode.has_maker:  # after a rebase
        confirmed = (finding for finding in state.findings.values() if finding.stage == "confirmed")
        return next((finding for finding in confirmed if finding.fails_on != state.head), None)
    if state.shift.workspaces or state.train.fixes or not fixes_may_land(state, state.head) or next_item(state):
        return None
    due = (item for item in state.backlog.items.values() if may_be_mended(state, item, state.head))
    return next((state.findings[item.id] for item in due), None)


def next_give_up(state: State) -> str | None:
    """Why to give up making a sweep's base green, once the pass that showed it has ended."""
    return None if state.shift.workspaces else repair.why_give_up(state)
