"""`check`: runs set-up and the checks as the gate would, with no model."""

import json
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import anyio
import click

from gate.git.repo import Repo
from gate.plan import Plan
from gate.store.home import Store
from supervisor.cli.common import here, require_person, say
from supervisor.cli.flags import given, settings_flags
from supervisor.planning.journals import open_journal
from supervisor.planning.launch import Order, replanned
from supervisor.planning.trust import Consent
from supervisor.standalone.rehearsal import rehearse


@click.command()
@click.argument("name", required=False)
@click.option("--goal", metavar="TEXT", help="Ignored, so that you can paste a run's flags as they are.")
@settings_flags
@click.option("--json", "as_json", is_flag=True, help="Print the outcome as JSON, and the rest to stderr.")
def check(name: str | None, as_json: bool, consent: Consent, **flags: Any) -> int:
    """Takes the flags of `run`, or the name of a run, and creates none. Exits 0 if the checks are green, and 2 if not.

    Where tests fail or are skipped, it tries them again with what the sandbox withholds, and prints the config lines
    that help.
    """
    require_person()
    repo = here()
    order = Order(Path.cwd(), name, given(flags), consent=consent)
    plan = _plan(order, repo).model_copy(update={"goal_is_task": False})
    outcome = anyio.run(rehearse, plan, repo, partial(say, err=as_json))
    say(f"The base is {'green' if outcome.green else 'not green'}.", as_json, "green" if outcome.green else "yellow")
    if as_json:
        click.echo(json.dumps(asdict(outcome)))
    return 0 if outcome.green else 2


def _plan(order: Order, repo: Repo) -> Plan:
    """The named run's plan as a resume would take it. If there is no such run, a plan made from the flags."""
    store = Store(repo)
    if order.name is not None and "checks" not in order.given and store.folder(order.name).journal.exists():
        with open_journal(store.folder(order.name), repo) as journal:
            plan, _ = replanned(order, repo, journal.state)
            return plan.model_copy(update={"base": journal.state.base})
    return replace(order, name=order.name or "check", given=order.given | {"goal": "rehearse the checks"}).plan(repo)
