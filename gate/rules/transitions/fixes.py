"""A fix's ride on the train, from the maker's claim to the branch. `gate.rules.train` has the picture."""

from dataclasses import replace

from gate import events as e
from gate.rules.backlog import FINDING_ATTEMPTS, Item
from gate.rules.state import State
from gate.rules.train import Fix
from gate.rules.transitions.judgments import note_green


def board(state: State, item: Item, event: e.PassEnded, parent: str) -> None:
    """Puts a fix that its maker has claimed done on the train. The maker is free to take another item at once."""
    commit = event.commit if event.side_ref else parent
    state.train.remove(item.id)
    state.train.fixes.append(Fix(item.id, commit, parent, event.side_ref, boarded_at=event.seq))
    item.in_hand = False


def found_mended(state: State, event: e.FoundMended) -> None:
    """Boards a bug that another fix has mended. Its own fix steps off, and comes back if the other does not land."""
    item = state.backlog.items.get(event.finding)
    if item is None:
        return
    own = state.train.derailed.get(item.id) or state.train.find(item.id)
    state.train.remove(item.id)
    if own and not own.for_free:
        state.train.derailed[item.id] = own
    fix = Fix(item.id, event.commit, event.parent, event.side_ref, event.seq, for_free=True, same_as=event.same_as)
    state.train.fixes.append(fix)
    item.in_hand = False
    if item.status == "claimed":
        item.status = "open"


def fix_extended(state: State, event: e.FixExtended) -> None:
    """Gives a fix the commit with another bug's test. Its review stands: the verifier has ruled on that test."""
    if fix := state.train.find(event.finding):
        fix.before_join, fix.green = fix.before_join or replace(fix), None
        _rewrite(state, fix, event.commit, event.side_ref)


def fix_replayed(state: State, event: e.FixReplayed) -> None:
    """Moves a fix to a new parent. Its review stands, since the change is the same, but its test is run again."""
    if not state.train.find(event.finding) and (fix := state.train.derailed.pop(event.finding, None)):
        fix.boarded_at = event.seq
        state.train.fixes.append(fix)
        item = state.backlog.items[fix.finding]
        item.status, item.feedback = "claimed", ""
    if fix := state.train.find(event.finding):
        fix.as_made = fix.as_made or replace(fix)
        fix.parent, fix.green, fix.test = event.parent, None, None
        _rewrite(state, fix, event.commit, event.side_ref)


def fix_works(state: State, event: e.FixWorks) -> None:
    if fix := state.train.find(event.finding):
        fix.green, fix.test = event.trial, event.test
        _rewrite(state, fix, event.trial.commit, event.side_ref)


def _rewrite(state: State, fix: Fix, commit: str, side_ref: str | None) -> None:
    fix.commit, fix.side_ref = commit, side_ref
    if not fix.for_free and not fix.before_join:  # the maker goes on from here if the fix is sent back
        item = state.backlog.items[fix.finding]
        item.draft, item.side_ref = (commit if side_ref else None), side_ref


def fix_reviewed(state: State, event: e.FixReviewed) -> None:
    state.shift.streaks.failures["verifier"] = 0
    fix = state.train.find(event.finding)
    if fix is None:  # a person dismissed it meanwhile
        return
    if event.passed:
        fix.review, fix.reviewed_at = event.reason, event.seq
        return
    state.train.remove(fix.finding)
    item = state.backlog.items[fix.finding]
    item.rejections.append(event.reason)
    item.refuse(f"The verifier rejected the fix: {event.reason}")


def review_failed(state: State, fix: Fix, why: str) -> None:
    fix.failed_reviews += 1
    if fix.failed_reviews >= FINDING_ATTEMPTS:
        state.train.remove(fix.finding)
        verifier = state.role_and_model("verifier")
        reason = f"The {verifier} failed {FINDING_ATTEMPTS} times to review the fix, so it did not land: {why}"
        state.backlog.items[fix.finding].set_aside(reason, "unreviewed")


def fix_refused(state: State, event: e.FixRefused) -> None:
    fix = state.train.find(event.finding)
    if fix and (alone := fix.before_join) and not (event.by_service or event.final):
        # The tests that joined it may be at fault, so it tries again without them before its maker hears of it.
        fix.commit, fix.parent, fix.side_ref = alone.commit, alone.parent, alone.side_ref
        fix.before_join, fix.green, fix.test = None, None, None
        return
    fix, item = state.train.remove(event.finding), state.backlog.items.get(event.finding)
    if item is None:
        return
    if event.by_service:
        item.set_aside(event.why, "refused")
        item.conversation = None  # should a person ask for another try, it does not begin with the refusal
    elif event.final:
        item.set_aside(event.why)
    elif fix and fix.for_free:
        item.needs_maker = True
        if item.status != "set-aside":
            item.feedback = event.why
    elif event.blameless:
        item.status, item.feedback = "open", event.why
        if fix and event.conflict:
            state.train.derailed[item.id] = fix
    else:
        item.refuse(event.why)


def land(state: State, item_id: str, at: int, new_head: str | None) -> Fix | None:
    """Takes an item's fix off the front of the train, and returns it. Its pass no longer counts towards the cap."""
    if fix := state.train.find(item_id):
        state.reviews.followed.unread_lines += fix.leads.lines if fix.leads else 0
        state.counted_passes -= not fix.for_free
        state.train.land(fix, at)
    if new_head:
        state.head, state.reviews.followed.saw_whole = new_head, False
        note_green(state, state.head)
    return fix


def resume(state: State) -> None:
    """Reproductions run again, and findings that were set aside get another try where that could help."""
    for fix in state.train.fixes:
        fix.green, fix.failed_reviews = None, 0
    for item in state.backlog.set_aside:
        if finding := state.findings.get(item.id):
            finding.fails_on = None  # so its reproduction is tried before the maker is paid
        if item.aside_because in ("refused", "declined"):  # the same answer would only be paid for again
            continue
        if item.aside_because == "asked" and item.kind == "listed-task":  # it waits for the person's answer
            continue
        if item.aside_because == "unreviewed":
            item.reopen()
        else:
            item.restart()
