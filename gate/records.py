"""The evidence and reports that events carry."""

import hashlib
import re
from enum import Enum, unique
from typing import Literal

from pydantic import Field

from gate.inventory.model import Problem
from gate.plan import Prose, Record
from gate.plan import Severity as Severity
from gate.text import counted

SEVERITIES: tuple[Severity, ...] = ("CRITICAL", "HIGH", "MEDIUM", "LOW")


def digest(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode(errors="backslashreplace")).hexdigest()[:20]


@unique
class WorkKind(Enum):
    """A kind of work. With the id of what it is about, such as `PROOF` and `F3`, it identifies one piece of work.

    Each value is who does the work, and a label that is only for people. `{}` stands for that id.
    """

    PROPOSAL = "intake", "proposal"
    PREFLIGHT = "gate", "preflight"
    ANALYSIS = "analyzer", "analysis"

    AREAS = "gate", "areas"
    HUNT = "hunter", "{}"
    PROOF = "gate", "proof of {}"
    RULING = "verifier", "{}"
    REPRODUCTION = "gate", "reproduction of {}"

    PASS = "maker", "{}"
    REPLAY = "gate", "replay of {}"
    FIX_TRIAL = "gate", "test of the fix of {}"
    FIX_LEADS = "gate", "leads of {}"
    FIX_REVIEW = "verifier", "fix of {}"
    CHECKS = "gate", "checks"
    LANDING = "gate", "landing"

    LEADS = "gate", "leads"
    INSPECTION = "seeker", "inspection"
    SIGN_OFF = "verifier", "sign-off"
    SPOT_CHECK = "verifier", "spot-check"

    def __init__(self, role: str, label: str) -> None:
        self.role, self.label = role, label


class CheckResult(Record):
    id: str
    ok: bool  # exit code, expected output and no failure in the report, on every run
    runs: int = 1
    exit_code: int | None = None  # None after a time-out
    why: Prose = ""
    excerpt: Prose = ""
    log: str = ""
    tests: int | None = None  # None where there is no inventory
    failing: int | None = None
    passed: int | None = None  # this and the next two add up to `tests`; old journals have None
    failed: int | None = None
    skipped: int | None = None
    problems: tuple[Problem, ...] = ()  # against the base's inventory
    problems_alone: tuple[Problem, ...] = ()  # from the second run, on the base's test files alone
    # The next four hold tests' ids, or the check's own id where it names no test.
    red: tuple[str, ...] = ()  # what fails here and did not on the base
    flaky: tuple[str, ...] = ()  # what failed, and then passed twice
    inherited: tuple[str, ...] = ()  # what failed on the base too; set only if nothing else is wrong
    flickering: tuple[str, ...] = ()  # those of `red` that fail only now and then, and never on the base
    lacks: Prose = ""  # advice, where the check fails for want of something that the sandbox withholds
    log_path: str = ""  # where `log` was written
    seconds: float = 0  # of one whole run
    gained: dict[str, str] = Field(default_factory=dict)  # tests that pass here and did not on the base, with files

    @property
    def counts(self) -> str:
        """The check's test counts, for the screen. An old journal has only the total, which includes the skipped."""
        if self.tests is None:
            return "no test inventory"
        if self.passed is None:
            return f"{counted(self.tests, 'test')} listed"
        return f"{self.passed:,} passed, {self.failed or 0:,} failed, {self.skipped or 0:,} skipped"


class BaseFailure(Record):
    """How a check fails on the base."""

    exit_code: int | None
    ids: tuple[str, ...]  # the failing tests, and the check's own id if it names none or fails beyond them
    why: Prose = ""


class Reproduction(Record):
    """A test file that shows a bug by failing, and the command that runs it."""

    path: str
    content: str
    command: str


class BugReport(Record):
    """A bug as a hunter reported it."""

    title: Prose
    location: Prose
    severity: Severity
    why: Prose = ""
    repro: Reproduction | None = None
    lens: str = ""

    def with_repro(self, repro: Reproduction) -> "BugReport":
        return self.model_copy(update={"repro": repro})

    @property
    def key(self) -> str:
        """A digest that identifies the report in any run. It covers the reproduction, or else the file and title."""
        return digest(*self.repro.content.split()) if self.repro else digest(self.file, self.title)

    @property
    def file(self) -> str:
        return self.location.split(":")[0].strip().removeprefix("./")

    @property
    def line(self) -> int | None:
        return int(found[1]) if (found := re.search(r":(\d{1,9})", self.location)) else None


class EarlierRuling(Record):
    """What another run decided about a finding."""

    status: Literal["confirmed", "refuted"]
    why: Prose = ""
    severity: Severity | None = None
    unsure: bool = False
    commit: str  # on which the finding was seen
    blob: str | None = None  # the cited file there


class Trial(Record):
    """One reproduction, run on one commit."""

    commit: str
    result: Literal["passed", "failed", "invalid"]
    why: Prose = ""
    excerpt: Prose = ""
    failing: tuple[str, ...] = ()
    symptom: str = ""  # a digest of how it failed


class RegressionTest(Record):
    """The test that lands with a fix, which was seen to fail without it."""

    path: str
    command: str
    blob: str  # its file, as it then was
    failing: tuple[str, ...] = ()


class Lead(Record):
    """A fact about a change that deserves a reviewer's look. It decides nothing."""

    kind: Literal["passes-without-change", "unpinned", "unseen", "suppression", "knows-the-tests"]
    location: Prose
    detail: Prose


class Leads(Record):
    """The result of one search for leads, and how much of the change it covered."""

    found: tuple[Lead, ...] = ()
    hunks: int = 0  # of source, less those that change only comments or layout
    hunks_tried: int = 0
    lines: int = 0  # that a fix adds or removes, in all files
    untried: tuple[Prose, ...] = ()  # sentences on what was left out, and why
    failed: bool = False  # the search itself failed


class Area(Record):
    """A part of the source that is small enough for one hunter to read."""

    id: str
    files: dict[str, str]  # path to blob id
    lines: int
    digest: str
    span: tuple[int, int] | None = None  # the first and last line, where the area is part of one large file
    size: int = 0  # of its source, in bytes
    data: dict[str, str] = Field(default_factory=dict)  # the data files that its code loads: path to blob id
    peripheral: bool = False  # examples, benchmarks, a documentation site or tables of data

    @property
    def blobs(self) -> dict[str, str]:
        """The blob id of each of the area's source and data files, by path."""
        return self.files | self.data

    @property
    def contents(self) -> list[str]:
        """A key for each file's content, as far as it lies in this area."""
        return [digest(path, blob, *self.span or ()) for path, blob in self.files.items()]


LensRound = tuple[str, int]  # a lens and a round
CellKind = Literal["lens", "shared", "change"]


class Cell(Record):
    """One hunter's task: an area through one lens or several, or its change through all of them."""

    lens: str  # or `other` for the shared cell, or `change`
    area: str
    digest: str  # the area's content when the cell was swept
    round: int = 1
    kind: CellKind = "lens"
    lenses: tuple[str, ...] = ()  # all that its hunter uses, where there are several


class Earlier(Record):
    """What earlier runs learned about an area, apart from which of its cells yielded no finding."""

    since: dict[str, str] | None = None  # its files as they were then, where they have changed: path to blob id
    shared: tuple[LensRound, ...] = ()  # lenses that found nothing, but only in a cell that several lenses shared
    ranking: tuple[str, ...] = ()  # the lenses that a hunter thought best for the area
    refused: tuple[str, ...] = ()  # lenses for which the model's service declined the request
