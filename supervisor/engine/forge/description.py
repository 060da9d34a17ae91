"""The title and the body of a pull request."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from gate.events import Checked
from gate.git.log import RUN, TASK, Commit
from gate.git.repo import Repo
from gate.rules import approvals
from gate.rules.state import State
from gate.text import clip, one_line
from supervisor.engine.wording import inert
from supervisor.report.escaping import code, escape_markdown

INERT = "\u200b"  # shows nothing, and breaks up what a forge would act on
OURS_FROM_HERE = "<!-- supervisor replaces what follows when it updates this pull request -->"

_LONGEST_BODY = 65_000  # GitHub takes 65,536 characters
_LONGEST_TEMPLATE = 20_000
_COMMITS_LISTED = 50
_FILES_LISTED = 20
_TEMPLATES = (  # in the order in which the forges look
    r"\.github/pull_request_template(\.md|\.txt)?",
    r"pull_request_template(\.md|\.txt)?",
    r"docs/pull_request_template(\.md|\.txt)?",
    r"\.gitlab/merge_request_templates/default\.md",
    r"(\.github/|docs/)?pull_request_template/[^/]+\.md",
    r"\.gitlab/merge_request_templates/[^/]+\.md",
)
_ASKS_WHAT_CHANGED = re.compile(r"^#{1,6} .*\b(summary|description|what|changes)\b.*$", re.IGNORECASE | re.MULTILINE)
_QUICK_ACTION = re.compile(r"^(?=/[a-z])", re.IGNORECASE | re.MULTILINE)  # GitLab would run a line such as `/merge`


@dataclass(frozen=True)
class Description:
    title: str
    account: str  # what we say of the work
    form: str = ""  # the repository's template, which the person may go on to fill in

    @property
    def body(self) -> str:
        return self._after(f"{self.form}\n\n") if self.form else clip(self.account, _LONGEST_BODY)

    def replacing(self, old_body: str) -> str:
        """The body for an update. What the person has made of the template stays."""
        form, marker, _ = old_body.partition(OURS_FROM_HERE)
        return self._after(form) if marker else self.body

    def _after(self, form: str) -> str:
        return clip(f"{form}{OURS_FROM_HERE}\n\n---\n\n{self.account}", _LONGEST_BODY)


def describe(repo: Repo, state: State, title: str, account: str, commits: Sequence[Commit]) -> Description:
    """The pull request's title and body. A squash merge makes the title a commit message, so it is made inert too."""
    form = _template(repo, state.base)
    if asks := _ASKS_WHAT_CHANGED.search(form):
        form = f"{form[: asks.end()]}\n\n{changes(commits)}\n{form[asks.end() :]}"
    return Description(one_line(inert(one_line(title, 1000)), 100), _QUICK_ACTION.sub(INERT, account), form)


def changes(commits: Sequence[Commit]) -> str:
    """What the commits say of themselves: the message of a single one, or the subjects of several."""
    if len(commits) == 1:
        paragraphs = [commits[0].subject, *commits[0].body.split("\n\n")]
        paragraphs = [each for each in paragraphs if not each.startswith("Closes #")]  # `closed_issues` says that
        return _QUICK_ACTION.sub(INERT, "\n\n".join(escape_markdown(each) for each in paragraphs if each))
    lines = [f"- {escape_markdown(commit.subject)}" for commit in commits[:_COMMITS_LISTED]]
    if len(commits) > _COMMITS_LISTED:
        lines.append(f"- and {len(commits) - _COMMITS_LISTED:,} more")
    return "\n".join(lines)


def closed_issues(state: State, commits: Sequence[Commit]) -> str:
    """A "Closes #N" line for the issue of each task among the commits, whose own may be lost in a squash merge."""
    names = {name for commit in commits if commit.trailers(RUN) == [state.plan.name] for name in commit.trailers(TASK)}
    issues = [task.asked.issue for task in state.task_list.values() if task.id in names and task.asked.issue]
    return "\n".join(f"Closes #{issue}" for issue in issues)


def oracle_notice(state: State, checked: Checked) -> str:
    """A notice that existing tests or their configuration changed, which whoever merges must know. Else empty."""
    if objection := approvals.delivery_objection(state, checked):
        return f"**Not green: nobody has approved this, and {escape_markdown(objection)}.** Read that change first."
    changed = checked.oracle.changes
    if not changed:
        return ""
    files = [f"- {code(change.path)} ({escape_markdown(change.how)})" for change in changed[:_FILES_LISTED]]
    if len(changed) > _FILES_LISTED:
        files.append(f"- and {len(changed) - _FILES_LISTED:,} more")
    return "\n".join(["**Existing tests or their configuration changed, with approval:**", "", *files])


def _template(repo: Repo, base: str) -> str:
    """The repository's pull request template, or the one for bug fixes if it has several.

    It is read from the base, so that no agent wrote it.
    """
    entries = repo.entries(base)
    paths = [path for path in entries if "_request_template" in path.lower() and entries[path].mode.startswith("100")]
    for pattern in _TEMPLATES:
        found = [path for path in paths if re.fullmatch(pattern, path, re.IGNORECASE)]
        if found:
            chosen = next((path for path in found if re.search("bug|fix", path, re.IGNORECASE)), found[0])
            text = (repo.read(base, chosen) or "").replace("\r\n", "\n").replace("\0", "")
            return clip(text.strip(), _LONGEST_TEMPLATE)
    return ""
