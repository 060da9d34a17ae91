"""The summary: what `--json` prints, and what an embedded run returns.

Its fields are public, except those marked `exclude`, which only serve the screen and the reports.
"""

import time
from typing import Literal

from pydantic import Field

from gate.events import Outcome, Reason
from gate.git.repo import Repo
from gate.ledger import Row
from gate.plan import Record
from gate.records import Lead, Severity
from gate.rules import flakes, landed, leads
from gate.rules.findings import Finding, Status
from gate.rules.state import State
from gate.store.home import RunFolder
from gate.store.journal import Journal
from supervisor.views.offer import Offer, offer, seal_in_words
from supervisor.views.questions import QuestionSummary, questions
from supervisor.views.standing import Standing, standing
from supervisor.views.tasks import TaskSummary, tasks

EXIT_CODES = {"done": 0, "needs-human": 2, "halted": 3}


class FindingSummary(Record):
    id: str
    title: str
    location: str
    severity: Severity
    status: Status
    commit: str | None
    linked: str | None  # another run's branch, when the fix is there and not here
    lens: str
    note: str
    introduced: bool | None = None  # in a review: whether the branch brought it, once its test was seen to fail
    same_as: str | None = None  # the finding whose fix mends this one too. Headlines count the two as one bug
    standing: Standing = Field(default=Standing.SUSPECTED, exclude=True)


class InspectionSummary(Record):
    commit: str
    inspector: str
    rows: list[Row]
    incomplete: str | None


class Summary(Record):
    name: str
    outcome: Outcome | Literal["new", "running", "interrupted"]
    reason: Reason | None
    detail: str
    exit_code: int | None
    branch: str | None
    commit: str
    green_commit: str | None
    passes: int
    cost_usd: float
    cost_is_estimate: bool  # a subscription is not billed by the token, or a price was guessed
    seconds: float
    findings: list[FindingSummary]
    inspections: list[InspectionSummary]
    warnings: list[str]
    pull_request: str | None
    flaky: list[str] = Field(default_factory=list)  # ids of tests, or of checks that name none
    known_failures: list[str] = Field(default_factory=list)
    leads: list[Lead] = Field(default_factory=list)  # of the commit; they decide nothing
    questions: list[QuestionSummary] = Field(default_factory=list)
    tasks: list[TaskSummary] = Field(default_factory=list)
    sealed_commit: str | None = None  # it passed all that `done` asks of a commit, so it may be merged
    seal: str = Field(default="", exclude=True)  # the same in a sentence, or why there is no seal
    offer: Offer | None = Field(default=None, exclude=True)


def summarize(state: State, live: bool = False, repo: Repo | None = None) -> Summary:
    """With a `repo`, the summary also takes into account whether a person has moved the run's branch since."""
    ending = state.ending
    unended: Literal["new", "running", "interrupted"] = "running" if live else "interrupted" if state.starts else "new"
    advice = "" if live else f"Continue with `supervisor run {state.plan.name}{' --resume' if state.starts else ''}`."
    warnings = state.warnings
    if ending and ending.outcome == "done" and state.backlog.items:
        warnings.append("You gave the run more work after it ended. Resume it to have that done.")
    if moved := repo and not live and moved_since(repo, state):
        warnings.append(moved)
    return Summary(
        name=state.plan.name,
        outcome=ending.outcome if ending else unended,
        reason=ending.reason if ending else None,
        detail=ending.detail if ending else advice,
        exit_code=EXIT_CODES[ending.outcome] if ending else None,
        branch=state.plan.branch if state.plan.mode.has_maker else None,
        commit=state.head,
        green_commit=state.reviews.green_commit,
        sealed_commit=ending.sealed_commit if ending else None,
        seal=seal_in_words(state),
        offer=offer(state, branch_has_moved=bool(moved or state.cautions.get("branch"))),
        passes=len(state.passes),
        cost_usd=round(state.budget.usd, 6),
        cost_is_estimate=state.cost_is_estimate,
        seconds=round(state.budget.elapsed(time.time()) if live else state.budget.seconds, 1),
        findings=_findings(state),
        inspections=[
            InspectionSummary(
                commit=i.commit, inspector=i.inspector, rows=list(i.rows), incomplete=i.incomplete or None
            )
            for i in state.inspections
        ],
        warnings=warnings,
        questions=questions(state),
        tasks=tasks(state),
        leads=list(leads.of_head(state).found),
        flaky=list(state.flaky),
        known_failures=flakes.known_failures(state),
        pull_request=(state.delivery.url or None) if state.delivery else None,
    )


def moved_since(repo: Repo, state: State) -> str | None:
    """A warning if a person has moved the run's branch. The verdict is on the run's commit, and not on theirs."""
    branch = state.plan.branch
    tip = repo.resolve(f"refs/heads/{branch}") if state.plan.mode.has_maker else None
    if tip is None or tip == state.head or state.cautions.get("branch"):  # the run left it behind, and has said so
        return None
    return f"{branch} has moved to {tip[:12]}, which the gate has not judged. A resume adopts and judges it."


def read_summary(folder: RunFolder, repo: Repo | None = None) -> Summary:
    live = folder.is_live()  # asked before the journal is read, or a run that ends in between would look interrupted
    with Journal(folder.journal, summary_only=True) as journal:
        return summarize(journal.state, live, repo)


def dollars(usd: float, estimate: bool) -> str:
    return f"${usd:.2f}" + (" (estimate)" if estimate else "")


def _findings(state: State) -> list[FindingSummary]:
    """A bug that only a dismissed fix mends is given as not fixed, since no harvest or delivery will hold that fix."""
    found = {finding.id: _finding(finding) for finding in state.listed_findings}
    for bug in landed.lost_with_dismissed_fixes(state):
        note = f"only the fix for {bug.same_as} mends it, and that was dismissed"
        unfixed = {"status": "confirmed", "standing": Standing.CONFIRMED, "commit": None, "note": note}
        found[bug.id] = found[bug.id].model_copy(update=unfixed)
    return list(found.values())


def _finding(finding: Finding) -> FindingSummary:
    return FindingSummary(
        id=finding.id,
        status=finding.status,
        commit=finding.commit,
        linked=finding.linked,
        same_as=finding.same_as,
        standing=standing(finding),
        introduced=finding.introduced,
        note="it is waiting for its proof or its ruling" if finding.undecided else finding.why,
        severity=finding.severity,
        **finding.report.model_dump(include={"title", "location", "lens"}),
    )
