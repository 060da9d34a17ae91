"""A review of someone else's branch: what stands in the way of `done`, beyond what does in every run.

With no maker, nobody answers an objection. So each reviewer speaks once, and the run ends on what they said.
"""

from collections.abc import Iterator

from gate.events import Reason, Verified
from gate.plan import Mode
from gate.rules import evidence
from gate.rules.findings import Finding
from gate.rules.state import State
from gate.text import counted, listed, one_line


def seeker_has_spoken(state: State) -> bool:
    """Whether the seeker has inspected the head of a review with no maker, and so is not asked again."""
    complete = (inspection for inspection in state.inspections if not inspection.incomplete)
    return state.plan.mode is Mode.REVIEW and any(inspection.commit == state.head for inspection in complete)


def rejection(state: State) -> Verified | None:
    """The verifier's rejection of the head in a review with no maker, if there is one."""
    verdict = state.verdicts[-1] if state.verdicts and state.plan.mode is Mode.REVIEW else None
    return verdict if verdict and not verdict.passed and verdict.commit == state.head else None


def introduced_bugs(state: State) -> list[Finding]:
    """The confirmed bugs that the branch brought, and that no maker has in hand."""
    confirmed = (finding for finding in _introduced(state) if finding.stage == "confirmed")
    return [finding for finding in confirmed if finding.id not in state.backlog.items]


def unruled_failures(state: State) -> list[Finding]:
    """The findings whose tests fail only on the branch, and on which the verifier gave no ruling.

    They stand in the way of `done`, or a branch could pass by provoking the service into refusing the verifier.
    """
    return [finding for finding in _introduced(state) if finding.stage == "suspected" and finding.is_proved]


def unread_files(state: State) -> dict[str, str]:
    """Changed source that no hunter could be given, unless a person has accepted the commit as it is."""
    is_accepted = not state.approvals.commits.isdisjoint({state.head, state.start})
    return state.coverage.unswept if state.plan.review and not is_accepted else {}


def stands_against_the_branch(state: State) -> bool:
    """Whether the reviewed branch may still hold a bug of its own, so that no seal may call it fit to merge."""
    if state.plan.review is None:
        return False
    is_unfixed = any(finding.stage == "confirmed" or finding.undecided for finding in _introduced(state))
    return is_unfixed or any(unmet(state))


def unmet(state: State) -> Iterator[str]:
    if bugs := introduced_bugs(state):
        yield f"the branch brings {listed(finding.id for finding in bugs)}"
    if unruled := unruled_failures(state):
        yield f"nobody has ruled on {listed(finding.id for finding in unruled)}"
    if files := unread_files(state):
        yield f"no hunter could read {listed(files)}"


def objections(state: State) -> Iterator[tuple[Reason, str]]:
    """What the review holds against the branch, once the agents have done all that they can."""
    if bugs := introduced_bugs(state):
        names = listed(finding.id for finding in bugs)
        yield "review-unresolved", f"The branch brings {counted(len(bugs), 'bug')}, proved by a failing test: {names}."
    if unruled := unruled_failures(state):
        names = listed(finding.id for finding in unruled)
        yield "review-unresolved", f"The branch makes a test fail that the verifier could not rule on: {names}."
    if state.plan.mode is Mode.REVIEW and state.open_rows:
        rows = listed(f"{row.finding} ({row.location})" for row in state.open_rows)
        yield "review-unresolved", f"The seeker objects: {rows}"
    if verdict := rejection(state):
        yield "review-unresolved", f"The verifier rejected the branch: {one_line(verdict.reason, 1500)}"
    if why := _why_red(state):
        yield "check-rejected", why
    if files := unread_files(state):
        named = listed(f"{path} ({why})" for path, why in files.items())
        advice = f"Read them yourself, then run `supervisor accept {state.plan.name}` and resume."
        yield "review-failed", f"No hunter could read these changed files: {named}. {advice}"


def conclusion(state: State) -> str:
    """The last sentence of a review that ends `done`: which branch passed, and what became of its bugs."""
    brought = [finding for finding in state.findings.values() if finding.introduced and finding.real]
    fixed = [finding.id for finding in brought if finding.stage == "fixed"]
    if fixed and state.head == state.start:
        return f"The branch no longer has {listed(fixed)}."
    if fixed:
        return f"That commit is on {state.plan.branch}, which fixes {listed(fixed)}; the reviewed branch does not."
    if state.head != state.start:
        return f"That commit is on {state.plan.branch}, which adds the maker's commits to the reviewed branch."
    if brought:
        return f"The bugs that the branch brings are below --min-severity {state.plan.min_severity}."
    return "The review confirmed no bug that is new on the branch."


def _why_red(state: State) -> str | None:
    checked = state.shift.checked.get(state.head)
    if state.plan.mode is not Mode.REVIEW or checked is None or not (refused := evidence.refusals(state, checked)):
        return None
    causes = evidence.causes(state, checked, refused)
    if evidence.new_failures(state, checked):
        return "\n".join(["The checks fail on the branch.", *causes])
    advice = "To excuse the tests that fail on the base, resume with --known-failures."
    return "\n".join(["The checks fail on the branch, but only as they do on its base.", *causes, advice])


def _introduced(state: State) -> list[Finding]:
    introduced = (finding for finding in state.findings.values() if finding.introduced)
    return [finding for finding in introduced if not finding.is_minor(state.plan.min_severity)]
