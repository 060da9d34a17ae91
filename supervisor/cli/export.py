"""`export` and `import`."""

from pathlib import Path

import click

from supervisor.cli.common import here, journal_of, require_person, say, show
from supervisor.cli.flags import trust_flag
from supervisor.planning.trust import Consent
from supervisor.standalone.exporting import export_run
from supervisor.standalone.importing import import_run
from supervisor.views.summary import summarize


@click.command()
@click.argument("name")
@click.option(
    "-o", "output", metavar="FILE", type=click.Path(dir_okay=False, path_type=Path), help="Default: NAME.tar.gz"
)
def export(name: str, output: Path | None) -> None:
    """The file holds the journal, commits, logs, transcripts and reports. Those quote your code and unfixed bugs."""
    output = output or Path(f"{name}.tar.gz")
    with journal_of(name) as (repo, folder, journal):
        export_run(repo, folder, journal, output)
    say(f"Wrote {output}")


@click.command("import")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--name", metavar="NAME", help="The run's name here. By default it keeps its own.")
@trust_flag
def import_(file: Path, name: str | None, consent: Consent) -> None:
    """The file gives the goal, the checks and the work. The sandbox, the models and the caps come from your config."""
    require_person()
    folder = import_run(here(), file, name, consent)
    with journal_of(folder.name) as (repo, _, journal):
        say(f"Imported {folder.name}, whose checks are:")
        say("".join(f"    {command}\n" for command in journal.state.plan.commands))
        show(summarize(journal.state, repo=repo), folder)
