"""The journal's events. This is a stored format: add optional fields and new kinds; rename and remove nothing."""

from typing import Any, ClassVar, Literal, Self

from gate.inventory.model import Inventory
from gate.ledger import Row
from gate.oracle.model import OracleDiff
from gate.plan import ListedTask, Plan, Prose, Record
from gate.records import (
    Area,
    BaseFailure,
    BugReport,
    Cell,
    CheckResult,
    Earlier,
    EarlierRuling,
    Leads,
    RegressionTest,
    Severity,
    Trial,
    WorkKind,
)

Outcome = Literal["done", "needs-human", "halted"]
Reason = Literal[
    "oracle-changed",
    "check-rejected",
    "no-runnable-check",
    "human-required",
    "blocked",
    "review-unresolved",
    "review-failed",
    "credentials",
    "delivery-failed",
    "stuck",
    "max-iters",
    "time-budget",
    "cost-budget",
    "stopped",
]
PassStatus = Literal["done", "continue", "blocked"]
Ruling = Literal["proved", "confirmed", "refuted", "suspected", "repeat"]
PauseCause = Literal["outage", "usage-limit", "overage"]

KINDS: dict[str, type["Event"]] = {}


class Event(Record):
    kind: ClassVar[str]
    bulk: ClassVar[bool]  # numerous or large, and not needed for a run's summary
    by_person: ClassVar[bool]  # may be appended from outside while the run is live

    seq: int = 0
    time: float = 0

    def __init_subclass__(cls, kind: str, bulk: bool = False, by_person: bool = False) -> None:
        super().__init_subclass__()
        cls.kind, cls.bulk, cls.by_person = kind, bulk, by_person
        KINDS[kind] = cls


# The run


class Created(Event, kind="created"):
    plan: Plan
    proposal: dict[str, Any] | None = None  # from `new`: the options, which flags may replace until the run begins


class Started(Event, kind="started"):
    """A driver took the run up, for the first time or again."""

    amendments: dict[str, Any] = {}  # fields of the plan that the person replaced
    sandbox: str = "none"
    variables: tuple[str, ...] = ()  # the user's variables that commands get, apart from the locale's and toolchains'
    subscription: bool = False
    login: Prose = ""  # the provider and the kind of login, in words


class Warned(Event, kind="warned"):
    text: Prose
    topic: str = ""  # a later warning on the same topic replaces this one, and an empty one lifts it


class Ended(Event, kind="ended"):
    outcome: Outcome
    reason: Reason | None = None
    detail: Prose = ""
    commit: str
    seconds: float = 0
    sealed: bool = False  # work is left, but the commit passed all that `done` asks of a commit

    @property
    def sealed_commit(self) -> str | None:
        """The run's last commit if it may be merged as it stands, and otherwise None."""
        return self.commit if self.sealed or self.outcome == "done" else None


class Pushed(Event, kind="pushed"):
    branch: str
    commit: str


class Delivered(Event, kind="delivered"):
    commit: str
    how: Literal["pull-request", "pushed", "local"]
    url: Prose = ""
    note: Prose = ""
    rebuilt_from: str | None = None  # the run's own commit, where `commit` is a tidied copy of it
    left_out: tuple[str, ...] = ()  # the dismissed fixes that the copy lacks


# Other machines


class Imported(Event, kind="imported"):
    """The events before this one were written elsewhere. From here on the run has this machine's settings."""

    plan: Plan
    source: Prose  # the file's name


class ProvedAgain(Event, kind="proved-again"):
    """An imported finding's reproduction, run here on the commit where it was said to fail."""

    finding: str
    trial: Trial


class Gathered(Event, kind="gathered"):
    """`sweep --from` took the findings of these files."""

    sources: tuple[Prose, ...] = ()
    rulings: dict[str, EarlierRuling | None] = {}  # by `BugReport.key`; None where nobody has ruled


class Feedback(Record):
    """A review thread or a failed check of a pull request, which has become a task."""

    task: str  # its id in the run that works on it
    key: str  # the same feedback always has the same key
    thread: str = ""  # GitHub's id
    check: Prose = ""  # its name
    link: Prose = ""  # to that run of the check


class FeedbackTaken(Event, kind="feedback-taken"):
    pull_request: str
    round: int
    feedback: tuple[Feedback, ...]


class FeedbackAnswered(Event, kind="feedback-answered"):
    """A piece of feedback was dealt with: the commit for it was pushed, or the maker's question was passed on."""

    pull_request: str
    key: str


# A person


class TaskAdded(Event, kind="task-added", by_person=True):
    text: Prose


class TasksListed(Event, kind="tasks-listed", by_person=True):
    """More tasks for the run's list. They take the next ids: T1, T2 and so on."""

    tasks: tuple[ListedTask, ...]


class StopRequested(Event, kind="stop-requested", by_person=True):
    pass


class Dismissed(Event, kind="dismissed", by_person=True):
    finding: str  # or a listed task
    reason: Prose


class Confirmed(Event, kind="confirmed", by_person=True):
    """A person rules that a finding whose test fails is a bug, or answers the maker's question on it."""

    finding: str  # or a listed task
    note: Prose = ""


class Accepted(Event, kind="accepted"):
    """Approves the oracle changes and human-required conditions as they stand on this commit."""

    commit: str
    inventory: bool = False  # also approves tests that vanished or skip although no oracle file changed


class HeadMoved(Event, kind="head-moved"):
    """A person's commits were adopted, the run was rebased or signed, or the branch that it reviews has moved."""

    commit: str
    base: str
    renamed: dict[str, str] = {}  # old commit to new
    merged: tuple[str, ...] = ()  # the old commits that a rebase dropped, because the new base has their changes
    signed: bool = False  # the new commits are signed copies of the old, and differ in nothing else
    reviewed: str | None = None  # the reviewed branch's new tip


# Budgets


class Spent(Event, kind="spent", bulk=True):
    role: str
    usd: float
    total: float
    guessed: bool = False  # nobody knows the model's price, so a high one was used
    included: bool | None = None  # a subscription covers it, so it is not billed; None: as `Started` said


class Estimated(Event, kind="estimated"):
    """What the run was expected to cost. Only older journals hold it, and it changes nothing."""

    usd: float
    per_bug: float


class ModelAnswered(Event, kind="model-answered"):
    """The first answer that a role had from this model, which may not be the one that was asked."""

    role: str
    model: Prose


class Ticked(Event, kind="ticked", bulk=True):
    seconds: float


class WoundDown(Event, kind="wound-down"):
    """A budget is nearly spent, so the run turns to finishing what it has begun."""

    reason: Literal["time-budget", "cost-budget"]


class LastCall(Event, kind="last-call"):
    """So little time or money is left that no more fixes land."""


class Paused(Event, kind="paused", bulk=True):
    role: str
    cause: PauseCause
    until: float
    why: Prose = ""
    holds: tuple[str, ...] = ()  # for a usage limit, the roles that share the endpoint; empty where all roles do


# Work


class WorkStarted(Event, kind="work-started", bulk=True):
    """An agent or the gate began a piece of work. Other events refer to the work by this one's `seq`."""

    role: str  # an agent's role, or "gate"
    job: str  # a label for people
    commit: str
    cell: Cell | None = None
    step: str = ""  # the name of a `WorkKind`
    about: str = ""  # the id of its item or finding, or its lens

    @classmethod
    def of(cls, step: WorkKind, commit: str, about: str = "", cell: Cell | None = None) -> Self:
        return cls(role=step.role, job=step.label.format(about), commit=commit, cell=cell, step=step.name, about=about)


class WorkEnded(Event, kind="work-ended", bulk=True):
    work: int


class ToolJudged(Event, kind="tool-judged", bulk=True):
    work: int
    role: str
    tool: Prose
    input: dict[str, Prose]
    action: Literal["allow", "deny"]
    rule: str


class AgentFailed(Event, kind="agent-failed"):
    role: str
    why: Prose
    credentials: bool = False
    finding: str | None = None  # the item that the agent worked on; the failure counts against that, not the run
    refused_on: str | None = None  # the commit, where the service declined this very request


class Analyzed(Event, kind="analyzed"):
    notes: Prose


class PassStarted(Event, kind="pass-started"):
    item: str
    conversation: str
    onto: str | None = None  # the commit that it builds on; the head if none is given
    workspace: str = "workspace"  # the name of its checkout


class PassEnded(Event, kind="pass-ended"):
    item: str
    status: PassStatus | None  # None: cut short, so no pass is counted
    summary: Prose = ""  # for the reviewers and the person
    commit_message: Prose = ""  # as the maker wrote it; without one, the summary's first line is the subject
    commit: str
    changed: bool
    side_ref: str | None = None  # set where the commit is not on the branch
    repairs: tuple[str, ...] = ()  # the findings whose fixes the commit repairs
    declines: bool = False  # with `blocked`: the bug is real, and the maker thinks that it is not worth its fix
    hooks_refusal: Prose = ""  # with `done`: why the repository's git hooks refused the commit, which stays a draft
    faults: Prose = ""  # what the snapshot's scan found, a line each; the commit then stays a draft
    left_out: Prose = ""  # the files that the snapshot could not take, and why


class Noticed(Event, kind="noticed"):
    """What an agent saw beside its job, and left alone."""

    role: str
    about: str  # the item, finding or job that it was working on
    text: Prose


# Evidence


class Baselined(Event, kind="baselined", bulk=True):
    """The checks ran on the base. Later commits are compared with what they showed."""

    commit: str
    inventories: dict[str, Inventory]
    rewritten: tuple[str, ...] = ()  # oracle files that the checks themselves write
    failures: dict[str, BaseFailure] = {}  # by check
    edited: tuple[str, ...] | None = None  # tracked files whose content the checks change; None if nobody looked


class BaseStaysRed(Event, kind="base-stays-red"):
    """A sweep gave up making its base green. From here on, fixes land if they bring no new failure."""

    commit: str  # the head as it was before the maker tried
    why: Prose
    attempt: str | None = None  # the ref that keeps what the maker tried


class Checked(Event, kind="checked"):
    """The gate ran the checks on a commit, and compared its oracle with the base's."""

    commit: str
    tree: str
    results: tuple[CheckResult, ...]
    oracle: OracleDiff
    claim: str | None = None  # the item that a maker has claimed to be done with this commit
    cold: bool = False  # the checkout was new, with no cache or build output of an earlier run
    stale_builds: tuple[str, ...] = ()  # carried paths that the checks may have used in place of the changed source


class LeadsFound(Event, kind="leads-found"):
    commit: str
    since: str  # the base, or a fix's parent
    finding: str | None = None  # set if the leads are about this finding's fix, and not the whole change
    leads: Leads


class Verified(Event, kind="verified"):
    """The verifier judged whether the commit meets the goal."""

    commit: str
    passed: bool
    reason: Prose
    tasks: int = 0  # how many added tasks the verifier was shown


class Inspected(Event, kind="inspected"):
    """The seeker read the change, and gave its ledger."""

    commit: str
    inspector: str = ""
    rows: tuple[Row, ...] = ()
    incomplete: Prose = ""  # why the ledger was refused, if it was
    since: str | None = None  # it read only the commits after this one; otherwise, the whole change
    tasks: int = 0


# Sweeps


class AreasPlanned(Event, kind="areas-planned", bulk=True):
    """The source was divided into areas. Only what differs from the last such event is listed."""

    commit: str
    changed: tuple[Area, ...]
    removed: tuple[str, ...] = ()
    remembered: dict[str, tuple[tuple[str, int], ...]] = {}  # area digest to the lenses and rounds already dry
    earlier: dict[str, Earlier] = {}  # by area id
    kept: tuple[str, ...] = ()  # the changed areas whose swept cells stay swept; the others start afresh
    untouched: tuple[str, ...] = ()  # the kept parts of a large file that changed only in its other parts
    unswept: dict[str, str] = {}  # source files that no hunter can be given, and why


class CellSwept(Event, kind="cell-swept", bulk=True):
    cell: Cell
    findings: tuple[str, ...] = ()
    failure: Prose = ""
    refused: bool = False  # the failure is the service's refusal, so asking again would be no use
    ranking: tuple[str, ...] = ()  # the lenses that the hunter thinks this area deserves, best first
    tried: Prose = ""  # in the hunter's words


class FindingReported(Event, kind="finding-reported"):
    finding: str
    claim: BugReport  # the stored name; elsewhere a claim is a maker's word that it is done
    commit: str
    remembered: bool = False  # left open by an earlier run


class FindingRuled(Event, kind="finding-ruled"):
    finding: str
    status: Ruling
    by: Literal["gate", "verifier"]
    why: Prose = ""
    trial: Trial | None = None
    severity: Severity | None = None  # the verifier's grade
    unsure: bool = False  # the verifier refuted it only because it could not decide
    function: Prose = ""  # with `proved`: the function that holds its line


class FoundMended(Event, kind="found-mended"):
    """A confirmed finding's reproduction already passes on `parent`, so no maker needs to work on it."""

    finding: str
    commit: str  # the same as `parent`, except in old journals, where it adds the test
    parent: str
    side_ref: str | None = None
    same_as: str | None = None  # the finding whose fix mended it


class FixExtended(Event, kind="fix-extended"):
    """A fix that is waiting to land gained the test of another bug that it mends."""

    finding: str
    test_of: str
    commit: str
    side_ref: str


class FixReplayed(Event, kind="fix-replayed"):
    """A fix that is waiting to land was put on another parent commit."""

    finding: str
    commit: str
    parent: str
    side_ref: str | None = None


class FixWorks(Event, kind="fix-proved"):
    """A fix's reproduction passes. The trial's commit is the fix, with any test that the gate had to put back."""

    finding: str
    trial: Trial
    test: RegressionTest | None  # None where another fix mended the bug, and its test stays in the journal
    side_ref: str | None = None


class FixReviewed(Event, kind="fix-reviewed"):
    finding: str
    commit: str
    passed: bool
    reason: Prose


class FindingFixed(Event, kind="finding-fixed"):
    finding: str
    trial: Trial
    lands: bool = False  # the trial's commit becomes the head
    linked: str | None = None  # another run's branch, which holds the fix


class TaskDone(Event, kind="task-done"):
    item: str
    commit: str
    lands: bool  # the commit becomes the head; false where no file had to change


class FixRefused(Event, kind="fix-refused"):
    """An attempt at a fix will not land."""

    finding: str
    why: Prose
    final: bool = False  # another attempt would be no use
    by_service: bool = False  # the service declined a request about it, so not even a resume tries again
    blameless: bool = False  # the commits under it changed, so no attempt is counted
    conflict: bool = False  # the fix conflicts with those commits


class Reproduced(Event, kind="reproduced"):
    """A real finding's reproduction, run again on the head. For a fixed finding, the run is a cold one."""

    finding: str
    trial: Trial


class Attributed(Event, kind="attributed"):
    """In a review: whether the branch brought a finding, as its reproduction on the base shows."""

    finding: str
    introduced: bool
    trial: Trial


class SpotChecked(Event, kind="spot-checked"):
    locations: tuple[Prose, ...]
    passed: bool
    reason: Prose
