"""A run's state. `gate.rules.fold` alone changes it, one event at a time."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Self

from gate.events import (
    AgentFailed,
    BaseStaysRed,
    Checked,
    Created,
    Delivered,
    Ended,
    Inspected,
    LeadsFound,
    Noticed,
    PassEnded,
    SpotChecked,
    Verified,
    WorkStarted,
)
from gate.inventory.model import Inventory
from gate.ledger import Row
from gate.plan import Plan
from gate.records import BaseFailure
from gate.rules.backlog import Backlog, Item
from gate.rules.budget import Budget
from gate.rules.cells import Coverage
from gate.rules.findings import Finding
from gate.rules.inspections import Followed
from gate.rules.train import Train


@dataclass
class Streaks:
    """Counts that end a run at a threshold. A resume starts them afresh."""

    idle_passes: int = 0
    refused_claims: Counter[str] = field(default_factory=Counter)  # by check
    failing: dict[str, list[int]] = field(default_factory=dict)  # by check, in each refused claim that was counted
    rejections: int = 0
    holds: int = 0
    hold_passes: int = 0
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
        """Fewer failing tests than last time is not held against the maker, and a new low starts the count again."""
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
class State:
    plan: Plan
    created: float
    base: str
    head: str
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
    streaks: Streaks = field(default_factory=Streaks)
    in_flight: dict[int, WorkStarted] = field(default_factory=dict)

    notes: str | None = None
    backlog: Backlog = field(default_factory=Backlog)
    tasks: list[str] = field(default_factory=list)
    passing: str | None = None  # the item of the pass under way; after a kill, the workspace holds its edits
    passing_onto: str = ""  # the commit that that pass builds on
    passes: list[PassEnded] = field(default_factory=list)
    counted_passes: int = 0
    conversations: set[str] = field(default_factory=set)

    baseline: dict[str, Inventory] | None = None
    rewritten_on_base: set[str] = field(default_factory=set)
    base_failures: dict[str, BaseFailure] = field(default_factory=dict)  # by check
    before_repair: str | None = None  # the head when the maker was asked to make it green
    base_stays_red: BaseStaysRed | None = None  # set once a sweep has given that up
    checked: dict[str, Checked] = field(default_factory=dict)  # by commit; only what this driver saw
    last_checked: Checked | None = None
    ever_red: set[tuple[str, str]] = field(default_factory=set)  # a tree and a check
    seen_red: dict[str, set[str]] = field(default_factory=dict)  # by check, what failed since it was last green
    flaky: dict[str, str] = field(default_factory=dict)  # a test's or a check's id, and the check that it flaked in
    approvals: Approvals = field(default_factory=Approvals)
    signed: dict[str, int] = field(default_factory=dict)  # commit to the number of added tasks that were judged
    released: dict[str, int] = field(default_factory=dict)
    change_leads: LeadsFound | None = None  # the latest that were sought for the whole change
    verdicts: list[Verified] = field(default_factory=list)
    inspections: list[Inspected] = field(default_factory=list)
    open_rows: list[Row] = field(default_factory=list)
    followed: Followed = field(default_factory=Followed)
    green_commit: str | None = None

    coverage: Coverage = field(default_factory=Coverage)
    findings: dict[str, Finding] = field(default_factory=dict)
    train: Train = field(default_factory=Train)
    noticed: list[Noticed] = field(default_factory=list)
    spot_check: SpotChecked | None = None

    @classmethod
    def new(cls, event: Created) -> Self:
        plan = event.plan
        state = cls(plan, event.time, base=plan.base, head=plan.start, proposal=event.proposal)
        if plan.goal_is_task and plan.has_maker:
            state.backlog.open(Item("goal", "goal"))
        return state

    @property
    def start(self) -> str:
        """The commit after which the run's own commits begin: its base, or the branch that it reviews."""
        return self.plan.review.commit if self.plan.review else self.base

    @property
    def begun(self) -> bool:
        """Whether preflight was ever passed."""
        return self.baseline is not None or self.notes is not None

    @property
    def warnings(self) -> list[str]:
        return [text for text in self.cautions.values() if text]

    @property
    def listed_findings(self) -> list[Finding]:
        return [finding for finding in self.findings.values() if finding.stage != "repeat"]
