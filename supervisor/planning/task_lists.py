"""Reads a task list: a Markdown list as people write one, or the JSON of `gh issue list --json number,title,body`."""

import json
import os
import re
import sys
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import Field, ValidationError

from gate.errors import SupervisorError
from gate.plan import ListedTask, Record, require_whole
from gate.text import decode, plain

MOST_BYTES = 10_000_000
MOST_TASKS = 1000

# A file's path, "-" for standard input, or the tasks themselves, each as text or as an issue.
Source = str | os.PathLike[str] | Sequence[str | Mapping[str, object]]

_JSON = re.compile(r'\s*(?:\{|\[\s*(?:[{"]|\]\s*$|$))')
_BOX = r"\[(?P<tick>[ xX✓✔]?)\](?:\s+|$)"
_ITEM = re.compile(rf"\s*(?:(?:[-*+•]|\d{{1,9}}[.)])(?:\s+|$)|(?=\[[ xX]\]\s))(?:{_BOX})?(?P<text>.*)")
_HEADING_OR_RULE = re.compile(r"\s*(?:#{1,6}(?:\s.*)?|([-*_=])(?:\s*\1){2,}\s*)")
_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")
_FRONT_MATTER = re.compile(r"\A---\n\w[\w-]*:.*?\n---\n", re.DOTALL)


def read_tasks(source: Source) -> tuple[ListedTask, ...]:
    """The open tasks, in the list's order. A list that has none is an error."""
    if isinstance(source, str | os.PathLike):
        name = "Standard input" if source == "-" else os.fspath(source)
        text = _read(source, name)
        tasks = _from_json(text, name) if _JSON.match(text) else _from_markdown(text)
    else:
        name = "tasks"
        tasks = _from_entries(source, name)
    if not tasks:
        raise SupervisorError(
            f"{name} has no open task: the task list is empty, or all of it is ticked. Write each task as a list "
            'item, such as "- add a CSV export".'
        )
    if len(tasks) > MOST_TASKS:
        raise SupervisorError(f"{name} has {len(tasks):,} tasks, and a run takes at most {MOST_TASKS:,}. Split it.")
    for number, task in enumerate(tasks, 1):
        require_whole(f"Task {number} of {name}", task.text)
    return tuple(tasks)


def _from_text(text: str) -> ListedTask:
    """A task whose title is the text's first line, and whose body is the rest."""
    title, _, body = plain(text).strip().partition("\n")
    return ListedTask(title=title.strip(), body=textwrap.dedent(body).strip("\n"))


def _read(source: str | os.PathLike[str], name: str) -> str:
    try:
        if source == "-":
            content = sys.stdin.buffer.read(MOST_BYTES + 1)
        else:
            with Path(source).expanduser().open("rb") as file:  # it may be a pipe, which has no size to ask for
                content = file.read(MOST_BYTES + 1)
        if len(content) > MOST_BYTES:
            raise SupervisorError(f"{name} is over {MOST_BYTES:,} bytes, which is too long for a task list.")
        return re.sub(r"\r\n?", "\n", decode(content, errors="strict"))
    except UnicodeError as error:
        raise SupervisorError(f"{name} is not UTF-8 ({error}). Save it as UTF-8.") from None
    except OSError as error:
        raise SupervisorError(f"Cannot read the task list {name}: {error.strerror}.") from None


# Issues


class _Issue(Record):
    title: str = Field(pattern=r"\S")
    body: str | None = None
    number: int | None = Field(None, gt=0)
    state: str = "open"


def _from_json(text: str, name: str) -> list[ListedTask]:
    try:
        found = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise SupervisorError(f"{name} begins like JSON, but is not valid JSON: {error}.") from None
    return _from_entries(found if isinstance(found, list) else [found], name)


def _from_entries(entries: Sequence[object], name: str) -> list[ListedTask]:
    tasks = []
    for position, entry in enumerate(entries, 1):
        if isinstance(entry, str) and entry.strip():
            tasks.append(_from_text(entry))
            continue
        try:
            issue = _Issue.model_validate(entry)
        except ValidationError:
            raise SupervisorError(
                f"{name}: entry {position} is no task. Each needs a title, and may have a body and a number, as "
                "`gh issue list --json number,title,body` gives them."
            ) from None
        if issue.state.lower() != "closed":
            title, body = " ".join(plain(issue.title).split()), plain(issue.body or "").strip()
            tasks.append(ListedTask(title=title, body=body, issue=issue.number))
    return list(dict.fromkeys(tasks))


# Markdown. People indent more loosely than CommonMark allows, so this goes by lines: what lies deeper than an item,
# or directly under it, belongs to that item.


@dataclass
class _Item:
    indent: int
    is_ticked: bool
    lines: list[str] = field(default_factory=list)


def _from_markdown(text: str) -> list[ListedTask]:
    tasks: list[_Item] = []
    around: list[_Item] = []  # the task that the line belongs to, and the nested items down to the line
    follows_a_blank = False
    text = plain(text).replace("\N{NO-BREAK SPACE}", " ")  # as pasted from a terminal or a web page
    for line, is_code in _lines(_FRONT_MATTER.sub("", text)):
        indent = len(line[: len(line) - len(line.lstrip())].expandtabs(4))
        is_break = not is_code and _HEADING_OR_RULE.fullmatch(line)
        item = None if is_code or is_break else _ITEM.fullmatch(line)
        if item or is_break or (follows_a_blank and line.strip() and not is_code):
            around = [outer for outer in around if indent > outer.indent + 1]
        if item:
            around.append(_Item(indent, is_ticked=bool((item["tick"] or "").strip())))
        if item and len(around) == 1:
            tasks.append(around[0])
            line = item["text"]
        if around and not any(outer.is_ticked for outer in around):
            around[0].lines.append(line)
        follows_a_blank = not line.strip()
    texts = ("\n".join(task.lines) for task in tasks)
    return [_from_text(text) for text in texts if text.strip()]


def _lines(text: str) -> Iterator[tuple[str, bool]]:
    """Each line that is no HTML comment, and whether it is part of a fenced block of code."""
    fence, in_comment = "", False
    for line in text.split("\n"):
        marker = _FENCE.match(line)
        if fence:
            yield line, True
            fence = "" if marker and marker[1].startswith(fence) else fence
        elif in_comment or line.lstrip().startswith("<!--"):
            in_comment = "-->" not in line
        else:
            fence = marker[1] if marker else ""
            yield line, bool(fence)
