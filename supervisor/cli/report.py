"""`report`: prints a run's report, or writes it to a file."""

from pathlib import Path

import click

from supervisor.cli.common import say
from supervisor.handle import open_run
from supervisor.report import FORMATS, Format


@click.command()
@click.argument("name", required=False)
@click.option(
    "--format", "wanted", type=click.Choice(FORMATS, case_sensitive=False), help="Default: by FILE's ending, else md."
)
@click.option("-o", "output", metavar="FILE", type=click.Path(dir_okay=False, path_type=Path), help="Write it here.")
def report(name: str | None, wanted: Format | None, output: Path | None) -> None:
    by_ending = next((each for each in FORMATS if output and output.suffix.lower() == f".{each}"), None)
    text = open_run(".", name).report(wanted or by_ending or "md")
    if output is None:
        click.echo(text)
    else:
        output.write_text(text, encoding="utf-8")
        say(f"Wrote {output}")
