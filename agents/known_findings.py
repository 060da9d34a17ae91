"""Tells an agent what has been reported already, so that it is not reported, or ruled on, twice."""

from collections.abc import Collection

from agents.briefing import bullets, section
from gate.rules.findings import Finding
from gate.text import one_line

_NEAR = 80  # findings shown from the files in view
_ELSEWHERE = 15  # and from other files


def known(findings: Collection[Finding], near: Collection[str], also: Collection[str] = ()) -> str:
    """One line each, for the latest findings in the files `near`, those named in `also`, and a few others."""
    in_view = [finding for finding in findings if finding.claim.file in near or finding.id in also]
    elsewhere = [finding for finding in findings if finding.claim.file not in near and finding.id not in also]
    return section("known_findings", bullets(map(_line, in_view[-_NEAR:] + elsewhere[-_ELSEWHERE:])))


def _line(finding: Finding) -> str:
    line = f"{finding.id} [{_standing(finding)}] {finding.claim.location}: {finding.claim.title}"
    is_turned_down = finding.stage in ("refuted", "suspected")
    return f"{line} ({one_line(finding.why, 120)})" if is_turned_down and finding.why else line


def _standing(finding: Finding) -> str:
    if finding.undecided:
        return "being checked"
    if finding.linked:
        return "fixed on another branch"
    if finding.stage == "confirmed":
        return "confirmed, not fixed yet"
    if finding.judged_no_bug:
        return "not a bug"
    return "fixed" if finding.stage == "fixed" else "unproved: a better reproduction is welcome"
