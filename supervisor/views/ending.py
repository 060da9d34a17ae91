"""A run's ending on the terminal: the verdict, the worst bugs, what needs a person, and how to take the work."""

import math
import re

from gate.text import counted, duration, listed, one_line
from supervisor.views import ranking
from supervisor.views.standing import Standing
from supervisor.views.summary import FindingSummary, Summary, dollars
from supervisor.views.tasks import most_urgent_first

_ABOUT_ONE_ITEM = re.compile(r"F\d+ \(.*\) is confirmed and not fixed: |T\d+ \(.*\) is blocked: ")
_INDENT = "  "


def headline(summary: Summary) -> str:
    verdict = summary.outcome + (f" ({summary.reason})" if summary.reason else "")
    cost = dollars(summary.cost_usd, summary.cost_is_estimate)
    return f"{summary.name}: {verdict}; {counted(summary.passes, 'pass')}, {cost}, {duration(summary.seconds)}"


def split_detail(summary: Summary) -> tuple[list[str], list[str]]:
    """The gate's account of the ending, as the lines to show above the bugs and the lines to show below them.

    Only the first line, which says why the run ended, comes before the bugs. Lines about one finding or task are
    dropped: a person may have answered since, so each of those is shown as it stands now.
    """
    lines = [line for line in summary.detail.splitlines() if not _ABOUT_ONE_ITEM.match(line)]
    return (lines[:1], lines[1:]) if ranking.bugs(summary) or summary.tasks else (lines, [])


def in_full(summary: Summary) -> list[str]:
    """The lines that go under the headline, with nothing left out."""
    why, later = split_detail(summary)
    lines = [
        ranking.what_was_won(summary),
        *why,
        summary.seal,
        *_tasks(summary),
        *_findings(summary, ranking.bugs(summary)),
    ]
    for question in summary.questions:
        where = f" ({question.location})" if question.location else ""
        lines += [f"Question on {question.finding}: {question.title}{where}"]
        lines += [_INDENT + line for line in (question.situation, *question.text.splitlines())]
        lines += [f"{_INDENT}{question.yes_means}: {question.confirm}"]
    lines += [*_findings(summary, ranking.not_bugs(summary)), *later, *_warnings(summary), *_where(summary)]
    return [_INDENT + line for line in lines if line]


def on_one_screen(summary: Summary, columns: int, rows: int) -> list[str]:
    """The lines that go under the headline, within that many rows. If they do not fit, each list is cut short."""
    whole = in_full(summary)
    if _height(whole, columns) <= rows:
        return whole
    width = columns - len(_INDENT)
    top = [won] if (won := ranking.what_was_won(summary)) else []
    top += [one_line(line, 2 * width) for line in _tasks_left(summary)]
    seal = [one_line(summary.seal, 2 * width)] if summary.seal else []
    bottom = [f"For all of it: supervisor status {summary.name}", *_where(summary)]
    if summary.questions:
        bottom.insert(0, f"To answer: supervisor confirm {summary.name} FINDING 'NOTE', or dismiss")
    bugs = ranking.bugs(summary)
    lists = {
        "task": _tasks(summary),
        "bug" if bugs else "finding": _findings(summary, bugs or ranking.not_bugs(summary)),
        "question": [f"Question on {question.finding}: {question.title}" for question in summary.questions],
        "warning": _warnings(summary),
    }
    lists = {noun: [one_line(line, width) for line in lines] for noun, lines in lists.items() if lines}

    room = rows - _height([*top, *seal, *bottom], width)
    why = _first_rows(split_detail(summary)[0], width, min(room - 2 * len(lists), room // 3 if bugs else room))
    shares = _shares({noun: len(lines) for noun, lines in lists.items()}, room - _height(why, width))
    entries = [line for noun, lines in lists.items() for line in _first_entries(lines, noun, shares[noun])]
    return [_INDENT + line for line in (*top, *why, *seal, *entries, *bottom)]


def _tasks(summary: Summary) -> list[str]:
    """A line for each task, those that are not done first. A question is shown whole further down."""
    asked = {question.finding for question in summary.questions}
    lines = []
    for task in most_urgent_first(summary.tasks):
        why = f"; {one_line(task.why_blocked, 300)}" if task.why_blocked and task.id not in asked else ""
        lines.append(f"{task.id} {task.standing}: {one_line(task.title)}{why}")
    return lines


def _tasks_left(summary: Summary) -> list[str]:
    """The ids of the tasks that are not done, such as "Not started: T4, T5", for when each cannot have a line."""
    left: dict[str, list[str]] = {}
    for task in most_urgent_first(summary.tasks):
        if task.status != "done":
            left.setdefault(task.standing, []).append(task.id)
    return [f"{standing.capitalize()}: {listed(names, 25)}" for standing, names in left.items()]


def _findings(summary: Summary, findings: list[FindingSummary]) -> list[str]:
    """A line for each finding. One that is not known to be a bug, and is shown as a question, is not shown twice."""
    asked = {question.finding for question in summary.questions}
    return [_line(finding) for finding in findings if finding.standing.is_bug or finding.id not in asked]


def _line(finding: FindingSummary) -> str:
    grade = f"{finding.severity:<8} " if finding.standing.is_bug else ""
    what = f"{finding.title} ({finding.location})"
    if finding.standing is Standing.LINKED:
        return f"{grade}{finding.id} confirmed: {what}; {finding.linked} has a fix, which is not merged"
    origin = {None: "", True: "; the branch brought it", False: "; the base has it too"}[finding.introduced]
    return f"{grade}{finding.id} {finding.standing}: {what}{origin}"


def _warnings(summary: Summary) -> list[str]:
    return [f"Warning: {warning}" for warning in summary.warnings]


def _where(summary: Summary) -> list[str]:
    lines = []
    if summary.branch and summary.outcome != "new":
        lines.append(f"Branch: {summary.branch} at {summary.commit[:12]}")
    if summary.pull_request:
        lines.append(f"Pull request: {summary.pull_request}")
    if summary.offer:
        lines += [f"{summary.offer.text}:", _INDENT + summary.offer.command]
    return lines


def _height(lines: list[str], columns: int) -> int:
    """In rows of the terminal, where a long line wraps."""
    return sum(max(1, math.ceil(len(part) / columns)) for line in lines for part in line.split("\n"))


def _first_rows(lines: list[str], columns: int, rows: int) -> list[str]:
    """As much of the text as fits, ending in "…" if some is missing."""
    if _height(lines, columns) <= rows:
        return lines
    kept: list[str] = []
    for line in lines:
        if (room := rows - _height(kept, columns)) > 0:
            kept.append(line[: room * columns - 1])
    return [*kept[:-1], f"{kept[-1]}…"] if kept else []


def _shares(lengths: dict[str, int], rows: int) -> dict[str, int]:
    """How many of the rows each list gets. They are dealt out in turn, and the first list gets a double share."""
    shares, turns = dict.fromkeys(lengths, 1), [*list(lengths)[:1], *lengths]
    for noun in turns * rows:
        if sum(shares.values()) < rows and shares[noun] < lengths[noun]:
            shares[noun] += 1
    return shares


def _first_entries(lines: list[str], noun: str, rows: int) -> list[str]:
    if len(lines) <= rows:
        return lines
    kept = lines[: rows - 1]
    return [*kept, f"and {counted(len(lines) - len(kept), f'more {noun}' if kept else noun)}"]
