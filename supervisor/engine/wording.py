"""Makes an agent's words fit for a commit message or a title, so that they trigger nothing in git, CI or a forge."""

import re
import textwrap
from collections.abc import Sequence

from gate.text import plain

WIDTH = 72
_LONGEST_SUBJECT = 100

_SKIPS_CI = re.compile(r"\[\s*((?:skip|no)[\s_-]+[\w -]{2,20}|[\w -]{2,20}[\s_-]skip)\s*\]", re.IGNORECASE)
_SKIPS_AZURE = re.compile(r"\*{3}(NO_CI)\*{3}", re.IGNORECASE)
_ISSUE_ADDRESS = re.compile(
    r"https?://[^\s/]+/([\w./-]+?)(?:/-)?/(?:issues|pull|work_items)/(\d+)\S*?(?=[.,;)]*(?!\S))"
)
_OTHER_PROJECTS_ISSUE = re.compile(r"\b([\w.-]+(?:/[\w.-]+)*)#(\d+)\b")
_ISSUE = re.compile(r"(?<![\w&\"'`])(?:#|GH-)(\d+)\b", re.IGNORECASE)
_CODE_OR_MENTION = re.compile(r"`[^`\n]*`|(?<![\w`])(@\w[\w/-]*(?:\.\w+)*)")
_TRAILER_KEY = r"[a-z]+(?:-[a-z]+)*-by|supervisor-[a-z]+|skip-checks|change-id|release-as"
_TRAILER_LINE = re.compile(rf"^[ \t]*(?:{_TRAILER_KEY})[ \t]*:.*\n?", re.IGNORECASE | re.MULTILINE)
_TRAILER_WITHIN_LINE = re.compile(rf"(?<![\w-])({_TRAILER_KEY}):", re.IGNORECASE)
_AUTOSQUASH = re.compile(r"^(?:(?:fixup|squash|amend)!\s*)+")
_CONVENTIONAL = re.compile(r"(build|chore|ci|docs|feat|fix|perf|refactor|revert|style|test)(\(.+\))?!?: ")
_BULLET = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+")
_STARTS_A_PATCH = ("---", "diff -", "Index: ")  # `git am` would end the message at such a line


def inert(text: str) -> str:
    """The text, changed so that it skips no CI, closes no issue, mentions nobody and holds no trailer."""
    text = _TRAILER_LINE.sub("", plain(text))
    text = _TRAILER_WITHIN_LINE.sub(r"\1", text)  # wrapping could move it to the start of a line
    text = _SKIPS_AZURE.sub(r"(\1)", _SKIPS_CI.sub(r"(\1)", text))
    text = _ISSUE_ADDRESS.sub(r"\1 no. \2", text)
    text = _OTHER_PROJECTS_ISSUE.sub(r"\1 no. \2", text)
    text = _ISSUE.sub(r"no. \1", text)
    return _CODE_OR_MENTION.sub(lambda found: f"`{found[1]}`" if found[1] else found[0], text)


def subject_and_body(text: str) -> tuple[str, str]:
    """The first line and the wrapped rest, both inert. Of a first line that is too long, no word is lost."""
    first, _, rest = inert(text).strip().partition("\n")
    subject = _AUTOSQUASH.sub("", inert(" ".join(first.split())))
    if len(subject) > _LONGEST_SUBJECT:
        rest = f"{subject}\n\n{rest}"
        subject = _shortened(subject)
    return subject, _wrapped(rest)


def about_tests(subject: str, recent: Sequence[str]) -> str:
    """A subject of the gate's own, in the form of Conventional Commits where most recent subjects have that form."""
    conventional = [each for each in recent if _CONVENTIONAL.match(each)]
    if len(conventional) * 2 > len(recent):
        return f"test: {subject[0].lower()}{subject[1:]}"
    return subject


def _shortened(line: str) -> str:
    """Its first sentence or clause, or else as many words as fit."""
    start = line[: WIDTH + 1]
    for mark in (". ", "; ", ", ", " "):
        kept = start.rpartition(mark)[0]
        if len(kept) >= WIDTH // 4:
            return kept
    return line[:WIDTH]


def _wrapped(body: str) -> str:
    """Prose and bullets are filled anew. Indented and fenced lines are code, and stay as they are."""
    lines: list[str] = []
    prose: list[str] = []  # the paragraph or bullet that is being gathered
    fenced = False
    for line in body.split("\n"):
        is_fence = line.lstrip().startswith("```")
        stays = fenced or is_fence or not line.strip() or line.startswith(("    ", "\t"))
        if stays or _BULLET.match(line):
            lines += _filled(prose)
            prose = []
        (lines if stays else prose).append(line.rstrip())
        if is_fence:
            fenced = not fenced
    lines += _filled(prose)
    text = "\n".join(f" {line}" if line.startswith(_STARTS_A_PATCH) else line for line in lines)
    return re.sub(r"\n{3,}", "\n\n", text).strip("\n")


def _filled(prose: list[str]) -> list[str]:
    if not prose:
        return []
    bullet = _BULLET.match(prose[0])
    indent = " " * bullet.end() if bullet else ""
    text = inert(" ".join([prose[0], *map(str.strip, prose[1:])]))  # joining lines can put a marker together
    return textwrap.wrap(text, WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)
