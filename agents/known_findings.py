"""Tells an agent of the other findings, so that none is reported, ruled on or fixed twice.

A finding appears by its title and place, never with its reproduction.
"""

from collections.abc import Collection, Sequence

from agents.briefing import bullets, section
from gate.rules.findings import Finding
from gate.text import one_line

_IN_VIEW = 80  # findings shown from the files that the agent works on
_ELSEWHERE = 15  # and from other files
_RULED_OUT = 40
_NEIGHBOURS = 15
# A ruling may give its reason last, so the latest are shown whole. Older ones must make do with their start.
_WHOLE_REASONS, _WHOLE_REASON, _START_OF_REASON = 10, 2000, 300


def known(findings: Collection[Finding], files: Collection[str], also: Collection[str] = ()) -> str:
    """A prompt section with the latest findings in these files, those named in `also`, and a few from elsewhere."""
    in_view = [finding for finding in findings if finding.report.file in files or finding.id in also][-_IN_VIEW:]
    elsewhere = [finding for finding in findings if finding.report.file not in files and finding.id not in also]
    lines = _with_reasons(in_view, [_line(finding) for finding in in_view])
    return section("known_findings", bullets([*lines, *map(_line, elsewhere[-_ELSEWHERE:])]))


def neighbours(findings: Collection[Finding], finding: Finding, being_fixed: Collection[str] = ()) -> str:
    """A prompt section with the other real or undecided findings in this finding's file, nearest first.

    `being_fixed` holds the ids of those that a maker is working on now.
    """
    others = [other for other in findings if other.id != finding.id and other.report.file == finding.report.file]
    others = [other for other in others if other.real or other.undecided]
    others.sort(key=lambda other: abs((other.report.line or 0) - (finding.report.line or 0)))
    lines = (_line(other, other.id in being_fixed) for other in others[:_NEIGHBOURS])
    return section("findings_nearby", bullets(lines))


def ruled_out(findings: Sequence[Finding]) -> str:
    """A prompt section with what a verifier or a person found to be no bug, on an earlier night."""
    shown = findings[:_RULED_OUT][::-1]
    lines = [f"{finding.report.location}: {finding.report.title}" for finding in shown]
    return section("ruled_out_earlier", bullets(_with_reasons(shown, lines)))


def lacks_proof(finding: Finding) -> bool:
    """Whether the finding was dropped only because the gate saw no reproduction fail."""
    return finding.stage in ("suspected", "refuted") and finding.by == "gate" and not finding.is_proved


def _line(finding: Finding, is_being_fixed: bool = False) -> str:
    standing = "another maker is fixing it now" if is_being_fixed else _standing(finding)
    return f"{finding.id} [{standing}] {finding.report.location}: {finding.report.title}"


def _with_reasons(findings: Sequence[Finding], lines: list[str]) -> list[str]:
    """The lines, with the reason added for each finding that was turned down."""
    turned_down = [n for n, finding in enumerate(findings) if finding.stage in ("refuted", "suspected") and finding.why]
    limits = {n: _WHOLE_REASON if n in turned_down[-_WHOLE_REASONS:] else _START_OF_REASON for n in turned_down}
    return [f"{line} ({one_line(findings[n].why, limits[n])})" if n in limits else line for n, line in enumerate(lines)]


def _standing(finding: Finding) -> str:
    if finding.undecided:
        return "being checked"
    if finding.linked:
        return "fixed on another branch"
    if finding.stage == "confirmed":
        return "confirmed, no fix has landed"
    if finding.judged_no_bug:
        return "not a bug"
    if finding.stage == "fixed":
        return "fixed"
    return "unproved" if lacks_proof(finding) else "left to a person"
