"""Evidence about a commit: checks, sign-offs and inspections."""

from gate import events as e
from gate.ledger import Ledger, standing_after
from gate.plan import Mode
from gate.rules import approvals, evidence, flakes
from gate.rules.backlog import Item
from gate.rules.state import OnBase, State

_CHECKED_KEPT = 8  # older results describe commits that the run has left behind


def baselined(state: State, event: e.Baselined) -> None:
    state.on_base = OnBase(event.inventories, set(event.rewritten), event.failures, event.edited)
    if event.failures and state.plan.mode is Mode.TASK_LIST:
        # The tasks may be what makes it green, so no maker is sent to do that first.
        state.on_base.stays_red = e.BaseStaysRed(commit=state.head, why="no task mended it")


def checked(state: State, event: e.Checked) -> None:
    state.shift.checked.pop(event.commit, None)
    state.shift.checked[event.commit] = state.last_checked = event
    for commit in list(state.shift.checked)[:-_CHECKED_KEPT]:
        if commit != state.head:
            del state.shift.checked[commit]
    state.reds.trees |= {(event.tree, name) for name in evidence.refusals(state, event)}
    flakes.remember(state, event)
    _note_environment_fault(state, event)
    note_green(state, event.commit)
    if event.commit != state.head or not state.plan.mode.has_maker:
        return
    item = state.backlog.items.get(event.claim or "")
    if item is None:
        _queue_repair(state, event)
    elif item.status == "claimed" and not item.rides_train:
        _settle_claim(state, item, event)


def _note_environment_fault(state: State, event: e.Checked) -> None:
    """Ends the run if a check lacks something that the sandbox withholds, since no maker can mend that."""
    objections = evidence.objections(state, event)
    advice = [result.lacks for result in event.results if result.lacks and result.id in objections]
    if advice and state.plan.mode.has_maker:
        state.shift.streaks.environment = "\n".join(advice)


def _queue_repair(state: State, event: e.Checked) -> None:
    """Gives the maker a head that is red with no claim to blame: the base, or a commit that failed a cold run."""
    if why := evidence.feedback(state, event):
        work = [item for item in state.backlog.live if not item.rides_train]
        if not work:
            state.before_repair = state.head
        (work[0] if work else state.backlog.open(Item("checks", "checks"))).feedback = why


def _settle_claim(state: State, item: Item, event: e.Checked) -> None:
    refused, streaks = evidence.objections(state, event), state.shift.streaks
    if refused:
        item.status, item.feedback = "open", evidence.feedback(state, event)
    else:
        state.backlog.close(item.id)
    failing = {result.id: result.failing for result in event.results}
    for check in state.plan.runnable:
        if check.id not in refused:
            del streaks.refused_claims[check.id]
            streaks.failing.pop(check.id, None)
        elif not item.free:
            streaks.count_refusal(check.id, failing.get(check.id))


def leads_found(state: State, event: e.LeadsFound) -> None:
    if event.finding is None:
        state.change_leads = event
    elif fix := state.train.find(event.finding):
        fix.leads = event.leads


def verified(state: State, event: e.Verified) -> None:
    state.verdicts.append(event)
    state.shift.streaks.failures["verifier"] = 0
    state.shift.streaks.rejections = 0 if event.passed else state.shift.streaks.rejections + 1
    if event.passed:
        state.reviews.signed_off[event.commit] = event.tasks
        note_green(state, event.commit)
    else:
        state.reviews.signed_off.pop(event.commit, None)
        if state.plan.mode.has_maker:
            state.backlog.open(Item("verifier", "verifier")).text = event.reason


def inspected(state: State, event: e.Inspected) -> None:
    state.inspections.append(event)
    ledger = Ledger(inspector=event.inspector, rows=event.rows)
    standing = standing_after(state.open_rows + state.reviews.followed.noted, ledger)
    state.open_rows = [row for row in standing if row.holds]
    state.reviews.followed.noted = [row for row in standing if not row.holds]
    state.reviews.released.pop(event.commit, None)
    streaks = state.shift.streaks
    if event.incomplete:
        streaks.count_failure("seeker", event.incomplete)
        return
    _follow(state, event)
    streaks.failures["seeker"] = streaks.hold_passes = 0
    streaks.holds = streaks.holds + 1 if state.open_rows else 0
    if state.open_rows:
        if state.plan.mode.has_maker:
            state.backlog.open(Item("seeker", "seeker"))
        return
    if event.since is None or state.reviews.followed.saw_whole:
        state.reviews.released[event.commit] = event.tasks
    note_green(state, event.commit)


def _follow(state: State, event: e.Inspected) -> None:
    followed = state.reviews.followed
    followed.commit, followed.at, followed.unread_lines = event.commit, event.seq, 0
    if event.since is None:
        followed.saw_whole = event.commit == state.head and event.tasks == len(state.tasks)


def note_green(state: State, commit: str) -> None:
    """Keeps `green_commit` up to date, after new evidence about this commit."""
    followed_clean = commit == state.reviews.followed.commit and not state.open_rows
    inspected = (
        commit in state.reviews.released or followed_clean or (not state.plan.seekers_on and commit == state.head)
    )
    if (
        inspected
        and evidence.is_green(state, commit)
        and not approvals.oracle_objection(state, state.shift.checked[commit])
    ):
        state.reviews.green_commit = commit
    elif commit == state.reviews.green_commit and commit in state.shift.checked:
        state.reviews.green_commit = None
