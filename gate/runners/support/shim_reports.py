"""The reports that our shims write: one JSON file for each run of a framework.

A shim writes `{"finished": false}` when the tests begin, and the whole report when they end. So a process that exits
half-way, even with code 0, leaves a report that says so.
"""

from collections.abc import Iterator
from typing import Literal

from pydantic import ValidationError

from gate.inventory.builder import InventoryBuilder
from gate.inventory.model import ANY_OR_NO_TEST, TestOutcome
from gate.plan import Record
from gate.runners.support.junit import read_untrusted
from gate.runners.support.protocol import Site, within


class ReportLine(Record):
    outcome: TestOutcome | Literal["unloaded"]  # unloaded: a file or a hook failed, outside any test
    name: str = ""  # empty if it is the whole file that failed
    file: str = ""
    message: str = ""
    details: str = ""  # the traceback or the stack
    is_script: bool = False  # the file may be a test itself, which fails by throwing


class _ShimReport(Record):
    finished: bool
    entries: tuple[ReportLine, ...] = ()


def exists(runner: str, site: Site) -> bool:
    return any(site.exchange.glob(f"{runner}-*.json"))


def read(runner: str, site: Site, tally: InventoryBuilder) -> list[ReportLine]:
    """The entries of this runner's reports. One that is unfinished or unreadable is tallied as a failure."""
    entries: list[ReportLine] = []
    for path in sorted(site.exchange.glob(f"{runner}-*.json")):
        tally.recognised = True
        try:
            report = _ShimReport.model_validate_json(read_untrusted(path))
        except (OSError, ValueError, ValidationError):
            report = _ShimReport(finished=False)
        entries += report.entries
        if not report.finished:
            tally.add_unfinished(runner, "it ended before its tests did")
    return entries


def add_unloaded(entry: ReportLine, tally: InventoryBuilder) -> None:
    """Adds a failure outside any test. To count as mended, a file must yield tests; a hook need only stop failing."""
    if entry.name:
        tally.add_uncollected("::".join(filter(None, (entry.file, entry.name))), entry.message, ANY_OR_NO_TEST)
    else:
        tally.add_uncollected(entry.file, entry.message)


def read_table(site: Site, name: str) -> dict[str, str]:
    return dict(read_rows(site, name))


def read_rows(site: Site, name: str) -> Iterator[tuple[str, str]]:
    """A shim's notes: a key and a value on each line, with a tab between."""
    for path in within(site.exchange, [site.shims / name]):
        for line in path.read_text(errors="replace").splitlines():
            key, tab, value = line.rpartition("\t")
            if tab:
                yield key, value
