"""Shared dismissals: a committed file that keeps a finding from being raised again in any clone.

An entry quotes its line of code, so it is found again after the file has changed around it. Where the file has that
line more than once, the entry also quotes the line above.
"""

import json
import tomllib

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from gate.errors import SupervisorError
from gate.events import Dismissed
from gate.git.repo import Repo
from gate.guard.denylist import SHARED_DISMISSALS
from gate.records import BugReport
from gate.rules.findings import same_title
from gate.rules.state import State
from gate.text import decode, one_line

PATH = SHARED_DISMISSALS
_HEADER = "# Findings that are not bugs. Sweeps read this file from their base, and do not raise these again.\n"
_QUOTED = 200  # characters of a line


class Dismissal(BaseModel):
    model_config = ConfigDict(extra="ignore", frozen=True)  # a team may add keys of its own, and so may a later release

    file: str = Field(min_length=1)
    line: int | None = None
    title: str
    reason: str
    code: str = ""  # that line, when the entry was written
    above: str = ""  # the nearest line above it that is not blank, if that is needed to tell it from others

    @classmethod
    def of(cls, report: BugReport, source: str, reason: str) -> "Dismissal":
        """The entry for a finding. `source` is its file as the hunter saw it, or empty if that must not be quoted."""
        quotes = _quotes(source)
        code, above = quotes.get(report.line or 0, ("", ""))
        if sum(text == code for text, _ in quotes.values()) == 1:
            above = ""
        return cls(file=report.file or ".", line=report.line, title=report.title, reason=reason, code=code, above=above)

    def line_in(self, source: str) -> int | None:
        """Where the dismissed line is in this version of the file. None if it has been changed."""
        if not self.code:
            return self.line
        code, above = one_line(self.code, _QUOTED), one_line(self.above, _QUOTED)
        likely = [number for number, quote in _quotes(source).items() if quote[0] == code and above in ("", quote[1])]
        return min(likely, key=lambda number: abs(number - (self.line or 0)), default=None)

    def is_about(self, report: BugReport) -> bool:
        """Whether this entry was written for that very finding, and not merely for its line."""
        return self.file == report.file and same_title(self.title, report.title)

    @property
    def block(self) -> str:
        """The entry as TOML. Its strings are written as JSON, which TOML reads alike once control codes are gone."""
        values = {key: one_line(v, 2000) if isinstance(v, str) else v for key, v in self.model_dump().items()}
        kept = {key: value for key, value in values.items() if value or key in ("title", "reason")}
        return "\n".join(["[[dismissed]]", *(f"{key} = {json.dumps(kept[key], ensure_ascii=False)}" for key in kept)])


def committed(repo: Repo, commit: str) -> list[Dismissal]:
    """The entries as of that commit."""
    blob = repo.blob_id(commit, PATH)
    return _parsed(decode(repo.blob(blob))) if blob else []


def due(repo: Repo, state: State) -> list[Dismissed]:
    """The events that dismiss each of a run's findings that the base branch has come to list since the run began.

    A finding that a person has confirmed in this run is left alone.
    """
    found: dict[str, str] = {}
    for entry in committed(repo, repo.resolve(state.plan.base_ref) or state.base) if state.findings else ():
        alike = [finding for finding in state.listed_findings if entry.is_about(finding.report)]
        nearest = min(alike, key=lambda finding: abs((finding.report.line or 0) - (entry.line or 0)), default=None)
        if nearest and not nearest.dismissed and not nearest.notes:
            found[nearest.id] = entry.reason
    return [Dismissed(finding=name, reason=reason) for name, reason in found.items()]


def in_checkout(repo: Repo) -> list[Dismissal]:
    return _parsed(_text_in_checkout(repo))


def share(repo: Repo, entry: Dismissal) -> None:
    """Appends the entry to the file in the user's checkout, unless it is there. The rest of the file stays as it is."""
    path, text = repo.root / PATH, _text_in_checkout(repo)
    place = entry.file, entry.code, entry.above
    at_that_place = (known for known in _parsed(text) if (known.file, known.code, known.above) == place)
    if any(same_title(known.title, entry.title) for known in at_that_place):
        return
    newline = "\r\n" if "\r\n" in text else "\n"
    text = (text.rstrip() or _HEADER.rstrip()) + f"\n\n{entry.block}\n".replace("\n", newline)
    _parsed(text)  # `dismissed = [...]` is valid too, and cannot be appended to
    try:
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode())
    except OSError as error:
        raise SupervisorError(f"{PATH} cannot be written: {error.strerror}.") from None


def _text_in_checkout(repo: Repo) -> str:
    path = repo.root / PATH
    if path.resolve() != path:
        raise SupervisorError(f"{PATH} is behind a link. Make it a plain file.")
    return decode(path.read_bytes()) if path.is_file() else ""


def _parsed(text: str) -> list[Dismissal]:
    try:
        tables = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise SupervisorError(f"{PATH} is not valid TOML: {error}.") from None
    entries = tables.pop("dismissed", [])
    if tables or not isinstance(entries, list):
        raise SupervisorError(f"{PATH} may hold only entries that each begin with the line [[dismissed]].")
    found = []
    for number, entry in enumerate(entries, 1):
        try:
            found.append(Dismissal.model_validate(entry))
        except ValidationError as error:
            problem = error.errors()[0]
            key = ".".join(map(str, problem["loc"]))
            raise SupervisorError(f"{PATH}, entry {number}: {key}: {problem['msg']}.") from None
    return found


def _quotes(source: str) -> dict[int, tuple[str, str]]:
    """Maps the number of each line that is not blank to that line and the one above, as an entry quotes them."""
    quotes, above = {}, ""
    for number, line in enumerate(source.split("\n"), 1):
        if text := one_line(line, _QUOTED):
            quotes[number], above = (text, above), text
    return quotes
