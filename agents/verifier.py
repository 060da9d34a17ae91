"""The verifier's four requests: to sign off on a commit, rule on a finding, review a fix, and spot-check an audit."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from agents import briefing
from agents.briefing import bullets, compose, section
from agents.known_findings import known, neighbours
from agents.leads import for_reviewer
from agents.request import RUN, Request
from gate.events import Checked
from gate.oracle.model import OracleDiff
from gate.plan import Plan
from gate.records import Severity
from gate.rules import leads
from gate.rules.approvals import how_it_changed
from gate.rules.findings import Finding
from gate.rules.state import State
from gate.rules.tasks import TaskState
from gate.rules.train import Fix
from gate.survey.change import Change

_ON_THE_BASE: dict[bool | None, str] = {
    True: "It does not fail that way on the base, so the branch brought this behaviour.",
    False: "It fails the same way on the base, so this behaviour is older than the branch.",
}


class VerifierReply(BaseModel):
    verdict: Literal["pass", "reject"]
    reason: str = Field(description="At most 200 words, with file and line.")
    noticed: str = Field(default="", description=briefing.NOTICED)


class RulingReply(VerifierReply):
    repeat_of: str | None = Field(None, description="The id of the known finding that this one repeats, if any.")
    severity: Severity | None = Field(None, description="With `pass`: how much the bug matters.")
    unsure: bool = Field(False, description="With `reject`: you could not decide, and the owner should be asked.")


def sign_off(state: State, checked: Checked, change: Change, folder: Path) -> Request:
    """The request to judge the whole change. A diff that is too long to show goes to a file in `folder`."""
    oracle = _oracle_changes(checked.oracle)
    oracle += [str(problem) for result in checked.results for problem in result.problems[:100]]
    rejections = [f"On {v.commit[:12]}: {v.reason}" for v in state.verdicts if not v.passed][-5:]
    results = (f"{result.id}: green ({result.counts})" for result in checked.results)
    prompt = compose(
        briefing.added_tasks(state),
        briefing.tasks_done(state),
        section("check_results", bullets(results)),
        section("oracle_changes", bullets(oracle)),
        briefing.fixes(state),
        for_reviewer(leads.of_head(state)),
        briefing.unreliable_checks(state),
        briefing.diff(change, folder),
        section("seekers_notes", bullets(map(briefing.row, state.reviews.followed.noted))),
        section("your_earlier_rejections", bullets(rejections)),
        f"The base is {state.base}. Judge commit {checked.commit}, which is your working directory.",
        _what_to_judge(state.plan),
    )
    return Request("verifier", "sign-off", briefing.system("verifier", state), prompt, RUN, VerifierReply)


def _what_to_judge(plan: Plan) -> str:
    if plan.review:
        return briefing.prompt("verifier-review")
    return "" if plan.mode.builds else briefing.prompt("verifier-sweep")


def _oracle_changes(oracle: OracleDiff) -> list[str]:
    changed = [f"{edit.path}: {how_it_changed(edit)}" for edit in oracle.changes]
    return changed + [f"{path}: edited, which the user allowed" for path in oracle.edited]


def fix_review(state: State, fix: Fix, change: Change, oracle: OracleDiff, folder: Path) -> Request:
    """The request to review one commit on the train: a bug's fix, or a listed task."""
    task, item = state.task_list.get(fix.finding), state.backlog.items.get(fix.finding)
    prompt = compose(
        _the_task(task) if task else _the_bug(state, state.findings[fix.finding]),
        section("command_that_runs_its_test", fix.test.command if fix.test else ""),
        section("oracle_changes", bullets(_oracle_changes(oracle))),
        for_reviewer(fix.leads),
        briefing.unreliable_checks(state),
        briefing.diff(change, folder),
        section("your_earlier_rejections", bullets(item.rejections if item else ())),
        f"Before the change: {fix.parent}. After it: {fix.commit}, which is your working directory.",
    )
    system = briefing.system("verifier-task" if task else "verifier-fix", state)
    return Request("verifier", "fix", system, prompt, RUN, VerifierReply)


def _the_task(task: TaskState) -> str:
    return compose(section("task", task.asked.text), section("the_owners_note", compose(*task.notes)))


def _the_bug(state: State, finding: Finding) -> str:
    """The diff holds the fix's test, so the reproduction is not sent beside it."""
    return compose(
        neighbours(state.listed_findings, finding),
        section("finding", briefing.bug(finding, with_reproduction=False)),
        section("your_ruling", finding.why if finding.by == "verifier" else ""),
        section("the_owners_note", compose(*finding.notes)),
    )


def ruling(state: State, finding: Finding, remembered: str) -> Request:
    """The request to rule on a proved finding. `remembered` holds what earlier nights ruled out in its file."""
    others = [other for other in state.listed_findings if other is not finding]
    others = [other for other in others if other.real or other.judged_no_bug or other.undecided]
    prompt = compose(
        known(others, [finding.report.file]),
        remembered,
        section("finding", briefing.bug(finding)),
        section("its_failure", finding.red.excerpt if finding.red else ""),
        section("on_the_base", _ON_THE_BASE.get(finding.introduced, "")),
    )
    return Request("verifier", "finding", briefing.system("verifier-finding", state), prompt, RUN, RulingReply)


def spot_check(state: State, cited: list[tuple[Finding, str]]) -> Request:
    """The request to check the cited locations.

    Each finding comes with the lines at its location, so the verifier sees them whether or not it looks further.
    """
    parts = (section("finding", compose(briefing.bug(finding), lines)) for finding, lines in cited)
    return Request(
        "verifier", "sign-off", briefing.system("verifier-audit", state), compose(*parts), RUN, VerifierReply
    )
