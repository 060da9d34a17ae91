"""`why`."""

import json
import time

import click

from gate.text import one_line
from supervisor.cli.common import journal_of, say
from supervisor.views.progress import subject
from supervisor.views.verdicts import verdicts


@click.command()
@click.argument("name", required=False)
@click.option("--denied", is_flag=True, help="Only what was refused.")
@click.option("--json", "as_json", is_flag=True, help="One JSON object a line.")
def why(name: str | None, denied: bool, as_json: bool) -> None:
    with journal_of(name) as (_, _, journal):
        for verdict in verdicts(journal.events()):
            if denied and verdict["action"] != "deny":
                continue
            if as_json:
                click.echo(json.dumps(verdict))
                continue
            clock = time.strftime("%H:%M:%S", time.localtime(verdict["time"]))
            about, rule = subject(verdict["input"]), one_line(verdict["rule"], 300)
            say(f"{clock} {verdict['action']:5} {verdict['role']} {verdict['tool']} {about} ({rule})")
