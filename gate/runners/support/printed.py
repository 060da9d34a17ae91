"""Gives a runner the output of its framework, where that prints its results and writes no report."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from gate.runners.support.junit import named_reports
from gate.runners.support.protocol import Traces, plain_lines, within

_QUICK_TO_READ = 1 << 20  # longer output is read in full only if its start or its end shows a test
_ANY_PRINTED_TEST = re.compile(
    r'^(?:running \d+ test|test result:|ok\s|FAIL\b|=== RUN|Ran \d+ test|\{"Time")| Summary \[| Test +#\d+: ',
    re.MULTILINE,
)


def printed_lines(traces: Traces, program: str) -> Iterable[str]:
    """The lines in which to look for the results of `program`.

    There are none if another framework reported and nothing shows that the check itself started `program`: a pytest
    suite may run cargo or go on a sample project, and print what they say.
    """
    site = traces.site
    if kept := within(site.exchange, sorted(site.shims.glob(f"wrappers/{program}/output.*"))):
        return _lines_of(kept)
    if len(traces.text) > _QUICK_TO_READ and not _ANY_PRINTED_TEST.search(traces.text):
        return ()
    has_other_report = named_reports(site) or any(site.exchange.glob("*.xml"))
    was_started = site.was_noted(f"{program}-started") or f"{program} test" in site.command
    return traces.lines() if was_started or not has_other_report else ()


def _lines_of(files: list[Path]) -> Iterator[str]:
    for file in files:
        with file.open(encoding="utf-8", errors="replace") as lines:
            yield from plain_lines(lines)
