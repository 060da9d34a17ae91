"""Says in one line why a check failed."""

import re
from collections import Counter
from collections.abc import Collection

from gate.judging.runner import CommandResult
from gate.plan import Check
from gate.text import counted, one_line

_TROUBLE = re.compile(r"Error\b|Exception\b|\b(?:error|fatal|panicked|denied|refused|cannot|not found)\b", re.I)


def why_it_failed(check: Check, result: CommandResult, failed: Collection[str]) -> str:
    """The exit code, and then the commonest reason of these failing tests, or else the output's telling line."""
    tests = [test for test in result.failing if test in failed]
    if not tests or result.code is None:
        line = telling_line(result.excerpt) if result.code not in (None, check.expect) else ""
        headline = result.why.partition("; failing: ")[0] or "the tests that were chosen did not all run and pass"
        return f"{headline}: {line}" if line else headline
    reasons = result.inventory.reasons if result.inventory else {}
    commonest = Counter(reasons[test] for test in tests if test in reasons).most_common(1)
    reason = commonest[0][0] if commonest else telling_line(result.excerpt)
    example = next((test for test in tests if reasons.get(test) == reason), tests[0])
    which = f"{example} fails" if len(tests) == 1 else f"{counted(len(tests), 'test')} fail, such as {example}"
    exited = "it exited 0, but" if result.code == 0 else f"it exited {result.code};"
    return f"{exited} {which}" + (f": {one_line(reason)}" if reason else "")


def telling_line(output: str) -> str:
    """The last line that speaks of trouble, or else the last line."""
    lines = [line for line in output.splitlines() if line.strip()]
    troubled = [line for line in lines if _TROUBLE.search(line)]
    return one_line((troubled or lines or [""])[-1])


def without_numbers(text: str) -> str:
    """For comparing two failures, whose ports, times and addresses differ from run to run."""
    return re.sub(r"[0-9a-f]*\d[0-9a-f]*", "", text)
