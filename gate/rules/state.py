"""A run's state. `gate.rules.fold` alone changes it, one event at a time."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

from gate.events import (
    AgentFailed,
    BaseStaysRed,
    Checked,
    Created,
    Delivered,
    Ended,
    Gathered,
    Inspected,
    LeadsFound,
    Noticed,
    PassEnded,
    Paused,
    SpotChecked,
    Verified,
    WorkStarted,
)
from gate.inventory.model import Inventory
from gate.ledger import Row
from gate.plan import ListedTask, Mode, Plan
from gate.records import BaseFailure, WorkKind
from gate.rules.backlog import Backlog, Item, OpenPass
from gate.rules.budget import Budget, Cap
from gate.rules.cells import Coverage
from gate.rules.findings import Finding
from gate.rules.tasks import TaskState
from gate.rules.train import Train


@dataclass
class Streaks:
    """Counts that end a run at a threshold."""

    idle_passes: int = 0
    refused_claims: Counter[str] = field(default_factory=Counter)  # by check
    failing: dict[str, list[int]] = field(default_factory=dict)  # by check, how many tests failed at each claim
    rejections: int = 0
    holds: int = 0  # inspections in a row that left rows open
    hold_passes: int = 0  # passes on those rows since the last inspection
    failures: Counter[str] = field(default_factory=Counter)  # by role
    last_failure: dict[str, str] = field(default_factory=dict)
    refusals: dict[str, AgentFailed] = field(default_factory=dict)  # by reviewer, the service's latest
    blocked: str | None = None
    credentials: str | None = None
    environment: str | None = None  # the advice on what the checks lack
    stop: bool = False

    def count_failure(self, role: str, why: str) -> None:
        self.failures[role] += 1
        self.last_failure[role] = why

    def count_refusal(self, check: str, failing: int | None) -> None:
        """Counts a claim of done that this check refused, unless the maker is making progress.

        A claim with fewer failing tests than the last is not counted, and one with the fewest yet starts the count
        again.
        """
        earlier = self.failing.setdefault(check, [])
        if failing and earlier and failing < min(earlier):
            self.refused_claims[check] = 1
        elif not (failing and earlier and failing < earlier[-1]):
            self.refused_claims[check] += 1
        earlier += [failing] if failing else []


@dataclass
class Approvals:
    """What a person accepted."""

    changes: set[tuple[str, str]] = field(default_factory=set)  # an oracle file and the hash of its content
    problems: set[tuple[str, str]] = field(default_factory=set)  # a check, and a test that those changes removed
    commits: set[str] = field(default_factory=set)


@dataclass
class Shift:
    """What holds only from one start of the run until that process ends. A resume begins a new shift."""

    streaks: Streaks = field(default_factory=Streaks)
    in_flight: dict[int, WorkStarted] = field(default_factory=dict)  # by the event's `seq`
    checked: dict[str, Checked] = field(default_factory=dict)  # by commit
    passed_cold: set[tuple[str, str]] = field(default_factory=set)  # a finding, and a commit where its test passed cold
    winding_down: Cap | None = None  # the budget that is nearly used up
    last_call: bool = False  # so little of it is left that no more fixes land
    workspaces: dict[str, str] = field(default_factory=dict)  # by item, where a maker is at work on it now
    wound_up: set[str] = field(default_factory=set)  # the items whose makers answered the wind-down with a summary
    pauses: list[Paused] = field(default_factory=list)  # for usage limits, each of which holds one endpoint's roles
    outage: Paused | None = None

    def doing(self, step: WorkKind) -> set[str]:
        """The ids of what this kind of work is under way on, such as the findings that are being proved."""
        return {work.about for work in self.in_flight.values() if work.step == step.name}

    def waiting(self, now: float) -> Paused | None:
        """The pause to show a person: the usage limit that lifts last, or else an outage."""
        longest = max(self.pauses, key=lambda pause: pause.until, default=None)
        return next((pause for pause in (longest, self.outage) if pause and pause.until > now), None)

    def paused_until(self, role: str) -> float:
        return max((pause.until for pause in self.pauses if not pause.holds or role in pause.holds), default=0)


@dataclass
class OnBase:
    """What the checks did on the base. It is measured again when the base or the environment changes."""

    inventories: dict[str, Inventory] | None = None  # by check; None until it is measured
    rewritten: set[str] = field(default_factory=set)  # oracle files that the checks themselves write
    failures: dict[str, BaseFailure] = field(default_factory=dict)  # by check
    edited: tuple[str, ...] | None = None  # tracked files whose content the checks change
    stays_red: BaseStaysRed | None = None  # set once a sweep has given up making it green


@dataclass
class Reds:
    """What was seen to fail, so that one lucky pass does not clear it. Forgotten when the environment changes."""

    trees: set[tuple[str, str]] = field(default_factory=set)  # a tree, and a check that failed on it
    tests: dict[str, set[str]] = field(default_factory=dict)  # by check, what failed since it was last green
    flickering: dict[str, set[str]] = field(default_factory=dict)  # by check, what a change made unsteady


@dataclass
class Followed:
    """How far the seeker has read a sweep's commits, and the rows of its ledgers that still stand."""

    commit: str | None = None  # of the last inspection whose ledger was accepted
    at: int = 0  # that event's `seq`
    unread_lines: int = 0  # of the fixes that have landed since
    saw_whole: bool = False  # it has read the cumulative diff, and only repairs have landed since
    noted: list[Row] = field(default_factory=list)  # not resolved, and not holding the run: LOW or carried


@dataclass
class Reviews:
    """What the verifier and the seeker have passed. They judge a change against the base, so a rebase voids it."""

    signed_off: dict[str, int] = field(default_factory=dict)  # by commit, how many added tasks the verifier was shown
    released: dict[str, int] = field(default_factory=dict)  # the same for the seeker
    followed: Followed = field(default_factory=Followed)
    green_commit: str | None = None  # the newest that was green and inspected clean


@dataclass
class State:
    """The first four groups are each replaced whole when their time is over. The rest lasts as long as the run."""

    plan: Plan
    created: float
    base: str
    head: str

    shift: Shift = field(default_factory=Shift)
    on_base: OnBase = field(default_factory=OnBase)
    reds: Reds = field(default_factory=Reds)
    reviews: Reviews = field(default_factory=Reviews)

    # The run itself
    proposal: dict[str, Any] | None = None
    seq: int = 1
    starts: int = 0
    sandbox: str = "none"
    subscription: bool = False
    ending: Ended | None = None
    overruled: Ended | None = None  # the `done` that a failed delivery replaced
    delivery: Delivered | None = None
    pushed: dict[str, str] = field(default_factory=dict)  # a branch, and the commit that we last put there
    cautions: dict[str, str] = field(default_factory=dict)  # by topic
    budget: Budget = field(default_factory=Budget)
    approvals: Approvals = field(default_factory=Approvals)

    # What came from other machines
    is_unjudged_here: bool = False  # it was imported, and has not been resumed since
    to_prove_again: list[str] = field(default_factory=list)  # findings whose proofs were run only there
    earlier_names: list[str] = field(default_factory=list)  # the run's names there, which trailers still hold
    gathered: Gathered = field(default_factory=Gathered)

    # The makers' work
    notes: str | None = None
    backlog: Backlog = field(default_factory=Backlog)
    tasks: list[str] = field(default_factory=list)  # what a person added to the goal, with `add`
    task_list: dict[str, TaskState] = field(default_factory=dict)
    open_passes: dict[str, OpenPass] = field(default_factory=dict)  # by item
    passes: list[PassEnded] = field(default_factory=list)
    counted_passes: int = 0  # against the cap; a pass is taken off again when its fix lands
    conversations: set[str] = field(default_factory=set)
    before_repair: str | None = None  # the head when the maker was asked to make it green
    train: Train = field(default_factory=Train)

    # What checks and reviewers have said so far
    last_checked: Checked | None = None
    flaky: dict[str, str] = field(default_factory=dict)  # a test's or a check's id, and the check that it flaked in
    change_leads: LeadsFound | None = None  # the latest that were sought for the whole change
    verdicts: list[Verified] = field(default_factory=list)
    inspections: list[Inspected] = field(default_factory=list)
    open_rows: list[Row] = field(default_factory=list)

    # The sweep
    coverage: Coverage = field(default_factory=Coverage)
    findings: dict[str, Finding] = field(default_factory=dict)
    noticed: list[Noticed] = field(default_factory=list)
    spot_check: SpotChecked | None = None

    @classmethod
    def new(cls, event: Created) -> Self:
        plan = event.plan
        state = cls(plan, event.time, base=plan.base, head=plan.start, proposal=event.proposal)
        if plan.mode is Mode.TASK:
            state.backlog.open(Item("goal", "goal"))
        state.add_to_task_list(plan.tasks)
        return state

    def add_to_task_list(self, tasks: Iterable[ListedTask]) -> None:
        for asked in tasks:
            task = TaskState(f"T{len(self.task_list) + 1}", asked)
            self.task_list[task.id] = task
            self.backlog.open(task.new_item())

    def stands_alone(self, item_id: str) -> bool:
        """Whether this id, even of a closed item, is that of work which has its own review and commit."""
        return item_id in self.findings or item_id in self.task_list

    def role_and_model(self, role: str) -> str:
        """Such as "verifier (opus)", so that a failure says which model is at fault."""
        models = [f" ({settings.model})" for name, settings in self.plan.roles.items() if name == role]
        return role + "".join(models)

    @property
    def start(self) -> str:
        """The commit after which the run's own commits begin: its base, or the branch that it reviews."""
        return self.plan.review.commit if self.plan.review else self.base

    @property
    def begun(self) -> bool:
        """Whether preflight was ever passed."""
        return self.on_base.inventories is not None or self.notes is not None

    @property
    def cost_is_estimate(self) -> bool:
        """A subscription is not billed by the token, and a price that nobody knows is a guess."""
        return self.subscription or self.budget.is_guessed

    @property
    def warnings(self) -> list[str]:
        return [text for text in self.cautions.values() if text]

    @property
    def listed_findings(self) -> list[Finding]:
        return [finding for finding in self.findings.values() if finding.stage != "repeat"]
