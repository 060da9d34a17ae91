"""`status`: shows one run, lists them all, or watches a live one."""

import json

import click

from gate.git.repo import Repo
from gate.store.home import Store
from gate.store.journal import JournalError
from supervisor.cli.common import here, say, show
from supervisor.handle import RunHandle
from supervisor.views.ending import headline


@click.command()
@click.argument("name", required=False)
@click.option("--json", "as_json", is_flag=True, help="One object for a named run, else a list.")
@click.option(
    "--follow", is_flag=True, help="Watch the run, the latest if unnamed, until it ends. Ctrl-C leaves it going."
)
def status(name: str | None, as_json: bool, follow: bool) -> None:
    store = Store(repo := here())
    if name is None and not follow:
        return _list_runs(store, repo, as_json)
    folder = store.find(name)
    if follow:
        from supervisor.cli import watch

        watch.follow(folder, err=as_json)
    summary = RunHandle(repo, folder).status()
    if as_json:
        return click.echo(summary.model_dump_json(ensure_ascii=True))
    return show(summary, folder, one_screen=follow)


def _list_runs(store: Store, repo: Repo, as_json: bool) -> None:
    rows, lines = [], []
    for folder in store.runs():
        try:
            summary = RunHandle(repo, folder).status()
        except JournalError as error:  # one damaged run must not hide the others
            rows.append({"name": folder.name, "outcome": "unreadable", "detail": str(error)})
            lines.append(f"{folder.name}: unreadable. {error}")
        else:
            rows.append(summary.model_dump())
            lines.append(headline(summary))
    return click.echo(json.dumps(rows)) if as_json else say("\n".join(lines) or "This repository has no runs.")
