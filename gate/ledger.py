"""The seeker's ledger. Whatever looks like a row is read or refused, never skipped."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable

from pydantic import field_validator

from gate.plan import Record

SEVERITIES = ("CRITICAL", "HIGH", "MEDIUM", "LOW")
STATUSES = ("open", "resolved", "carried")
COLUMNS = ("severity", "finding", "location", "status", "reason")

_HEADER = f"| {' | '.join(COLUMNS)} |"
_EMPHASIS = " \t\xa0*_`"
_PLACEHOLDERS = {"", "n a", "na", "none", "null", "tbd", "todo", "no reason"}
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200c\u200d\u2060"))
_PIPE = re.compile(r"(?<!\\)\|")
_RULE = re.compile(r"[-:=+\s—–]*")
_BULLET = re.compile(r"[>\s]*+(?:(?:[-*+•]|\d{1,4}[.)])\s++)?")
_INSPECTOR = re.compile(r"[#*_`\s]*+inspector[*_`\s]*+:(.*)", re.IGNORECASE)
_POINTED = re.compile(r"[*_`]*+(?:(?:CRITICAL|HIGH|MEDIUM)\b|[\w./-]++:\d)")  # a cell with a severity or a location
_ABOUT_FINDINGS = re.compile(r"\b(?:sev|priorit|risk|level|finding|issue|problem|concern|bug)")
_NO_FINDINGS = "(no findings)"
_STARTS_WITH_SEVERITY = re.compile(
    r"(?:<\w{1,5}>|\W|_)*+(?:(?:CRITICAL|HIGH|MEDIUM)\b|(?i:critical|high|medium)[*_` ]*+[:,;\t\]<\\│｜])"
)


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
    answers: dict[int, Row] = {}
    unused = dict(enumerate(sorted(ledger.rows, key=_is_downgrade)))
    for key in _MATCHES:
        candidates: dict[tuple[str, bool], deque[int]] = defaultdict(deque)
        for index, row in unused.items():
            candidates[key(row), bool(_id(row))].append(index)
        for position, row in enumerate(earlier):
            if position in answers or not (wanted := key(row)):
                continue
            # Two rows that both have an id match by it or not at all.
            may_have_id = key is _id or not _id(row)
            queues = [candidates[wanted, False], *([candidates[wanted, True]] if may_have_id else [])]
            if best := min(filter(None, queues), key=lambda queue: queue[0], default=None):
                answers[position] = unused.pop(best.popleft())
    return [row for position, row in enumerate(earlier) if position not in answers or _is_downgrade(answers[position])]


def _is_downgrade(row: Row) -> bool:
    """LOW releases the run, so relabelling a row must not stand in for resolving it or giving a reason."""
    return row.severity == "LOW" and row.model_copy(update={"severity": "HIGH"}).holds


def _key(text: str) -> str:
    """The words alone, without case or punctuation; empty for a placeholder such as `-` or `n/a`."""
    words = " ".join(re.findall(r"[^\W_]+", text.casefold()))
    return "" if words in _PLACEHOLDERS else words


def _id(row: Row) -> str:
    return _key(row.id)


_MATCHES: tuple[Callable[[Row], str], ...] = (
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
    in_ledger = in_other_table = False
    for number, line in enumerate(lines, 1):
        where = f"Line {number} (`{_short(line)}`)"
        if not _PIPE.search(line):
            _refuse_unpiped_row(line, where)
            in_ledger = in_other_table = False
            continue
        cells = _cells(line, len(header))
        keys = [_key(cell) for cell in cells]
        if all(map(_RULE.fullmatch, cells)) or [key for key in keys if key] == ["no findings"]:
            continue
        pointed = any(map(_POINTED.match, cells))
        telling = any(key.upper() in SEVERITIES or key in STATUSES for key in keys) or (pointed and len(cells) >= 4)
        aside = not (in_ledger or pointed or line.startswith("|")) and _is_prose(line, keys)
        if aside and not _is_header(keys):
            _refuse_unpiped_row(line, where)
        elif not telling and _is_header(keys):
            header, in_ledger, in_other_table = _header(keys, where), True, False
        elif not telling and not in_ledger and (in_other_table or _heads_another_table(keys, lines, number)):
            in_other_table = True
        elif telling or _has_shape_of_row(line, len(cells), in_ledger):
            rows.append(_row(cells, header, where))
            in_ledger = True
        else:
            _refuse_unpiped_row(line, where)
    return rows


def _cells(line: str, width: int) -> list[str]:
    cells = [cell.strip().replace("\\|", "|") for cell in _PIPE.split(line)]
    if line.startswith("|"):
        return cells[1:] if cells[-1] else cells[1:-1]
    # With no outer pipes, a final pipe opens an empty last cell.
    return cells if cells[-1] or len(cells) == width else cells[:-1]


def _is_prose(line: str, keys: list[str]) -> bool:
    """Code such as `v.map(|a| a)`, or a sentence with a pipe or two in it."""
    if keys[0].upper() in SEVERITIES or any(key in STATUSES for key in keys):
        return False
    return len(keys) < 4 or (" | " not in line and not any(key.upper() in SEVERITIES for key in keys))


def _heads_another_table(keys: list[str], lines: list[str], number: int) -> bool:
    if len(keys) >= 4 and _ABOUT_FINDINGS.search(" ".join(keys)):  # perhaps the ledger, in other words
        return False
    following = lines[number] if number < len(lines) else ""
    return "|" in following and "-" in following and bool(_RULE.fullmatch(following.replace("|", "")))


def _has_shape_of_row(line: str, cells: int, in_ledger: bool) -> bool:
    """Tells a row with unknown values from prose or code that holds a pipe."""
    if line.startswith("|"):
        return in_ledger or cells >= 4 or line.endswith("|")
    return cells >= 4 and (in_ledger or line.endswith("|") or len(_PIPE.findall(re.sub(r"`[^`]*`", "", line))) >= 4)


def _refuse_unpiped_row(line: str, where: str) -> None:
    if _STARTS_WITH_SEVERITY.match(line) and re.search(r"[^\w\s]\s?open\b|\topen\b", line, re.IGNORECASE):
        raise IncompleteInspection(f"{where} reads as an open finding but is not a row of the table `{_HEADER}`.")


def _is_header(keys: list[str]) -> bool:
    named = set(keys).intersection(COLUMNS)
    return len(named) >= 3 or (len(named) == 2 and bool(named & {"severity", "finding"}))


def _header(keys: list[str], where: str) -> list[str]:
    for name in (*COLUMNS, "id"):
        if keys.count(name) > 1:
            raise IncompleteInspection(f"{where} has the column `{name}` more than once. The header is `{_HEADER}`.")
    if missing := [name for name in COLUMNS if name not in keys]:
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
