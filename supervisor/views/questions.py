"""Puts the questions that a run leaves for a person into words, with the commands that answer them."""

from collections.abc import Iterator

from gate.plan import Record
from gate.rules.questions import QuestionKind, open_questions
from gate.rules.state import State

# For each kind of question: the situation, and the words that introduce the `confirm` command.
_WORDS: dict[QuestionKind, tuple[str, str]] = {
    "asked": ("The maker could not decide how to fix this.", "Answer it"),
    "declined": ("The maker thinks that this bug is not worth the code to fix it.", "Have it fixed anyway"),
    "doubted": ("Its test fails, but the verifier could not tell whether the behaviour is intended.", "If it is a bug"),
    "unruled": ("Its test fails, but the verifier gave no ruling.", "If it is a bug"),
}


class QuestionSummary(Record):
    finding: str  # or a listed task
    title: str
    location: str  # empty for a task
    situation: str
    text: str  # the agent's own words
    yes_means: str
    confirm: str  # a command
    dismiss: str  # a command


def questions(state: State) -> list[QuestionSummary]:
    name, found = state.plan.name, list(_about_tasks(state))
    for question in open_questions(state):
        finding = question.finding
        situation, yes_means = _WORDS[question.kind]
        answer = " 'YOUR ANSWER'" if question.kind == "asked" else ""
        found.append(
            QuestionSummary(
                finding=finding.id,
                title=finding.report.title,
                location=finding.report.location,
                situation=situation,
                text=question.text,
                yes_means=yes_means,
                confirm=f"supervisor confirm {name} {finding.id}{answer}",
                dismiss=f"supervisor dismiss {name} {finding.id} 'YOUR REASON'",
            )
        )
    return found


def _about_tasks(state: State) -> Iterator[QuestionSummary]:
    for item in state.backlog.set_aside:
        if item.kind == "listed-task" and item.aside_because == "asked":
            yield QuestionSummary(
                finding=item.id,
                title=state.task_list[item.id].asked.title,
                location="",
                situation="The maker needs your decision on this task.",
                text=item.feedback,
                yes_means="Answer it",
                confirm=f"supervisor confirm {state.plan.name} {item.id} 'YOUR ANSWER'",
                dismiss=f"supervisor dismiss {state.plan.name} {item.id} 'YOUR REASON'",
            )
