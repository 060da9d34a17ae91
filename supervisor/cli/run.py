"""`run`, `sweep` and `review`."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

from gate.plan import Plan
from gate.text import counted
from supervisor.cli.common import here, journal_of, require_person, say
from supervisor.cli.detach import start_detached
from supervisor.cli.driving import drive_to_the_end
from supervisor.cli.flags import F, given, settings_flags
from supervisor.planning import estimate, gathering
from supervisor.planning.launch import Order, replanned, unused_name
from supervisor.planning.review_order import ReviewOrder
from supervisor.planning.task_lists import read_tasks
from supervisor.planning.trust import Consent


def _run_flags(command: F) -> F:
    for option in (
        click.option("--yes", is_flag=True, help="With no check anywhere, take the proposed ones without asking."),
        click.option("--dry-run", is_flag=True, help="Print models, limits, cells and an estimate; start nothing."),
        click.option("--detach", is_flag=True, help="Wait for preflight, then leave the run going with no terminal."),
        click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON, and progress to stderr."),
        click.option("--rebase", is_flag=True, help="With --resume: move onto the base's new tip."),
        click.option("--resume", is_flag=True, help="Continue the run; the latest if unnamed."),
        settings_flags,
        click.option("--goal", metavar="TEXT", help="What should be true afterwards."),
    ):
        command = option(command)
    return command


@click.command()
@click.argument("name", required=False)
@click.option(
    "--tasks", metavar="FILE", help="In place of a goal: a Markdown list, or gh's JSON of issues; - is stdin."
)
@_run_flags
def run(tasks: str | None, **flags: Any) -> int:
    """The work lands on the branch supervisor/NAME. Your checkout is never touched."""
    return _start(partial(Order, tasks=() if tasks is None else read_tasks(tasks)), **flags)


class _Sweep(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Lets one `--from` take several files, as a shell writes `--from *.tar.gz`."""
        words: list[str] = []
        for word in args:
            is_one_more = words[-2:-1] == ["--from"] and (word.endswith(".gz") or Path(word).is_file())
            words += ["--from", word] if is_one_more else [word]
        return super().parse_args(ctx, words)


@click.command(cls=_Sweep)
@click.argument("name", required=False)
@click.option(
    "--from",
    "sources",
    metavar="FILE...",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Start from the findings, rulings and swept cells of exported runs.",
)
@_run_flags
def sweep(sources: tuple[Path, ...], **flags: Any) -> int:
    """Sweeps exhaustively for 8 hours unless told otherwise. A --goal here steers the hunters."""
    if runs := gathering.read_sources(sources):  # now, so that a bad file is refused before any model is paid
        findings, cells = sum(len(run.listed_findings) for run in runs), sum(run.coverage.progress[0] for run in runs)
        held = f"{counted(findings, 'finding')} and {counted(cells, 'dry cell')}"
        say(f"From {counted(len(runs), 'file')}: {held}. The estimate does not count on them.", flags["as_json"])
    return _start(partial(Order, sweep=True, sources=sources), **flags)


@click.command()
@click.argument("ref", default="HEAD")
@click.option("--name", metavar="NAME", help="The run's name; by default it is made from REF.")
@click.option("--fix", is_flag=True, help="Fix the bugs that the branch brings, on supervisor/NAME.")
@_run_flags
def review(ref: str, name: str | None, fix: bool, **flags: Any) -> int:
    """Judges REF, by default HEAD, against its merge base with --base, by default the default branch.

    Config and instruction files come from the base. A --goal says what the branch is meant to do.
    """
    if flags["resume"]:
        if fix and flags["level"] is None:  # so that a review that began without --fix says that it cannot gain it
            flags["level"] = "L2"
        return _start(Order, name=name, **flags)
    if name is None:
        name = unused_name(here(), f"review {ref}")
    return _start(partial(ReviewOrder, ref=ref, fix=fix), name=name, **flags)


def _start(
    new_order: Callable[..., Order],
    name: str | None,
    resume: bool,
    rebase: bool,
    as_json: bool,
    dry_run: bool,
    yes: bool,
    detach: bool,
    consent: Consent,
    **flags: Any,
) -> int:
    order, repo = new_order(Path.cwd(), name, given(flags), resume, rebase, consent=consent), here()
    if dry_run:
        return _dry_run(order, as_json)
    require_person()
    if order.creates(repo):
        if order.sweep and not order.settings(repo).checks:
            from supervisor.cli.new import with_proposed_checks

            order = with_proposed_checks(order, repo, yes)
        if (plan := order.plan(repo)).sweeps or plan.tasks:
            say("\n".join(estimate.describe(repo, plan)), as_json)
    else:
        _plan_of_existing_run(order)  # so that any question is asked before the dashboard takes the terminal
    return start_detached(order, as_json) if detach else drive_to_the_end(order, as_json)


def _plan_of_existing_run(order: Order) -> Plan:
    with journal_of(order.name) as (repo, _, journal):
        return replanned(order, repo, journal.state)[0]


def _dry_run(order: Order, as_json: bool) -> int:
    repo = here()
    plan = order.plan(repo) if order.creates(repo) else _plan_of_existing_run(order)
    lines = estimate.describe(repo, plan)
    if as_json:
        click.echo(
            json.dumps(plan.model_dump(include={"name", "roles", "limits", "lenses"}) | {"detail": "\n".join(lines)})
        )
    else:
        say("\n".join(lines))
    return 0
