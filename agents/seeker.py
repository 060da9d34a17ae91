"""The adversarial workflow-seeker. The engine parses its ledger, and never asks how the review went."""

from pathlib import Path

from agents import briefing
from agents.briefing import bullets, compose, section
from agents.request import LOOK, Request
from gate.git.repo import Repo
from gate.ledger import Row
from gate.rules.state import State
from gate.survey import change
from gate.survey.consumers import consumers
from gate.text import one_line


def material(repo: Repo, base: str, commit: str, folder: Path) -> str:
    """What code can find for the seeker. It calls git, so run it in a thread."""
    symbols, uses = consumers(repo, base, commit)
    return compose(
        briefing.diff(change.describe(repo, base, commit), folder),
        section("changed_symbols", ", ".join(symbols)),
        briefing.attached("consumers", uses, folder),
        section("changed_files_with_inline_tests", bullets(change.inline_tests(repo, base, commit))),
    )


def request(state: State, found: str, folder: Path) -> Request:
    claims = bullets(f"[{p.item}] {one_line(p.summary, 1500)}" for p in state.passes if _on_branch(state, p.item))
    last = state.inspections[-1] if state.inspections else None
    prompt = compose(
        briefing.added_tasks(state),
        briefing.fixes(state),
        found,
        briefing.attached("makers_claims", claims, folder),
        section("open_rows", _table(state.open_rows)),
        section("your_last_ledger_was_refused", last.incomplete if last else ""),
        "Inspect the change, and end with the ledger.",
    )
    return Request("seeker", "inspection", briefing.system("seeker", state), prompt, LOOK)


def _on_branch(state: State, item: str) -> bool:
    return item not in state.findings or state.findings[item].landed


def _table(rows: list[Row]) -> str:
    if not rows:
        return ""
    columns = ["id"] * any(row.id for row in rows) + ["severity", "finding", "location", "status", "reason"]
    lines = [columns, *([getattr(row, column).replace("|", r"\|") for column in columns] for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
