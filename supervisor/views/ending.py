"""A run's ending in words: what was won, and then what needs a person."""

import math
import re
from collections import Counter

from gate.records import SEVERITIES
from gate.text import counted, duration, one_line
from supervisor.views.summary import FindingSummary, Summary, dollars

_ABOUT_ONE_FINDING = re.compile(r"F\d+ \(.*\) is confirmed and not fixed: ")
_MOST_URGENT_FIRST = ("confirmed", "fixed", "suspected", "refuted")
_INDENT = "  "


def headline(summary: Summary) -> str:
    verdict = summary.outcome + (f" ({summary.reason})" if summary.reason else "")
    cost = dollars(summary.cost_usd, summary.cost_is_estimate)
    return f"{summary.name}: {verdict}; {counted(summary.passes, 'pass')}, {cost}, {duration(summary.seconds)}"


def what_was_won(summary: Summary) -> str:
    """Such as "25 bugs fixed, 1 question for you". Empty if the run has no bug and no question."""
    asked = {question.finding for question in summary.questions}
    count = Counter(_standing(finding) for finding in summary.findings if finding.id not in asked)
    words = {
        "fixed": "fixed",
        "linked": "already fixed on another branch",
        "confirmed": "confirmed and not fixed" if summary.branch else "confirmed",
        "older": "older than the branch",
    }
    parts = [f"{counted(count[standing], 'bug')} {what}" for standing, what in words.items() if count[standing]]
    if asked:
        parts.append(f"{counted(len(asked), 'question')} for you")
    return ", ".join(parts)


def general_detail(summary: Summary) -> list[str]:
    """The lines of the ending's detail, less those about one finding. Each finding is shown as it stands now."""
    return [line for line in summary.detail.splitlines() if not _ABOUT_ONE_FINDING.match(line)]


def in_full(summary: Summary) -> list[str]:
    """All that goes under the headline."""
    lines = [what_was_won(summary), *general_detail(summary)]
    for question in summary.questions:
        lines += [f"Question on {question.finding}: {question.title} ({question.location})"]
        lines += [_INDENT + line for line in (question.situation, *question.text.splitlines())]
        lines += [f"{_INDENT}{question.yes_means}: {question.confirm}"]
    lines += [*_warnings(summary), *_findings(summary), *_where(summary)]
    return [_INDENT + line for line in lines if line]


def on_one_screen(summary: Summary, columns: int, rows: int) -> list[str]:
    """What goes under the headline, within that many rows. If it does not all fit, the least urgent gives way."""
    whole = in_full(summary)
    if _height(whole, columns) <= rows:
        return whole
    width = columns - len(_INDENT)
    top = [won] if (won := what_was_won(summary)) else []
    bottom = [f"For all of it: supervisor status {summary.name}", *_where(summary)]
    if summary.questions:
        bottom.insert(0, f"To answer: supervisor confirm {summary.name} FINDING 'NOTE', or dismiss")
    questions = [f"Question on {question.finding}: {question.title}" for question in summary.questions]
    lists = {"question": questions, "warning": _warnings(summary), "finding": _findings(summary)}
    lists = {noun: [one_line(line, width) for line in lines] for noun, lines in lists.items() if lines}

    room = rows - _height([*top, *bottom], width)
    middle = _first_rows(general_detail(summary), width, room - 2 * len(lists))
    for position, (noun, lines) in enumerate(lists.items(), 1):
        kept_for_later_lists = 2 * (len(lists) - position)
        middle += _first_entries(lines, noun, room - _height(middle, width) - kept_for_later_lists)
    return [_INDENT + line for line in (*top, *middle, *bottom)]


def _standing(finding: FindingSummary) -> str:
    if finding.status == "confirmed" and finding.introduced is False:
        return "older"
    return "linked" if finding.status == "fixed" and finding.linked else finding.status


def _findings(summary: Summary) -> list[str]:
    def urgency(finding: FindingSummary) -> tuple[int, int]:
        return _MOST_URGENT_FIRST.index(finding.status), SEVERITIES.index(finding.severity)

    asked = {question.finding for question in summary.questions}
    lines = []
    for finding in sorted(summary.findings, key=urgency):
        if finding.id not in asked:
            lines.append(f"{finding.id} {finding.status}: {finding.title} ({finding.location}){_aside(finding)}")
    return lines


def _aside(finding: FindingSummary) -> str:
    if finding.linked:
        return f"; the fix is on {finding.linked}, not here"
    if finding.introduced is None:
        return ""
    return "; the branch brought it" if finding.introduced else "; the base has it too"


def _warnings(summary: Summary) -> list[str]:
    return [f"Warning: {warning}" for warning in summary.warnings]


def _where(summary: Summary) -> list[str]:
    lines = []
    if summary.branch and summary.outcome != "new":
        lines.append(f"Branch: {summary.branch} at {summary.commit[:12]}")
    if summary.pull_request:
        lines.append(f"Pull request: {summary.pull_request}")
    return lines


def _height(lines: list[str], columns: int) -> int:
    """In rows of the terminal, where a long line wraps."""
    return sum(max(1, math.ceil(len(part) / columns)) for line in lines for part in line.split("\n"))


def _first_rows(lines: list[str], columns: int, rows: int) -> list[str]:
    if _height(lines, columns) <= rows:
        return lines
    kept: list[str] = []
    for line in lines:
        room = rows - 1 - _height(kept, columns)
        if room <= 0:
            break
        kept.append(line[: room * columns])
    return [*kept, "…"]


def _first_entries(lines: list[str], noun: str, rows: int) -> list[str]:
    if len(lines) <= rows:
        return lines
    kept = lines[: max(0, rows - 1)]
    return [*kept, f"and {counted(len(lines) - len(kept), f'more {noun}')}"]
