"""Gathers all that a report says into one `ReportView`, redacted and cut to size. Each format is written from that."""

import time
from dataclasses import dataclass

from gate.git.repo import Repo
from gate.guard.denylist import Denylist
from gate.plan import Mode
from gate.records import Lead
from gate.rules import landed, leads
from gate.rules.decide import unmet
from gate.rules.state import State
from gate.store.journal import Journal
from gate.text import counted, duration, listed
from supervisor.report import judgments
from supervisor.report.cleaning import Cleaner
from supervisor.report.coverage import CoverageMap, coverage_map
from supervisor.report.diffs import Diff, Differ
from supervisor.report.findings import FindingView, FindingViews
from supervisor.report.history import Denial, History
from supervisor.report.judgments import Checks, Oracle, ReviewView, Tone
from supervisor.report.sources import Sources
from supervisor.report.steps import NextStep, next_steps
from supervisor.report.tasks import TaskView, task_views
from supervisor.report.timeline import Timeline
from supervisor.views import ending, ranking
from supervisor.views.offer import Offer
from supervisor.views.questions import QuestionSummary
from supervisor.views.standing import Standing
from supervisor.views.summary import Summary, summarize

_TONES: dict[str, Tone] = {"done": "good", "needs-human": "warn", "halted": "warn", "interrupted": "bad"}
_REVIEW_HEADLINES = {
    "review-unresolved": "A reviewer objects to the branch",
    "check-rejected": "The checks fail on the branch",
}
_HEADLINES = {
    "new": "The run has not started",
    "running": "The run is still going",
    "interrupted": "The run was interrupted before it had a verdict",
    "done": "The goal is met",
    "oracle-changed": "The checks are green, but what they test has changed",
    "check-rejected": "A check kept refusing the maker's claim",
    "no-runnable-check": "No check can prove the goal",
    "human-required": "A person must confirm a condition",
    "blocked": "The maker is blocked",
    "review-unresolved": "A reviewer's objection stands",
    "review-failed": "A review could not be completed",
    "credentials": "The login, key or billing was refused",
    "delivery-failed": "The work passed the gate, but its delivery failed",
    "stuck": "The run stopped making progress",
    "max-iters": "The run reached its cap on passes",
    "time-budget": "The run ran out of time",
    "cost-budget": "The run reached its cost cap",
    "stopped": "The run was stopped",
}


@dataclass(frozen=True)
class Fact:
    label: str
    value: str
    note: str = ""


@dataclass(frozen=True)
class Cost:
    role: str
    model: str
    usd: float


@dataclass(frozen=True)
class Pass:
    item: str
    status: str
    commit: str
    summary: str


@dataclass(frozen=True)
class Remark:
    who: str
    about: str
    text: str


@dataclass(frozen=True)
class ReportView:
    name: str
    goal: str
    criteria: list[str]
    outcome: str
    reason: str
    tone: Tone
    headline: str
    detail: str  # why the run ended
    seal: str
    offer: Offer | None
    afterword: list[str]  # the rest of the gate's account of the ending, which goes below the bugs
    missing: list[str]  # conditions of `done` that the gate's account does not already name
    steps: list[NextStep]
    questions: list[QuestionSummary]
    noticed: list[Remark]  # what agents saw and left alone
    leads: list[Lead]
    about_leads: list[str]  # whether the tests pin every change, and what was not tried
    warnings: list[str]
    figures: list[Fact]
    about: list[Fact]
    findings: list[FindingView]  # each bug once, the worst first, and then what is not known to be a bug
    tasks: list[TaskView]
    spot_check: str
    checks: Checks
    oracle: Oracle | None
    diff: Diff | None  # all that changed, unless the diffs of the findings and tasks already show it
    passes: list[Pass]
    reviews: list[ReviewView]
    coverage: CoverageMap | None
    timeline: Timeline
    costs: list[Cost]
    usd: float
    estimated: bool
    denials: list[Denial]
    denied: int
    judged: int

    @property
    def bugs(self) -> list[FindingView]:
        return [finding for finding in self.findings if finding.real]

    @property
    def doubts(self) -> list[FindingView]:
        return [finding for finding in self.findings if not finding.real]


def build(journal: Journal, state: State, repo: Repo, live: bool) -> ReportView:
    clean = Cleaner(journal)
    plan, summary, denylist = state.plan, summarize(state, live, repo), Denylist(state.plan.denylist)
    history, differ = History(journal, state, clean, live), Differ(repo, denylist, clean)
    checked = history.checked.get(state.head) or state.last_checked
    oracle = judgments.oracle(state, checked, differ)
    findings = _findings(summary, FindingViews(state, Sources(repo, denylist), differ, denylist, clean))
    why, afterword = _detail(state, summary)
    is_gone = plan.mode.has_maker and repo.resolve(state.head) is None
    detail = state.ending.detail if state.ending else ""
    gaps = unmet(state) if state.starts and summary.outcome != "done" else ()
    report = ReportView(
        name=plan.name,
        goal=clean(plan.goal, 1500),
        criteria=[clean(criterion, 1000) for criterion in plan.criteria],
        outcome=summary.outcome,
        reason=summary.reason or "",
        tone=_TONES.get(summary.outcome, "plain"),
        headline=_headline(state, summary),
        detail=clean.output(why),
        seal=summary.seal,
        offer=None if is_gone else summary.offer,
        afterword=[clean(line, 1000) for line in afterword if line],
        missing=[clean(gap, 1000) for gap in gaps if gap not in detail],
        steps=next_steps(state, repo, live, summary.offer),
        questions=summary.questions,
        noticed=_noticed(state, clean),
        leads=_leads(state, clean),
        about_leads=_about_leads(state, clean),
        warnings=[clean(warning, 1000) for warning in _warnings(state)],
        figures=_figures(state, summary.seconds, findings),
        about=_about(state),
        findings=findings,
        tasks=task_views(state, summary, differ, clean),
        spot_check=_spot_check(state),
        checks=judgments.checks(state, checked, history.checked.get(state.base), clean),
        oracle=oracle,
        diff=differ.between(state.base, state.head) if _changed_beyond_fixes(state, repo) else None,
        passes=[Pass(p.item, p.status or "", p.commit[:7], clean(p.summary, 1500)) for p in state.passes],
        reviews=judgments.reviews(state, clean),
        coverage=coverage_map(state, history.swept),
        timeline=history.timeline,
        costs=_costs(state),
        usd=state.budget.usd,
        estimated=state.cost_is_estimate,
        denials=history.denials,
        denied=history.denied,
        judged=history.judged,
    )
    return clean.everything(report)


def _findings(summary: Summary, views: FindingViews) -> list[FindingView]:
    real = [finding for finding in summary.findings if finding.standing.is_bug]
    bugs = [views.of(bug, [other for other in real if other.same_as == bug.id]) for bug in ranking.bugs(summary)]
    return [*bugs, *(views.of(finding, []) for finding in ranking.not_bugs(summary))]


def _changed_beyond_fixes(state: State, repo: Repo) -> bool:
    """Whether the branch has a commit that is not shown under any finding or task."""
    if state.head == state.base:
        return False
    commits = repo.text("rev-list", f"{state.base}..{state.head}", "--", ok=(0, 128)).split()
    shown = {fix.commit for fix in landed.fixes(state)} | {task.commit for task in landed.tasks(state)}
    return not commits or not shown.issuperset(commits)


def _headline(state: State, summary: Summary) -> str:
    """The count of tasks, bugs and questions if there are any, however the run ended. Otherwise, how it ended."""
    if won := ranking.what_was_won(summary):
        return won
    if state.plan.review and summary.outcome == "done":
        return "The review found nothing against the branch"
    if state.plan.review and summary.reason in _REVIEW_HEADLINES:
        return _REVIEW_HEADLINES[summary.reason]
    if summary.outcome == "done" and not state.plan.mode.builds:
        return "The sweep confirmed no bug" if state.plan.sweeps else "Only the checks were run"
    return _HEADLINES[summary.reason or summary.outcome]


def _detail(state: State, summary: Summary) -> tuple[str, list[str]]:
    """The gate's account of the ending: the text that goes under the headline, and the lines that go below the bugs."""
    if summary.reason == "oracle-changed":  # the changed tests' diffs follow a blank line, and have their own section
        summary = summary.model_copy(update={"detail": summary.detail.partition("\n\n")[0]})
    above, below = ending.split_detail(summary) if state.ending else ([], [])
    if ranking.what_was_won(summary) and summary.outcome != "done" and summary.reason != "blocked":
        reason = _HEADLINES[summary.reason or summary.outcome]  # the count of bugs has taken the headline's place
        above[:1] = [" ".join([f"{reason}.", *above[:1]])]
    return "\n".join(above), below


def _leads(state: State, clean: Cleaner) -> list[Lead]:
    found = leads.of_head(state).found
    return [Lead(kind=lead.kind, location=clean(lead.location, 300), detail=clean(lead.detail, 500)) for lead in found]


def _about_leads(state: State, clean: Cleaner) -> list[str]:
    sought = leads.of_head(state)
    return [clean(sentence, 1000) for sentence in (leads.pinning(sought), *sought.untried) if sentence]


def _noticed(state: State, clean: Cleaner) -> list[Remark]:
    remarks = [Remark(note.role, note.about, clean(note.text, 3000)) for note in state.noticed]
    for row in state.reviews.followed.noted:
        reason = f" ({row.reason})" if row.reason else ""
        remarks.append(Remark("seeker", row.location, clean(row.finding + reason, 3000)))
    return remarks


def _warnings(state: State) -> list[str]:
    warnings = list(state.warnings)
    if state.starts and state.sandbox == "none" and not any("sandbox" in warning for warning in warnings):
        warnings.append("Commands ran with no sandbox.")
    if not state.plan.seekers_on and state.plan.mode is not Mode.REPORT:
        warnings.append("The seeker was off, so no inspection was made.")
    return warnings


def _figures(state: State, seconds: float, findings: list[FindingView]) -> list[Fact]:
    plan, limits = state.plan, state.plan.limits
    figures = []
    if plan.sweeps:
        real, fixed = sum(f.real for f in findings), sum(f.standing is Standing.FIXED for f in findings)
        dry, needed = state.coverage.progress
        bugs = Fact("Bugs fixed", f"{fixed:,}", f"of {real:,}") if fixed else Fact("Bugs", f"{real:,}")
        figures.append(bugs)
        if needed:
            figures.append(Fact("Sweep finished", f"{dry:,}", f"of {counted(needed, 'cell')}"))
    if plan.mode.has_maker:
        figures.append(Fact("Passes", f"{len(state.passes):,}"))
    is_capped = limits.max_budget_usd is not None and state.budget.counted(limits) == state.budget.usd
    cap = f"of ${limits.max_budget_usd:.2f}" if is_capped else ""
    return [
        *figures,
        Fact("Time", duration(seconds), "" if limits.budget is None else f"of {duration(limits.budget)}"),
        Fact("Estimated cost" if state.cost_is_estimate else "Cost", f"${state.budget.usd:.2f}", cap),
    ]


def _about(state: State) -> list[Fact]:
    plan, sent = state.plan, state.delivery
    facts = [
        Fact("Created", time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(state.created))),
        Fact("Reviewed", f"{plan.review.ref} at {plan.review.commit[:12]}" if plan.review else ""),
        Fact("Base", state.base[:12]),
        Fact("Branch", f"{plan.branch} at {state.head[:12]}" if plan.mode.has_maker else ""),
        Fact("Delivery", f"{sent.how}, {sent.commit[:7]}: {sent.url or sent.note}" if sent else ""),
        Fact("Level", plan.level),
        Fact("Tier", plan.tier),
        Fact("Sandbox", state.sandbox if state.starts else ""),
    ]
    return [fact for fact in facts if fact.value]


def _spot_check(state: State) -> str:
    if (spot := state.spot_check) is None:
        return ""
    return (
        f"For findings with no reproduction, only the cited locations were checked ({listed(spot.locations)}), "
        f"and nothing was executed. The verifier's spot-check {'bore them out' if spot.passed else 'disputes them'}."
    )


def _costs(state: State) -> list[Cost]:
    models = {str(name): role.model for name, role in state.plan.roles.items()}
    models |= {role: ", ".join(answered) for role, answered in state.budget.models.items()}
    costs = [Cost(role, models.get(role, ""), usd) for role, usd in state.budget.by_role.items()]
    return sorted(costs, key=lambda cost: -cost.usd)
