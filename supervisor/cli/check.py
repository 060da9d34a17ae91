"""`check`."""

from pathlib import Path
from typing import Any

import anyio
import click

from supervisor.cli.common import here, require_person, say
from supervisor.cli.flags import given, settings_flags
from supervisor.planning.launch import Order
from supervisor.standalone.rehearsal import rehearse


@click.command()
@click.argument("name", required=False)
@click.option("--goal", metavar="TEXT", help="Not used; taken so that a run's command line can be rehearsed as it is.")
@settings_flags
def check(name: str | None, **flags: Any) -> int:
    """Takes the flags of `run`, and creates no run. Exits 0 if the checks are green, and 2 if not.

    Where tests fail or are skipped, it runs them again in your checkout, as your shell would, and prints the config
    line that removes each difference.
    """
    require_person()
    repo = here()
    plan = Order(Path.cwd(), name or "check", given(flags) | {"goal": "rehearse the checks"}).plan(repo)
    green = anyio.run(rehearse, plan.model_copy(update={"goal_is_task": False}), repo, say)
    say(f"The base is {'green' if green else 'not green'}.", colour="green" if green else "yellow")
    return 0 if green else 2
