"""The findings on which an agent needs a person's answer, which is `confirm` or `dismiss`."""

from dataclasses import dataclass
from typing import Literal

from gate.records import SEVERITIES
from gate.rules.backlog import Item
from gate.rules.findings import Finding
from gate.rules.state import State

QuestionKind = Literal[
    "asked",  # the maker could not decide how to fix it
    "declined",  # the maker agrees that it is a bug, and thinks the fix is not worth its code
    "doubted",  # its test fails, and the verifier could not decide whether the behaviour is intended
    "unruled",  # its test fails, and the verifier gave no ruling
]


@dataclass(frozen=True)
class Question:
    finding: Finding
    kind: QuestionKind
    text: str  # the agent's own words, whole


def open_questions(state: State) -> list[Question]:
    """The open questions, the most severe first. The maker's lead, since they stand in the way of `done`."""
    by_severity = sorted(state.findings.values(), key=lambda finding: SEVERITIES.index(finding.severity))
    from_maker = [_makers_question(finding, state.backlog.items.get(finding.id)) for finding in by_severity]
    from_verifier = [_verifiers_question(finding) for finding in by_severity]
    return [question for question in from_maker + from_verifier if question]


def why_not_confirmable(finding: Finding) -> str | None:
    """Why a person's `confirm` can do nothing for this finding, or None if it can."""
    if finding.stage == "fixed":
        return "it is already fixed"
    if finding.stage == "repeat":
        return "it repeats another finding"
    if not finding.is_proved:
        return "it has no test that was seen to fail, so nothing would show that a fix works"
    return None


def _makers_question(finding: Finding, item: Item | None) -> Question | None:
    if item is None or item.status != "set-aside":
        return None
    if item.aside_because in ("asked", "declined"):
        return Question(finding, item.aside_because, item.feedback)
    return None


def _verifiers_question(finding: Finding) -> Question | None:
    if not finding.is_proved:
        return None
    if finding.stage == "refuted" and finding.by == "verifier" and finding.unsure:
        return Question(finding, "doubted", finding.why)
    if finding.stage == "suspected":
        return Question(finding, "unruled", finding.why)
    return None
