"""Reads the seeker's ledger.

A line with pipes is a row if it stands in the ledger's table, or if it uses the ledger's own words anywhere in the
reply. A row is read or refused, never skipped. Everything else is prose.
"""

import re
from collections.abc import Callable, Iterable
from itertools import pairwise

from pydantic import field_validator

from gate.plan import Record
from gate.records import SEVERITIES

STATUSES = ("open", "resolved", "carried")
COLUMNS = ("severity", "finding", "location", "status", "reason")

_REQUIRED_COLUMNS = 4  # all but the reason
_HEADER = f"| {' | '.join(COLUMNS)} |"
_EMPHASIS = " \t\xa0*_`"
_PLACEHOLDERS = {"", "n a", "na", "none", "null", "tbd", "todo", "no reason"}
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200c\u200d\u2060"))
_PIPE = re.compile(r"(?<!\\)\|")
_RULE = re.compile(r"[-:=+\s—–]*")
_BULLET = re.compile(r"[>\s]*+(?:(?:[-*+•]|\d{1,4}[.)])\s++)?")
_INSPECTOR = re.compile(r"[#*_`\s]*+inspector[*_`\s]*+:(.*)", re.IGNORECASE)
_CODE_SPAN = re.compile(r"`[^`]*`")
_OPENS_WITH_A_SEVERITY = re.compile(r"[*_`]*+(?:CRITICAL|HIGH|MEDIUM)\b")
_NO_FINDINGS = "(no findings)"
# An open finding that was written as a list item or a sentence has both of these.
_SEVERITY_AS_LABEL = re.compile(
    r"(?:<\w{1,5}>|\W|_)*+(?:(?:CRITICAL|HIGH|MEDIUM)\b|(?i:critical|high|medium)[*_` ]*+[:,;\t\]<\\│｜])"
)
_OPEN_AS_STATUS = re.compile(r"[^\w\s]\s?open\b|\topen\b", re.IGNORECASE)


class IncompleteInspection(ValueError):
    """The reply is not a whole ledger. The message tells the seeker what to put right."""


class Row(Record):
    severity: str
    finding: str
    location: str
    status: str
    reason: str = ""
    id: str = ""

    @field_validator("severity")
    @classmethod
    def _upper(cls, value: str) -> str:
        return value.upper()

    @field_validator("status")
    @classmethod
    def _lower(cls, value: str) -> str:
        return value.lower()

    @property
    def holds(self) -> bool:
        justified = self.status == "carried" and bool(_key(self.reason))
        return not (self.severity == "LOW" or self.status == "resolved" or justified)


class Ledger(Record):
    inspector: str
    rows: tuple[Row, ...] = ()

    @property
    def holds(self) -> bool:
        return any(row.holds for row in self.rows)


def parse_ledger(text: str) -> Ledger:
    """Read the seeker's reply, or raise `IncompleteInspection`."""
    lines = [_undecorated(line) for line in re.split(r"\r\n|[\r\n]", text.translate(_INVISIBLE))]
    inspector = next(filter(None, map(_inspector, lines)), "")
    if not inspector:
        raise IncompleteInspection("The ledger needs a line `Inspector: <name>`, with the name on that line.")
    rows = _rows(lines)
    if not rows and not any(map(_says_no_findings, lines)):
        raise IncompleteInspection(
            f"The ledger has no rows. Give them under the header `{_HEADER}`, or write `{_NO_FINDINGS}` on a line."
        )
    return Ledger(inspector=inspector, rows=tuple(rows))


def left_out(open_rows: Iterable[Row], ledger: Ledger) -> list[Row]:
    """The earlier holding rows that this ledger does not bring back. One new row answers for one old row."""
    earlier = [row for row in open_rows if row.holds]
    unused = sorted(ledger.rows, key=_is_downgrade)
    answers: dict[int, Row] = {}  # by position in `earlier`
    for key in _MATCH_KEYS:
        for position, row in enumerate(earlier):
            if position not in answers and (answer := _first_match(row, unused, key)):
                answers[position] = answer
                unused.remove(answer)
    answered = {position for position, answer in answers.items() if not _is_downgrade(answer)}
    return [row for position, row in enumerate(earlier) if position not in answered]


def _first_match(row: Row, candidates: list[Row], key: Callable[[Row], str]) -> Row | None:
    wanted = key(row)
    for candidate in candidates:
        ids_differ = _id(row) and _id(candidate) and _id(row) != _id(candidate)
        if wanted and key(candidate) == wanted and not ids_differ:
            return candidate
    return None


def _is_downgrade(row: Row) -> bool:
    """LOW releases the run, so relabelling a row must not stand in for resolving it or giving a reason."""
    return row.severity == "LOW" and row.model_copy(update={"severity": "HIGH"}).holds


def _key(text: str) -> str:
    """The words alone, without case or punctuation; empty for a placeholder such as `-` or `n/a`."""
    words = " ".join(re.findall(r"[^\W_]+", text.casefold()))
    return "" if words in _PLACEHOLDERS else words


def _id(row: Row) -> str:
    return _key(row.id)


# The ways in which a new row can name an old one, the surest first.
_MATCH_KEYS: tuple[Callable[[Row], str], ...] = (
    _id,
    lambda row: f"{_key(row.finding)}|{_key(row.location)}".strip("|"),
    lambda row: _key(row.finding),
    lambda row: _key(row.location),
)


def _undecorated(line: str) -> str:
    """The line without quote marks, a bullet, or emphasis around a whole row."""
    bullet = _BULLET.match(line)
    line = line[bullet.end() if bullet else 0 :].strip()
    bare = line.strip(_EMPHASIS)
    return bare if bare.startswith("|") and bare.endswith("|") else line


def _inspector(line: str) -> str:
    match = _INSPECTOR.match(line)
    name = match[1].strip(_EMPHASIS) if match else ""
    if name.lower().endswith(_NO_FINDINGS):
        name = name[: -len(_NO_FINDINGS)].strip(_EMPHASIS)
    return name if re.search(r"[^\W_]", name) else ""


def _says_no_findings(line: str) -> bool:
    """A sentence that merely quotes the marker does not count."""
    bare = line.strip(_EMPHASIS + "|#-—.").lower()
    return bare.startswith(_NO_FINDINGS) or (bare.endswith(_NO_FINDINGS) and bool(_INSPECTOR.match(line)))


def _rows(lines: list[str]) -> list[Row]:
    rows: list[Row] = []
    header: list[str] = []
    in_table = False  # blank lines do not end the table; prose and the head of another table do
    for number, (line, next_line) in enumerate(pairwise([*lines, ""]), 1):
        where = f"Line {number} (`{_short(line)}`)"
        cells = _cells(line, len(header))
        keys = [_key(cell) for cell in cells]
        if not line or _is_rule(line) or [key for key in keys if key] == ["no findings"]:
            continue
        if _uses_the_ledgers_words(cells, keys):
            rows.append(_row(cells, header, where))
            in_table = True
        elif _is_header(keys):
            header, in_table = _header(keys, where), True
        elif in_table and _continues_table(line, len(header)) and not _heads_a_table(next_line):
            rows.append(_row(cells, header, where))
        elif _SEVERITY_AS_LABEL.match(line) and _OPEN_AS_STATUS.search(line):
            raise IncompleteInspection(f"{where} reads as an open finding but is not a row of the table `{_HEADER}`.")
        else:
            in_table = False
    return rows


def _is_rule(line: str) -> bool:
    """Whether the line is only the dashes and pipes that go under a table's head."""
    return "|" in line and bool(_RULE.fullmatch(line.replace("|", "")))


def _heads_a_table(next_line: str) -> bool:
    return "-" in next_line and _is_rule(next_line)


def _continues_table(line: str, width: int) -> bool:
    return line.startswith("|") or len(_cells(_CODE_SPAN.sub("code", line), width)) >= width


def _uses_the_ledgers_words(cells: list[str], keys: list[str]) -> bool:
    """Whether a cell is a status or a severity. In a short line, `low | medium | high` may be only a sentence."""
    if len(cells) < 2:
        return False
    if any(key in STATUSES for key in keys) or keys[0].upper() in SEVERITIES:
        return True
    if len(cells) < _REQUIRED_COLUMNS:
        return any(cell.strip(_EMPHASIS) in SEVERITIES for cell in cells)
    return any(key.upper() in SEVERITIES for key in keys) or any(map(_OPENS_WITH_A_SEVERITY.match, cells))


def _cells(line: str, width: int) -> list[str]:
    cells = [cell.strip().replace("\\|", "|") for cell in _PIPE.split(line)]
    if line.startswith("|"):
        return cells[1:] if cells[-1] else cells[1:-1]
    # With no outer pipes, a final pipe opens an empty last cell.
    return cells if cells[-1] or len(cells) == width else cells[:-1]


def _is_header(keys: list[str]) -> bool:
    named = set(keys).intersection(COLUMNS)
    return len(named) >= 3 or (len(named) == 2 and bool(named & {"severity", "finding"}))


def _header(keys: list[str], where: str) -> list[str]:
    for name in (*COLUMNS, "id"):
        if keys.count(name) > 1:
            raise IncompleteInspection(f"{where} has the column `{name}` more than once. The header is `{_HEADER}`.")
    if missing := [name for name in COLUMNS if name not in keys and name != "reason"]:
        raise IncompleteInspection(f"{where} is a header without {', '.join(missing)}. The header is `{_HEADER}`.")
    return keys


def _row(cells: list[str], header: list[str], where: str) -> Row:
    if not header:
        raise IncompleteInspection(f"{where} looks like a row, but the header `{_HEADER}` does not come before it.")
    if len(cells) != len(header):
        raise IncompleteInspection(
            f"{where} has {len(cells)} cells, and the header has {len(header)}. "
            "Keep each row on one line, keep empty cells, and write a pipe inside a cell as `\\|`."
        )
    named = dict(zip(header, cells, strict=True))
    severity, status = named["severity"].strip(_EMPHASIS).upper(), named["status"].strip(_EMPHASIS).lower()
    for column, value, known in (("severity", severity, SEVERITIES), ("status", status, STATUSES)):
        if value not in known:
            raise IncompleteInspection(
                f"{where} has the unknown {column} `{_short(named[column])}`. Use one of {', '.join(known)}."
            )
    texts = {name: _unwrapped(named.get(name, "")) for name in ("finding", "location", "reason", "id")}
    return Row(severity=severity, status=status, **texts)


def _unwrapped(cell: str) -> str:
    """Drops emphasis around a whole cell. Underscores stay, for `__init__`."""
    for mark in "*`":
        if cell.startswith(mark) and cell.endswith(mark) and mark not in cell.strip(mark):
            cell = cell.strip(mark).strip()
    return cell


def _short(text: str) -> str:
    return text if len(text) <= 120 else text[:120] + "…"
