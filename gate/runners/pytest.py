"""pytest, also under tox and nox. It writes JUnit XML for us; its shim chooses tests and notes their files."""

import re
import shlex

from gate.inventory.builder import InventoryBuilder
from gate.inventory.model import Cause
from gate.runners.support import python
from gate.runners.support.junit import read_junit, report_patterns
from gate.runners.support.protocol import Launch, Site, Traces, within
from gate.runners.support.shim_reports import read_table

_REPORT = "$SUPERVISOR_REPORT.xml"  # pytest expands it; the shim gives each process its own value
_FATAL = re.compile(r"^Fatal Python error: (?:Segmentation|Abort|Bus|Floating)", re.MULTILINE)


def prepare(launch: Launch) -> None:
    python.load_shim(launch)
    # Otherwise one file that fails to import, or one test under `-x`, would leave the others out of the inventory.
    options = [launch.given.get("PYTEST_ADDOPTS", ""), "--continue-on-collection-errors", "--maxfail=0"]
    if not report_patterns(launch.site):
        options.append(shlex.quote(f"--junitxml={launch.site.exchange}/{_REPORT}"))
    launch.variables["PYTEST_ADDOPTS"] = " ".join(options).strip()


def read(traces: Traces, tally: InventoryBuilder) -> None:
    site = traces.site
    read_junit(within(site.exchange, sorted(site.exchange.glob("*.xml"))), tally, python.cause_in_junit)
    python.separate_skipped_subtests(site, tally)
    for test, file in read_table(site, "pytest-files").items():
        tally.locate(test, file)
    if traces.code and _FATAL.search(traces.text):
        tally.causes.append(Cause("crash"))
    elif traces.code and not tally.recognised and (started(site) or re.search(r"\bpytest\b", site.command)):
        tally.causes.append(Cause("unloaded"))  # it stopped at its options, its config or a conftest.py


def started(site: Site) -> bool:
    """Whether the command started pytest, even if that never got as far as a report."""
    return site.was_noted("pytest-started")


def ran_without_shim(site: Site) -> bool:
    """Whether pytest ran and our shim did not. The variable in the report's name is then left unexpanded."""
    return (site.exchange / _REPORT).exists()
