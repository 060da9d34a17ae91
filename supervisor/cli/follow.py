"""`follow`: plays one round on each of a run's open pull requests."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import anyio
import click

from gate.errors import SupervisorError
from gate.store.home import Store
from gate.text import counted
from supervisor.cli.common import journal_of, require_person, say, show
from supervisor.cli.driving import until_signalled
from supervisor.cli.flags import given, settings_flags
from supervisor.cli.watch import watching
from supervisor.planning.launch import Order, replanned
from supervisor.planning.trust import Consent
from supervisor.standalone.following.pulls import open_pull_requests
from supervisor.standalone.following.rounds import Round, RoundResult


@click.command()
@click.argument("name")
@click.option("--json", "as_json", is_flag=True, help="Print what became of each pull request as JSON.")
@settings_flags
def follow(name: str, as_json: bool, consent: Consent, **flags: Any) -> int:
    """Run it by hand or on a schedule. It takes a resume's flags. The run and all its rounds share one cost cap."""
    require_person()
    order = Order(Path.cwd(), name, given(flags), resume=True, consent=consent)
    outcomes = []
    with journal_of(name) as (repo, folder, journal), folder.following():
        replanned(order, repo, journal.state)  # so that a frozen flag is refused, and trust is asked for, at once

        def drive(order: Order) -> None:
            with watching(as_json) as observe:
                summary = anyio.run(until_signalled, order, observe)
            show(summary, Store(repo).folder(summary.name), err=as_json, one_screen=True)

        branches = anyio.run(open_pull_requests, repo, journal.state)
        if not branches:
            say(f"{name} has no open pull request.", as_json)
        for branch in branches:
            say(f"Reading {branch.pull.url}…", err=True)
            outcomes.append(_played(Round(repo, journal, order, branch, drive)))
            say("\n  ".join(_lines(outcomes[-1])), as_json)
            if outcomes[-1].ends_the_round:
                break
    if as_json:
        click.echo(json.dumps({"pull_requests": [asdict(outcome) for outcome in outcomes]}))
    codes = [outcome.exit_code for outcome in outcomes]
    return 1 if 1 in codes else max(codes, default=0)


def _played(one_round: Round) -> RoundResult:
    """Plays the round. An error becomes a note in its outcome, so that the other pull requests are still followed."""
    try:
        one_round.play()
    except SupervisorError as error:
        one_round.outcome.notes.append(f"error: {error}")
        one_round.outcome.exit_code = 1
    return one_round.outcome


def _lines(outcome: RoundResult) -> list[str]:
    done = [f"pushed {outcome.pushed[:12]}"] if outcome.pushed else []
    done += [f"answered {counted(outcome.answered, 'thread')}"] if outcome.answered else []
    nothing = "not finished" if outcome.exit_code else "nothing new"
    return [f"{outcome.pull_request}: {', '.join(done) or nothing}.", *outcome.notes]
