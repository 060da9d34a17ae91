"""What the commands share."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from gate.git.repo import Repo
from gate.store.home import RunFolder, Store
from gate.store.journal import Journal
from gate.text import Redactor, counted, duration, plain
from supervisor.handle import require_person as require_person
from supervisor.planning.journals import open_journal
from supervisor.views.streams import unless_closed
from supervisor.views.summary import Summary, dollars

_COLOURS = {"done": "green", "needs-human": "yellow", "halted": "yellow", "interrupted": "red"}


def say(text: str = "", err: bool = False, colour: str | None = None) -> None:
    """Outside text stays text: no control code reaches the terminal."""
    text = Redactor.of(os.environ)(plain(text))
    with unless_closed(sys.stderr if err else sys.stdout):
        click.secho(text, err=err, fg=None if os.environ.get("NO_COLOR") else colour)


def here() -> Repo:
    return Repo.find(Path.cwd())


@contextmanager
def journal_of(name: str | None) -> Iterator[tuple[Repo, RunFolder, Journal]]:
    repo = here()
    folder = Store(repo).find(name)
    with open_journal(folder, repo) as journal:
        yield repo, folder, journal


def headline(summary: Summary) -> str:
    verdict = summary.outcome + (f" ({summary.reason})" if summary.reason else "")
    facts = [
        counted(summary.passes, "pass"),
        dollars(summary.cost_usd, summary.cost_is_estimate),
        duration(summary.seconds),
    ]
    return f"{summary.name}: {verdict}; {', '.join(facts)}"


def show(summary: Summary, folder: RunFolder, err: bool = False) -> None:
    say(headline(summary), err, _COLOURS.get(summary.outcome))
    lines = summary.detail.splitlines()
    lines += [
        f"{f.id} {f.status}: {f.title} ({f.location})" + (f"; the fix is on {f.linked}, not here" if f.linked else "")
        for f in summary.findings
    ]
    lines += [f"Warning: {warning}" for warning in summary.warnings]
    if summary.branch and summary.outcome != "new":
        lines.append(f"Branch: {summary.branch} at {summary.commit[:12]}")
    if summary.pull_request:
        lines.append(f"Pull request: {summary.pull_request}")
    if summary.exit_code is not None and (page := folder.path / "report.html").exists():
        lines.append(f"Report: {page}")
    for line in lines:
        say(f"  {line}", err)
