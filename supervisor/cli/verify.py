"""`verify`: runs a run's checks and reproductions again."""

import click

from supervisor.cli.common import say
from supervisor.handle import open_run


@click.command()
@click.argument("name")
def verify(name: str) -> int:
    """Exits 0 if the run's commit is green, and 2 if not."""
    found = open_run(".", name).verify()
    verdict = "green" if found.green else "not green"
    say("\n".join([*found.lines, f"{name} is {verdict} on {found.commit[:12]}."]))
    return 0 if found.green else 2
