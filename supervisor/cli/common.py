"""What the commands share."""

import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from gate.git.repo import Repo
from gate.redaction import Redactor
from gate.store.home import RunFolder, Store
from gate.store.journal import Journal
from gate.text import counted, plain
from supervisor.handle import require_person as require_person
from supervisor.planning.journals import open_journal
from supervisor.views import ending
from supervisor.views.streams import unless_closed
from supervisor.views.summary import Summary

_ROWS_AROUND_THE_ENDING = 4  # the headline, the report's long path, and the shell's prompt
_COLOURS = {"done": "green", "needs-human": "yellow", "halted": "yellow", "interrupted": "red"}


def say(text: str = "", err: bool = False, colour: str | None = None) -> None:
    """Prints a line, with secrets redacted and control codes removed, since it may quote outside text."""
    text = Redactor.of(os.environ)(plain(text))
    with unless_closed(sys.stderr if err else sys.stdout):
        click.secho(text, err=err, fg=None if os.environ.get("NO_COLOR") else colour)


def agree_to_spend(caps: Sequence[float | None], yes: bool) -> None:
    """Says the most that runs with these cost caps can cost, and asks unless `yes` is set."""
    most = f"at most ${sum(filter(None, caps)):.2f} in all, plus the requests under way when a run reaches its cap"
    say(f"{counted(len(caps), 'run')} on real models: {most if all(caps) else 'with no cost cap'}.", err=True)
    if not yes:
        click.confirm("Go ahead?", abort=True, err=True)


def here() -> Repo:
    return Repo.find(Path.cwd())


@contextmanager
def journal_of(name: str | None) -> Iterator[tuple[Repo, RunFolder, Journal]]:
    repo = here()
    folder = Store(repo).find(name)
    with open_journal(folder, repo) as journal:
        yield repo, folder, journal


def show(summary: Summary, folder: RunFolder, err: bool = False, one_screen: bool = False) -> None:
    """Prints a run's headline and its ending. With `one_screen`, lists are cut to fit the terminal."""
    page = folder.path / "report.html"
    last = [f"  Report: {page}"] if summary.exit_code is not None and page.exists() else []
    if one_screen:
        columns, rows = shutil.get_terminal_size(fallback=(120, 24))
        lines = ending.on_one_screen(summary, columns, rows - _ROWS_AROUND_THE_ENDING)
    else:
        lines = ending.in_full(summary)
    say(ending.headline(summary), err, _COLOURS.get(summary.outcome))
    for line in (*lines, *last):
        say(line, err)
