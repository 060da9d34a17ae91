"""Reads the seeker's ledger.

A line with pipes is a row if it stands in the ledger's table, or if it uses the ledger's own words anywhere in the
reply. A row is read or refused, never skipped. Everything else is prose.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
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
        """Whether the row keeps the run from `done`: it is above LOW, and is open or is carried with no reason."""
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


def left_out(standing: Sequence[Row], ledger: Ledger) -> list[Row]:
    """The earlier rows that hold the run, and that this ledger fails to bring back.

    `standing` must hold every earlier row that is not resolved, since a new row may be about any of them.
    """
    answers = _answers(standing, ledger.rows)
    return [row for position, row in enumerate(standing) if row.holds and not _updates(row, answers.get(position))]


def standing_after(standing: Sequence[Row], ledger: Ledger) -> list[Row]:
    """The rows that are not resolved once this ledger is read: the earlier ones that it leaves alone, then its own."""
    answers = _answers(standing, ledger.rows)
    untouched = {position: row for position, row in enumerate(standing) if not _updates(row, answers.get(position))}
    relabelled = [answers[position] for position in untouched if position in answers]
    return [*untouched.values(), *(row for row in ledger.rows if row.status != "resolved" and row not in relabelled)]


def _updates(old: Row, answer: Row | None) -> bool:
    """Whether the new row takes the earlier one's place."""
    return answer is not None and not (old.holds and _is_downgrade(answer))


def _answers(standing: Sequence[Row], rows: Sequence[Row]) -> dict[int, Row]:
    """Pairs earlier rows, by their position, with the new rows that are about them. A new row answers for only one."""
    unused = sorted(rows, key=_is_downgrade)
    answers: dict[int, Row] = {}

    def pair(key: Callable[[Row], str], allowed: Callable[[Row, Row], bool]) -> None:
        for position, old in enumerate(standing):
            same = (new for new in unused if key(old) and key(new) == key(old) and not _ids_differ(old, new))
            if position not in answers and (answer := next((new for new in same if allowed(old, new)), None)):
                answers[position] = answer
                unused.remove(answer)

    for key in _EXACT_KEYS:
        pair(key, lambda old, new: True)
    for key in _LOOSE_KEYS:
        old_count, new_count = Counter(map(key, standing)), Counter(map(key, rows))
        shared = {value for counts in (old_count, new_count) for value, count in counts.items() if count > 1}
        pair(_unless_in(shared, key), _may_be_reworded)
    return answers


def _unless_in(shared: set[str], key: Callable[[Row], str]) -> Callable[[Row], str]:
    """The same key, but empty for a value that several rows share, and that therefore names none of them."""
    return lambda row: "" if key(row) in shared else key(row)


def _may_be_reworded(old: Row, new: Row) -> bool:
    """Whether a new row that shares only its words or only its place with an earlier one may be about the same thing.

    The earlier row must be one that the seeker had to answer. An open row must also keep half of that one's words.
    """
    old_words, new_words = set(_key(old.finding).split()), set(_key(new.finding).split())
    return old.holds and (new.status != "open" or 2 * len(old_words & new_words) >= len(old_words))


def _ids_differ(one: Row, other: Row) -> bool:
    return bool(_id(one) and _id(other)) and _id(one) != _id(other)


def _is_downgrade(row: Row) -> bool:
    """Whether the row would hold the run but for its grade of LOW. Regrading an earlier row does not settle it."""
    return row.severity == "LOW" and row.model_copy(update={"severity": "HIGH"}).holds


def _key(text: str) -> str:
    """The words alone, without case or punctuation; empty for a placeholder such as `-` or `n/a`."""
    words = " ".join(re.findall(r"[^\W_]+", text.casefold()))
    return "" if words in _PLACEHOLDERS else words


def _id(row: Row) -> str:
    return _key(row.id)


# The ways in which a new row can name an old one, the surest first. A line number moves when the file is edited.
_EXACT_KEYS: tuple[Callable[[Row], str], ...] = (
    _id,
    lambda row: f"{_key(row.finding)}|{_key(row.location)}".strip("|"),
    lambda row: _key(row.finding) and f"{_key(row.finding)}|{_key(row.location.partition(':')[0])}",
)
# Two findings can share their words or their place, so these count only where they single out one row on each side.
_LOOSE_KEYS: tuple[Callable[[Row], str], ...] = (lambda row: _key(row.finding), lambda row: _key(row.location))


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
