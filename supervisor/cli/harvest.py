"""`harvest`: shows an ended run's work, builds branches from it, and delivers them."""

from functools import partial

import click

from gate.git.branch import Branch
from gate.git.repo import Repo
from gate.git.signing import SigningFailed
from gate.rules.state import State
from gate.store.home import RunFolder, Store
from gate.store.journal import Journal, JournalError
from gate.text import listed
from supervisor.cli.common import here, say, show
from supervisor.handle import open_run
from supervisor.standalone import harvest as harvesting
from supervisor.views.summary import summarize

_FIXES_LISTED = 10  # with more on a branch, its green lines would push the verdict off the screen


@click.command()
@click.argument("name", required=False)
@click.option("--deliver", is_flag=True, help="Push the judged commit, and open or update its pull request.")
@click.option("--only", metavar="F1,F3", help="Build and check supervisor/NAME-picked from these fixes or tasks.")
@click.option("--min-severity", metavar="LEVEL", help="As --only, with every fix of that grade or worse.")
@click.option("--split", is_flag=True, help="Build and check a branch for each fix or task: supervisor/NAME-F1.")
@click.option(
    "--limit",
    type=int,
    metavar="N",
    help=f"With --split --deliver: the most pull requests open at once. Default: {harvesting.OPEN_PULL_REQUESTS}.",
)
def harvest(
    name: str | None, deliver: bool, only: str | None, min_severity: str | None, split: bool, limit: int | None
) -> int:
    repo = here()
    if not (deliver or split) and (only, min_severity, limit) == (None, None, None):
        if name:
            _sign_if_due(repo, name)
        _review(repo, name)
        return 0
    run = open_run(".", name)
    result = run.harvest(only, split, deliver, min_severity=min_severity, limit=limit, progress=partial(say, err=True))
    for note in result.notes:
        say(note)
    for branch in result.branches:
        _show_branch(branch, briefly=split or len(branch.fixes) > _FIXES_LISTED)
    if not (deliver or split) and result.green:
        say(f"To take it: git merge {result.branches[0].name}")
    if any(branch.delivery_failure for branch in result.branches):
        return 1
    return 0 if result.green else 2


def _show_branch(branch: harvesting.HarvestedBranch, briefly: bool) -> None:
    for line in branch.lines:
        if not (briefly and line.startswith("green:")):
            say(line)
    holds = f" holds {listed(branch.fixes)}, and" if branch.fixes else ""
    say(f"{branch.name}{holds} is {'green' if branch.green else 'red'}.")
    if sent := branch.delivery:
        say(f"{branch.name}: {sent.how} {sent.url or f'({sent.note})'}")
    if branch.not_delivered:
        say(f"{branch.name} was not delivered: {branch.not_delivered}.")
    if branch.delivery_failure:
        say(f"{branch.name} was not delivered. {branch.delivery_failure}", err=True)


def _sign_if_due(repo: Repo, name: str) -> None:
    """Signs the commits that the run left unsigned. If that fails it only warns, so that the work is still shown."""
    folder = Store(repo).find(name)
    with Journal(folder.journal, summary_only=True) as journal:
        if folder.is_live() or not harvesting.awaits_signing(repo, journal.state):
            return
    try:
        say("\n".join(open_run(".", name).harvest().notes))
    except SigningFailed as failure:
        say(f"Warning: the run's commits are still unsigned. {failure}")


def _review(repo: Repo, name: str | None) -> None:
    store, shown = Store(repo), 0
    for folder in [store.find(name)] if name else store.runs():
        try:
            with Journal(folder.journal, summary_only=True) as journal:
                if name or journal.state.ending:
                    _show_work(repo, folder, journal.state)
                    shown += 1
        except JournalError as error:
            if name:
                raise
            say(f"{folder.name}: unreadable. {error}")
    if not shown:
        say("This repository has no ended runs.")


def _show_work(repo: Repo, folder: RunFolder, state: State) -> None:
    show(summarize(state, folder.is_live(), repo), folder)
    if state.head != state.start and repo.resolve(state.head):
        say("\n" + repo.text("log", "--format=  %h %s", f"{state.start}..{state.head}"))
        say("\n" + repo.diff(state.start, state.head, "--stat=78"))
    branch = Branch(repo, folder.name)
    for ref in sorted(repo.refs(branch.private).keys() - branch.pins.keys()):
        say(f"  Also kept: {ref}")
    say()
