"""A finding's life, from a hunter's report to its fix. `fold.py` has the diagram."""

from gate import events as e
from gate.records import SEVERITIES
from gate.rules.backlog import FINDING_ATTEMPTS, Item
from gate.rules.findings import Finding
from gate.rules.state import State
from gate.rules.transitions import fixes


def finding_reported(state: State, event: e.FindingReported) -> None:
    finding = Finding(event.finding, event.claim, event.commit, remembered=event.remembered)
    if earlier := state.findings.get(finding.id):  # reported again, under another path
        finding.notes = earlier.notes
        close(state, finding)
    state.findings[finding.id] = finding


def attributed(state: State, event: e.Attributed) -> None:
    state.findings[event.finding].introduced = event.introduced


def finding_ruled(state: State, event: e.FindingRuled) -> None:
    finding = state.findings[event.finding]
    if event.by == "verifier":
        state.shift.streaks.failures["verifier"] = 0
    if not finding.undecided:  # a person dismissed it meanwhile
        return
    finding.mended_before_ruling = finding.stage == "proved" and event.status == "repeat" and event.trial is not None
    finding.stage, finding.by, finding.why = event.status, event.by, event.why
    finding.graded, finding.unsure = event.severity, event.unsure
    finding.function = event.function or finding.function
    if event.trial and not finding.mended_before_ruling:
        finding.red, finding.fails_on = event.trial, event.trial.commit
    if finding.stage == "proved" and finding.notes:  # a person has ruled on it already
        finding.stage, finding.by, finding.why = "confirmed", "person", finding.notes[-1]
    if finding.stage == "confirmed":
        queue_fix(state, finding)
    state.coverage.settle(state.findings)


def ruling_failed(state: State, finding: Finding, why: str) -> None:
    finding.failed_rulings += 1
    if finding.failed_rulings >= FINDING_ATTEMPTS:
        finding.stage, finding.by = "suspected", "gate"
        verifier = state.role_and_model("verifier")
        finding.why = f"its reproduction fails, but the {verifier} failed {FINDING_ATTEMPTS} times to rule on it: {why}"
        state.coverage.settle(state.findings)


def queue_fix(state: State, finding: Finding) -> Item | None:
    if not state.plan.mode.has_maker or finding.is_minor(state.plan.min_severity):
        return None
    if finding.introduced is False and not finding.notes:  # a review mends an old bug only if a person asks
        return None
    return state.backlog.open(Item(finding.id, "finding", rank=SEVERITIES.index(finding.severity)))


def close(state: State, finding: Finding) -> None:
    """Ends all work on a finding. A fix that leaves the train this way stays on its side ref."""
    state.backlog.close(finding.id)
    state.train.remove(finding.id)


def declined(state: State, item: Item, why: str) -> None:
    """The maker thinks that the bug is not worth its fix. A person is asked, unless it is LOW and they never spoke."""
    finding = state.findings[item.id]
    if finding.severity == "LOW" and not finding.notes and not finding.reopened:
        finding.declined = why or "it gave no reason"
        close(state, finding)
    else:
        item.set_aside(why, "declined")


def finding_fixed(state: State, event: e.FindingFixed) -> None:
    finding = state.findings[event.finding]
    same_as = None
    if fix := fixes.land(state, finding.id, event.seq, event.trial.commit if event.lands else None):
        same_as = fix.same_as
        finding.test, finding.review = fix.test, fix.review or ""
        finding.leads = fix.leads
    if not finding.dismissed:
        finding.stage, finding.green, finding.passes_on = "fixed", event.trial, event.trial.commit
        finding.landed, finding.linked, finding.same_as = event.lands, event.linked, same_as
        if same_as and (its_fix := state.findings[same_as].green):  # the first commit on which it was seen to pass
            finding.green = event.trial.model_copy(update={"commit": its_fix.commit})
    close(state, finding)
    state.coverage.settle(state.findings)


def reproduced(state: State, event: e.Reproduced) -> None:
    finding = state.findings[event.finding]
    if event.trial.result == "passed":
        finding.passes_on = event.trial.commit
        if finding.must_pass:
            state.shift.passed_cold.add((finding.id, event.trial.commit))
        return
    finding.fails_on = event.trial.commit
    state.shift.passed_cold.discard((finding.id, event.trial.commit))
    if finding.stage == "repeat" and finding.must_pass:  # the verifier has yet to say that this is a bug
        finding.stage, finding.why, finding.passes_on = "proved", "", None
    if finding.stage != "fixed":
        return
    finding.stage, finding.passes_on, finding.reopened = "confirmed", None, finding.reopened + 1
    if item := queue_fix(state, finding):
        why = "This was fixed, but a later commit brought it back, or the fix works only with an earlier run's cache"
        item.feedback = f"{why}: {event.trial.why}\n{event.trial.excerpt}"
        if finding.reopened >= FINDING_ATTEMPTS:  # two fixes may be undoing each other
            item.set_aside(item.feedback)


def spot_checked(state: State, event: e.SpotChecked) -> None:
    state.spot_check = event
    state.shift.streaks.failures["verifier"] = 0


def noticed(state: State, event: e.Noticed) -> None:
    if not any(earlier.text == event.text for earlier in state.noticed):
        state.noticed.append(event)
