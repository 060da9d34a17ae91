"""The seeker's request. The seeker reads a change for cut corners, and answers with a ledger: see `gate.ledger`."""

from dataclasses import dataclass
from pathlib import Path

from agents import briefing
from agents.briefing import bullets, compose, section
from agents.leads import for_reviewer
from agents.request import LOOK, Request
from gate.events import PassEnded
from gate.git.repo import Repo
from gate.ledger import Row
from gate.rules import landed, leads
from gate.rules.findings import Finding
from gate.rules.state import State
from gate.survey import change
from gate.survey.consumers import consumers
from gate.text import one_line


@dataclass(frozen=True)
class Increment:
    """What has landed since the seeker's last inspection."""

    since: str
    commits: list[str]


def material(repo: Repo, base: str, commit: str, folder: Path, package: str = "") -> str:
    """The diff, and the code that uses what it changes. It calls git, so run it in a thread."""
    symbols, uses = consumers(repo, base, commit)
    return compose(
        briefing.diff(change.describe(repo, base, commit, package), folder),
        section("changed_symbols", ", ".join(symbols)),
        briefing.attached("consumers", uses, folder),
        section("changed_files_with_inline_tests", bullets(change.inline_tests(repo, base, commit))),
    )


def request(state: State, found: str, folder: Path, step: Increment | None = None) -> Request:
    """The request to inspect `step`, or else the whole change. `found` is what `material` gave for it."""
    claims = bullets(f"[{each.item}] {one_line(each.summary, 1500)}" for each in _claims(state, step))
    last = state.inspections[-1] if state.inspections else None
    prompt = compose(
        briefing.prompt("seeker-step") if step else "",
        briefing.added_tasks(state),
        briefing.tasks_done(state),
        briefing.unreliable_checks(state),
        briefing.fixes(state) if step is None and state.reviews.followed.commit else _new_fixes(state, step),
        found,
        for_reviewer(leads.of_commits(state, step.commits) if step else leads.of_head(state)),
        briefing.attached("makers_claims", claims, folder),
        section("open_rows", _table(state.open_rows)),
        section("rows_that_stand_and_do_not_hold", _table(state.reviews.followed.noted)),
        section("your_last_ledger_was_refused", last.incomplete if last else ""),
        "Inspect the change, and end with the ledger.",
    )
    return Request("seeker", "inspection", briefing.system("seeker", state), prompt, LOOK)


def _landed(state: State, step: Increment | None) -> list[Finding]:
    fixed = [finding for finding in state.findings.values() if finding.landed]
    if step is None:
        return fixed
    return [finding for finding in fixed if finding.green and finding.green.commit in step.commits]


def _new_fixes(state: State, step: Increment | None) -> str:
    """The fixes that the seeker meets for the first time, each with why it is a bug and how it was reviewed."""
    entries = []
    for finding in _landed(state, step):
        lines = [f"{finding.id} {finding.severity} {finding.report.location}: {finding.report.title}"]
        said = {"Why it is a bug": finding.why or finding.report.why, "The review of the fix": finding.review}
        lines += [f"  {who}: {one_line(text, 1500)}" for who, text in said.items() if text]
        entries.append("\n".join(lines))
    return section("bugs_fixed", bullets(entries))


def _claims(state: State, step: Increment | None) -> list[PassEnded]:
    """The passes whose summaries describe the diff. For a fix that is the last attempt, since only that one landed."""
    last_attempts = {each.item: each for each in state.passes}
    names = [finding.id for finding in _landed(state, step)]
    names += [task.id for task in landed.tasks(state) if step is None or task.commit in step.commits]
    fixes = [last_attempts[name] for name in names if name in last_attempts]
    others = [each for each in state.passes if not state.stands_alone(each.item)]
    if step:
        others = [each for each in others if each.commit in step.commits or each.seq > state.reviews.followed.at]
    return sorted(fixes + others, key=lambda each: each.seq)


def _table(rows: list[Row]) -> str:
    if not rows:
        return ""
    columns = ["severity", "finding", "location", "status", "reason"]
    if any(row.id for row in rows):
        columns.insert(0, "id")
    lines = [columns, *([getattr(row, column).replace("|", r"\|") for column in columns] for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
