"""How far the seeker has followed a sweep, and the rows of its ledgers that still stand."""

from dataclasses import dataclass, field

from gate.ledger import Row


@dataclass
class Followed:
    commit: str | None = None  # of the last inspection whose ledger was accepted
    at: int = 0  # that event's `seq`
    unread_lines: int = 0  # of the fixes that have landed since
    saw_whole: bool = False  # it has read the cumulative diff, and only repairs have landed since
    noted: list[Row] = field(default_factory=list)  # not resolved, and not holding the run: LOW or carried
