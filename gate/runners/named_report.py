"""Any framework that writes JUnit XML, at the path that the check's `junit` key or its `--junitxml` flag names."""

from gate.files import remove
from gate.inventory.builder import InventoryBuilder
from gate.runners.support import python
from gate.runners.support.junit import named_reports, read_junit
from gate.runners.support.protocol import Launch, Traces


def prepare(launch: Launch) -> None:
    for stale in named_reports(launch.site):
        remove(stale)  # a report must come from this very run


def read(traces: Traces, tally: InventoryBuilder) -> None:
    # Causes are read as pytest's. They matter only for reproductions, which can name a report only by pytest's flag.
    read_junit(named_reports(traces.site), tally, python.cause_in_junit)
    python.separate_skipped_subtests(traces.site, tally)
