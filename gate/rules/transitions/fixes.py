"""A fix's ride on the train, from the maker's claim to the branch. `gate.rules.train` has the picture."""

from gate import events as e
from gate.rules.backlog import FINDING_ATTEMPTS
from gate.rules.state import State
from gate.rules.train import Fix


def board(state: State, event: e.PassEnded, parent: str) -> None:
    """The maker claims a fix. It is free to take its next item at once."""
    commit = event.commit if event.side_ref else parent
    state.train.remove(event.item)
    state.train.fixes.append(Fix(event.item, commit, parent, event.side_ref, boarded_at=event.seq))
    state.backlog.current = None


def found_mended(state: State, event: e.FoundMended) -> None:
    if event.finding in state.backlog.items and not state.train.find(event.finding):
        fix = Fix(event.finding, event.commit, event.parent, event.side_ref, boarded_at=event.seq, for_free=True)
        state.train.fixes.append(fix)


def fix_replayed(state: State, event: e.FixReplayed) -> None:
    """Its review stands, since the change is the same. Its reproduction and its test are run again."""
    if fix := state.train.find(event.finding):
        fix.parent, fix.replayed, fix.green, fix.test = event.parent, True, None, None
        _rewrite(state, fix, event.commit, event.side_ref)


def fix_works(state: State, event: e.FixWorks) -> None:
    if fix := state.train.find(event.finding):
        fix.green, fix.test = event.trial, event.test
        _rewrite(state, fix, event.trial.commit, event.side_ref)


def _rewrite(state: State, fix: Fix, commit: str, side_ref: str | None) -> None:
    fix.commit, fix.side_ref = commit, side_ref
    if not fix.for_free:  # the maker goes on from here if the fix is sent back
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
        reason = f"The verifier failed {FINDING_ATTEMPTS} times to review the fix, so it did not land: {why}"
        state.backlog.items[fix.finding].set_aside(reason, "unreviewed")


def fix_refused(state: State, event: e.FixRefused) -> None:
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
    else:
        item.refuse(event.why)


def resume(state: State) -> None:
    """Reproductions run again, and findings that were set aside get another try where that could help."""
    for fix in state.train.fixes:
        fix.green, fix.failed_reviews = None, 0
    for item in state.backlog.set_aside:
        state.findings[item.id].fails_on = None  # so its reproduction is tried before the maker is paid
        if item.aside_because in ("refused", "declined"):  # the same answer would only be paid for again
            continue
        if item.aside_because == "unreviewed":
            item.reopen()
        else:
            item.restart()
