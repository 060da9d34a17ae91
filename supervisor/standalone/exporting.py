"""Writes a run to one file: its journal, its commits, and what a person would read."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gate.events import Event, FindingReported
from gate.git import packs
from gate.git.branch import Branch
from gate.git.repo import Repo
from gate.redaction import Redactor
from gate.store import exports
from gate.store.home import RunFolder
from gate.store.journal import Journal
from gate.store.vetting import object_ids
from gate.text import each_string
from supervisor.views.summary import summarize


def export_run(repo: Repo, folder: RunFolder, journal: Journal, output: Path) -> None:
    """Writes the run to `output`. It may be live: its events are read first, so every commit they name is packed."""
    events, branch = list(journal.events()), Branch(repo, folder.name)
    refs = {ref.removeprefix(f"{branch.private}/"): commit for ref, commit in repo.refs(branch.private).items()}
    manifest = exports.Manifest(format=exports.FORMAT, refs=refs, commit=branch.tip)
    named = [*refs.values(), *object_ids((manifest, *events))]
    members = {exports.MANIFEST: manifest.model_dump_json().encode()}
    if repo.resolve(journal.state.base):  # a run whose commits are gone can still be sent with a bug report
        members[exports.COMMITS] = packs.pack(repo, packs.commits_among(repo, named), journal.state.base)

    def everything() -> Iterator[tuple[str, bytes]]:
        yield from members.items()
        yield from ((name, text.encode(errors="replace")) for name, text in _texts(folder, journal, events))

    exports.write(output, folder.name, everything())


def _texts(folder: RunFolder, journal: Journal, events: list[Event]) -> Iterator[tuple[str, str]]:
    redact = journal.redact
    yield "summary.json", json.dumps(each_string(summarize(journal.state, folder.is_live()).model_dump(), redact))
    yield exports.JOURNAL, "".join(json.dumps(redacted(event, redact)) + "\n" for event in events)
    for pattern in ("report.*", *(f"{kind}/*" for kind in exports.RECORDS)):
        for path in sorted(folder.path.glob(pattern)):
            yield str(path.relative_to(folder.path)), redact(path.read_text(encoding="utf-8", errors="replace"))


def redacted(event: Event, redact: Redactor) -> dict[str, Any]:
    """The event as JSON fields with every string redacted, even the commands that the journal keeps exact.

    A reproduction loses only known secrets. With a made-up token or password blanked, it would fail for a new reason.
    """
    fields: dict[str, Any] = each_string({"kind": event.kind} | event.model_dump(), redact)
    if isinstance(event, FindingReported) and event.claim.repro:
        fields["claim"]["repro"] = each_string(event.claim.repro.model_dump(), redact.blank_known)
    return fields
