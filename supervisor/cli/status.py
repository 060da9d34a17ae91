"""`status`."""

import json

import click

from gate.store.home import Store
from gate.store.journal import JournalError
from supervisor.cli.common import headline, here, say, show
from supervisor.views.summary import read_summary


@click.command()
@click.argument("name", required=False)
@click.option("--json", "as_json", is_flag=True, help="One object for a named run, else a list.")
def status(name: str | None, as_json: bool) -> None:
    store = Store(repo := here())
    if name is not None:
        summary = read_summary(folder := store.find(name), repo)
        return click.echo(summary.model_dump_json(ensure_ascii=True)) if as_json else show(summary, folder)
    rows, lines = [], []
    for folder in store.runs():
        try:
            summary = read_summary(folder, repo)
        except JournalError as error:  # one damaged run must not hide the others
            rows.append({"name": folder.name, "outcome": "unreadable", "detail": str(error)})
            lines.append(f"{folder.name}: unreadable. {error}")
        else:
            rows.append(summary.model_dump())
            lines.append(headline(summary))
    return click.echo(json.dumps(rows)) if as_json else say("\n".join(lines) or "This repository has no runs.")
