"""How far the seeker has followed a sweep, and the rows of its ledgers that still stand."""

from dataclasses import dataclass, field

from gate.ledger import Row


@dataclass
class Followed:
    commit: str | None = None  # of the last inspection whose ledger was accepted
    at: int = 0  # that event's `seq`
    saw_whole: bool = False  # it has read the cumulative diff, and only repairs have landed since
    noted: list[Row] = field(default_factory=list)  # not resolved, and not holding the run: LOW or carried

    def note(self, rows: tuple[Row, ...]) -> None:
        """A row that does not hold need not come back in every ledger. It stands until one does bring it back."""
        kept = [old for old in self.noted if not any(_is_same(old, new) for new in rows)]
        self.noted = kept + [row for row in rows if not row.holds and row.status != "resolved"]


def _is_same(old: Row, new: Row) -> bool:
    if old.finding.casefold().split() == new.finding.casefold().split():
        return True
    return new.status == "resolved" and bool(old.location) and old.location == new.location
