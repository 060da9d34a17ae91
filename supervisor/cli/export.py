"""`export`."""

import io
import json
import os
import tarfile
import time
from collections.abc import Iterator
from pathlib import Path

import click

from gate.store.home import RunFolder
from gate.store.journal import Journal
from gate.text import each_string
from supervisor.cli.common import journal_of, say
from supervisor.views.summary import summarize


@click.command()
@click.argument("name")
@click.option(
    "-o", "output", metavar="FILE", type=click.Path(dir_okay=False, path_type=Path), help="Default: NAME.tar.gz"
)
def export(name: str, output: Path | None) -> None:
    """The journal, check logs, transcripts and reports. They quote your code, so read them before you share them."""
    output = output or Path(f"{name}.tar.gz")
    with (
        journal_of(name) as (_, folder, journal),
        open(output, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file,
        tarfile.open(fileobj=file, mode="w:gz") as archive,
    ):
        for member, text in _members(folder, journal):
            data = text.encode(errors="replace")
            info = tarfile.TarInfo(f"{name}/{member}")
            info.size, info.mode, info.mtime = len(data), 0o600, int(time.time())
            archive.addfile(info, io.BytesIO(data))
    say(f"Wrote {output}")


def _members(folder: RunFolder, journal: Journal) -> Iterator[tuple[str, str]]:
    """Redacts every string, even the commands and reproductions that the journal must keep exact."""
    redact = journal.redact
    yield "summary.json", json.dumps(each_string(summarize(journal.state, folder.is_live()).model_dump(), redact))
    events = ({"kind": event.kind} | event.model_dump() for event in journal.events())
    yield "journal.jsonl", "".join(json.dumps(each_string(event, redact)) + "\n" for event in events)
    for pattern in ("report.*", "logs/*", "transcripts/*"):
        for path in sorted(folder.path.glob(pattern)):
            yield str(path.relative_to(folder.path)), redact(path.read_text(encoding="utf-8", errors="replace"))
