"""An area as a hunter is given it: its numbered source, its data files, and what has changed in them."""

from collections.abc import Mapping
from dataclasses import dataclass

from gate.git import blobs
from gate.git.repo import Repo
from gate.records import Area
from gate.survey.sources import lines_of

DATA_SHOWN = 16_000  # bytes for each area; its other data files are only named


@dataclass(frozen=True)
class Listing:
    source: dict[str, str]  # by path
    data: dict[str, str | None]  # None for a file that is only named
    diff: str = ""


def whole(repo: Repo, area: Area) -> Listing:
    return Listing(_numbered(repo, area.files, area.span), _data(repo, area.data))


def changed(repo: Repo, area: Area, since: Mapping[str, str]) -> Listing:
    """Lists the files that differ from `since`, with the diff. If only data changed, all the source is shown."""
    differing = {path: blob for path, blob in area.blobs.items() if since.get(path) != blob}
    source = {path: blob for path, blob in area.files.items() if path in differing} or area.files
    still_stored = repo.sizes([since[path] for path in differing if path in since])
    diffs = []
    for path, blob in differing.items():
        if since.get(path) in still_stored:
            diffs.append(f"==> {path}\n{blobs.hunks(repo, since[path], blob) or 'Only its line endings changed.'}")
        else:
            diffs.append(f"==> {path}\nAll of this file is new.")
    return Listing(_numbered(repo, source, area.span), _data(repo, area.data), "\n\n".join(diffs))


def _numbered(repo: Repo, files: Mapping[str, str], span: tuple[int, int] | None) -> dict[str, str]:
    numbered = {}
    for path, content in zip(files, blobs.contents(repo, files.values()), strict=True):
        lines = lines_of(content)
        first, last = span or (1, len(lines))
        numbered[path] = "\n".join(f"{number} {line}" for number, line in enumerate(lines[first - 1 : last], first))
    return numbered


def _data(repo: Repo, files: Mapping[str, str]) -> dict[str, str | None]:
    """Each data file's text, smallest first for as long as there is room, and None for the rest."""
    contents = dict(zip(files, blobs.contents(repo, files.values()), strict=True))
    shown: dict[str, str | None] = dict.fromkeys(files)
    room = DATA_SHOWN
    for path in sorted(files, key=lambda path: len(contents[path])):
        room -= len(contents[path])
        if room >= 0:
            shown[path] = "\n".join(lines_of(contents[path]))
    return shown
