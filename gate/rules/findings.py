"""Findings, and what makes one a repeat of another."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import Literal

from gate.records import SEVERITIES, BugReport, Leads, RegressionTest, Reproduction, Severity, Trial

Stage = Literal["reported", "proved", "confirmed", "fixed", "refuted", "suspected", "repeat"]
Status = Literal["confirmed", "fixed", "refuted", "suspected"]

_NEAR = 3  # lines; reports that lie further apart may be two bugs, even under one title


@dataclass
class Finding:
    id: str
    report: BugReport
    seen_on: str  # the commit that its hunter read
    stage: Stage = "reported"
    by: Literal["gate", "verifier", "person"] = "gate"
    why: str = ""
    remembered: bool = False  # an earlier run left it open
    red: Trial | None = None  # the run of its reproduction that was meant to fail
    green: Trial | None = None  # the run that passed with its fix
    passes_on: str | None = None  # the latest commit on which the reproduction was seen to pass
    fails_on: str | None = None  # and the latest on which it was seen not to
    landed: bool = False  # green.commit is this finding's own commit
    function: str = ""  # that holds its line, if any does
    linked: str | None = None  # another run's branch, which holds its fix
    same_as: str | None = None  # the finding whose fix mends this one too
    mended_before_ruling: bool = False  # it counts as a repeat, but the gate still runs its reproduction
    merged: bool = False  # a rebase dropped its commit, because the base had taken the fix
    introduced: bool | None = None  # by the branch under review; None in any other run, and until it is proved
    reopened: int = 0  # how often a later commit brought it back
    graded: Severity | None = None  # by the verifier
    unsure: bool = False  # the verifier refuted it only because it could not decide
    declined: str = ""  # why the maker left this LOW bug unfixed
    failed_rulings: int = 0  # the verifier gave no usable answer
    notes: list[str] = field(default_factory=list)  # one for each time that a person confirmed it; it may be empty
    test: RegressionTest | None = None  # what landed with its fix
    leads: Leads | None = None  # of the fix that landed
    review: str = ""  # the verifier's reason for passing its fix

    @property
    def severity(self) -> Severity:
        """The verifier's grade, or else the hunter's."""
        return self.graded or self.report.severity

    @property
    def repro(self) -> Reproduction:
        """Its reproduction. Ask only of a finding that has one, as every proved finding does."""
        assert self.report.repro is not None
        return self.report.repro

    @property
    def is_proved(self) -> bool:
        """Whether the gate saw its reproduction fail, whatever was ruled afterwards."""
        return self.red is not None and self.red.result == "failed"

    @property
    def dismissed(self) -> bool:
        return self.stage == "refuted" and self.by == "person"

    def is_minor(self, min_severity: Severity) -> bool:
        """Whether it is only to be reported. One that a person confirmed is fixed whatever its severity."""
        return not self.notes and SEVERITIES.index(self.severity) > SEVERITIES.index(min_severity)

    @property
    def undecided(self) -> bool:
        return self.stage in ("reported", "proved")

    @property
    def must_pass(self) -> bool:
        """Whether this run's fixes mended the bug, so that its reproduction has to pass on the head."""
        return (self.stage == "fixed" and not self.linked) or (self.stage == "repeat" and self.mended_before_ruling)

    @property
    def real(self) -> bool:
        return self.stage in ("confirmed", "fixed")

    @property
    def status(self) -> Status:
        """For people: what is not yet proved and ruled on is only suspected."""
        match self.stage:
            case "confirmed" | "fixed" | "refuted":
                return self.stage
            case _:
                return "suspected"

    @property
    def commit(self) -> str | None:
        return self.green.commit if self.stage == "fixed" and self.green else None

    @property
    def judged_no_bug(self) -> bool:
        """Whether the verifier or a person refuted it, and not merely a reproduction that passed."""
        return self.stage == "refuted" and self.by != "gate"


def same_reproduction(one: BugReport, other: BugReport) -> bool:
    return bool(one.repro and other.repro and one.repro.content.split() == other.repro.content.split())


def is_near(one: BugReport, other: BugReport) -> bool:
    if one.file != other.file:
        return False
    return one.line is None or other.line is None or abs(one.line - other.line) <= _NEAR


def are_neighbours(one: Finding, other: Finding) -> bool:
    """Whether their fixes are likely to change the same lines, so that the second should start from the first."""
    in_one_function = bool(one.function) and (one.report.file, one.function) == (other.report.file, other.function)
    return in_one_function or is_near(one.report, other.report)


def same_words(one: BugReport, other: BugReport) -> bool:
    return is_near(one, other) and same_title(one.title, other.title)


def same_title(one: str, other: str) -> bool:
    """Whether two titles have the same words, in any order and letter case."""
    return _words(one) == _words(other)


def same_place(one: BugReport, other: BugReport) -> bool:
    """Whether two reports cite one line. A line can hold two bugs, so this alone never makes a repeat."""
    return (one.file, one.line) == (other.file, other.line)


def repeats(report: BugReport, known: Iterable[Finding]) -> Finding | None:
    """The known finding that a report repeats, as far as that shows without running anything."""
    for finding in known:
        if same_reproduction(report, finding.report):
            return finding
        settled = finding.real or finding.judged_no_bug
        if settled and same_words(report, finding.report):
            return finding
        mended_here = finding.stage == "fixed" and not finding.linked  # then running the new test tells
        if settled and not mended_here and _same_test(report, finding.report):
            return finding
        if finding.dismissed and same_place(report, finding.report):  # they are not asked twice about one line
            return finding
        if report.repro is None and same_words(report, finding.report):
            return finding
    return None


def moved_line(line: int, old: str, new: str) -> int | None:
    """Where a line of the old text stands in the new, or None if it was changed."""
    blocks = SequenceMatcher(None, old.split("\n"), new.split("\n")).get_matching_blocks()
    return next((line - was + now for was, now, size in blocks if was < line <= was + size), None)


def _same_test(one: BugReport, other: BugReport) -> bool:
    return bool(one.repro and other.repro and one.repro.path == other.repro.path and same_place(one, other))


def _words(title: str) -> list[str]:
    return sorted(re.findall(r"\w+", title.casefold()))
