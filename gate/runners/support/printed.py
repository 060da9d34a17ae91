"""Output, for the frameworks that name their tests there and write no report."""

import re
from collections.abc import Iterable

from gate.runners.support.junit import named_reports
from gate.runners.support.protocol import Traces

_QUICK_TO_READ = 1 << 20  # of longer output, the start or the end must show a test before all of it is read
_ANY_PRINTED_TEST = re.compile(
    r'^(?:running \d+ test|test result:|ok\s|FAIL\b|=== RUN|Ran \d+ test|\{"Time")| Summary \[', re.MULTILINE
)


def printed_lines(traces: Traces, program: str) -> Iterable[str]:
    """The output, for a runner that reads its tests there; or nothing, where its lines would be someone else's.

    A pytest suite may run cargo or go on a sample project, and print what they say.
    """
    if len(traces.text) > _QUICK_TO_READ and not _ANY_PRINTED_TEST.search(traces.text):
        return ()
    site = traces.site
    has_other_report = named_reports(site) or any(site.exchange.glob("*.xml"))
    was_started = site.was_noted(f"{program}-started") or f"{program} test" in site.command
    return traces.lines() if was_started or not has_other_report else ()
