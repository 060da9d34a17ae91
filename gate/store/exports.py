"""The file that `export` writes, and that `import` and `sweep --from` read. This is a stored format.

It is a gzipped tar of one folder, which is named after the run:

    manifest.json    the format's number, and the run's refs. Format 1 had no manifest and no commits
    journal.jsonl    one event a line
    commits.pack     a git pack of what the run added to its base
    summary.json, report.*, logs/, transcripts/

Whoever reads one treats it as outside input: its size is bounded, and only the members above are unpacked.
"""

import gzip
import io
import json
import os
import re
import shutil
import tarfile
import tempfile
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from pydantic import Field, ValidationError

from gate.errors import SupervisorError
from gate.events import KINDS, Created, Event
from gate.files import private_file
from gate.plan import Record
from gate.rules.fold import apply
from gate.rules.state import State
from gate.store.vetting import Vetter
from gate.text import one_line

FORMAT = 2
MANIFEST, JOURNAL, COMMITS = "manifest.json", "journal.jsonl", "commits.pack"
RECORDS = ("logs", "transcripts")

# Limits on what a file unpacks to. A run's own logs and transcripts are capped well below these.
MOST_BYTES, MOST_BYTES_IN_A_MEMBER, MOST_MEMBERS = 1_000_000_000, 250_000_000, 200_000

_WANTED = re.compile(rf"{MANIFEST}|{JOURNAL}|{COMMITS}|(?:{'|'.join(RECORDS)})/\w[\w.-]{{0,150}}")


class Manifest(Record):
    format: int = 1
    refs: dict[str, str] = Field(default_factory=dict)  # the run's private refs, less `refs/supervisor/NAME/`
    commit: str | None = None  # the tip of the run's branch


@dataclass(frozen=True)
class Export:
    source: Path
    unpacked: Path  # a temporary folder
    manifest: Manifest
    first: Created
    later: list[Event]
    state: State


class _Refused(Exception):
    """A file that is sound but cannot be used. The error shows the file's name, followed by this text."""


def write(path: Path, name: str, members: Iterable[tuple[str, bytes]]) -> None:
    with (
        open(path, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file,
        tarfile.open(fileobj=file, mode="w:gz") as archive,
    ):
        for member, data in members:
            info = tarfile.TarInfo(f"{name}/{member}")
            info.size, info.mode, info.mtime = len(data), 0o600, int(time.time())
            archive.addfile(info, io.BytesIO(data))


@contextmanager
def read(path: Path, name: str | None = None) -> Iterator[Export]:
    """Unpacks and checks the file, or refuses it by name. With `name`, the run is renamed to that."""
    with tempfile.TemporaryDirectory(prefix="supervisor-") as temporary:
        folder = Path(temporary)
        try:
            _unpack(path, folder)
            manifest = _manifest(folder)
            first, later, state = _folded(list(_events(folder)), name)
            manifest = Vetter(state.plan.name).vetted(manifest)
        except _Refused as refused:
            raise SupervisorError(f"{path} {refused}") from None
        except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError, RecursionError) as error:
            raise damaged(path, _cause(error)) from None
        except OSError as error:
            raise SupervisorError(f"Cannot read {path}: {error.strerror}.") from None
        yield Export(path, folder, manifest, first, later, state)


def damaged(path: Path, why: str) -> SupervisorError:
    return SupervisorError(
        f"{path} is damaged, or is not a file that `supervisor export` wrote ({one_line(why)}). Export the run again."
    )


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        problem = error.errors()[0]
        return f"{'.'.join(map(str, (error.title, *problem['loc'])))}: {problem['msg']}"
    return str(error)


def _too_large(what: str) -> NoReturn:
    raise _Refused(f"is too large: {what}.")


def _too_new(how: str) -> NoReturn:
    raise _Refused(f"{how}: a newer version wrote it. Upgrade gated-supervisor.")


class _Bounded(gzip.GzipFile):
    """Counts all that is unpacked, since tar's own headers can be of any size too."""

    def read(self, size: int | None = -1) -> bytes:
        if self.tell() > MOST_BYTES:
            _too_large(f"it unpacks to more than {MOST_BYTES:,} bytes")
        return super().read(size)


def _unpack(path: Path, folder: Path) -> None:
    with _Bounded(path) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
        for number, member in enumerate(archive, 1):
            if number > MOST_MEMBERS:
                _too_large(f"it holds more than {MOST_MEMBERS:,} files")
            if member.size > MOST_BYTES_IN_A_MEMBER:
                _too_large(f"{one_line(member.name)} is over {MOST_BYTES_IN_A_MEMBER:,} bytes")
            leaves = member.name.startswith("/") or ".." in member.name.split("/")
            if leaves or member.issparse() or not (member.isfile() or member.isdir()):
                raise ValueError(f"{member.name} is not a plain file in the run's folder")
            name = member.name.removeprefix("./").partition("/")[2]
            if _WANTED.fullmatch(name) and (content := archive.extractfile(member)):
                with private_file(folder / name).open("wb") as file:
                    shutil.copyfileobj(content, file)
        while stream.read(1 << 20):  # gzip's checksum comes last
            pass


def _manifest(folder: Path) -> Manifest:
    if not (folder / MANIFEST).exists():
        return Manifest()
    fields = json.loads((folder / MANIFEST).read_bytes())
    if isinstance(fields, dict) and isinstance(number := fields.get("format"), int) and number > FORMAT:
        _too_new(f"has format {number}, and this version reads up to {FORMAT}")
    return Manifest.model_validate(fields)


def _events(folder: Path) -> Iterator[Event]:
    if not (folder / JOURNAL).exists():
        raise ValueError(f"it holds no {JOURNAL}")
    with (folder / JOURNAL).open("rb") as lines:
        for seq, line in enumerate(filter(bytes.strip, lines), 1):
            fields = json.loads(line)
            if not isinstance(fields, dict) or fields.get("seq") != seq:
                raise ValueError(f"event {seq} is missing")
            if (kind := str(fields.get("kind"))) not in KINDS:
                _too_new(f"holds an unknown '{one_line(kind, 40)}' event")
            yield KINDS[kind].model_validate(fields)


def _folded(events: list[Event], name: str | None) -> tuple[Created, list[Event], State]:
    """Vets the events and folds them. Returns the first event, the later ones and the state."""
    if not events or not isinstance(events[0], Created):
        raise ValueError("its journal has no first event")
    vetter = Vetter(events[0].plan.name, name)
    first, later = vetter.vetted(events[0]), [vetter.vetted(event) for event in events[1:]]
    state = State.new(first)
    for event in later:
        try:
            apply(state, event)
        except Exception as error:  # the transitions expect what a run can write, and a file may hold anything
            raise ValueError(f"event {event.seq} does not follow from those before it") from error
    state.plan = vetter.vetted(state.plan)  # amendments are free-form
    return first, later, state
