"""`evaluate --at REF`: sweeps this repository as it once was, and scores the night against the later fixes."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial

import anyio
import click

from gate.errors import SupervisorError
from gate.files import copy
from gate.git.repo import Repo
from gate.plan import Plan, Tier
from gate.rules.state import State
from gate.store.home import Store
from gate.store.journal import Journal
from gate.text import counted, duration, listed
from supervisor.cli.common import agree_to_spend, here, require_person, say
from supervisor.cli.driving import until_signalled
from supervisor.cli.watch import watching
from supervisor.evaluation.backtest import BacktestScore, score_night
from supervisor.evaluation.known_bugs import KnownBug, find_known_bugs
from supervisor.evaluation.old_clone import fetch, in_an_old_clone
from supervisor.evaluation.table import markdown_table
from supervisor.planning import estimate
from supervisor.planning.launch import Order, unused_name
from supervisor.standalone.recheck import scratch
from supervisor.views.summary import EXIT_CODES

_MAY_REMEMBER = (
    "A model may remember a public project and its later fixes, so such a project can score higher than private code."
)
_progress = partial(say, err=True)


def backtest(order: Order, ref: str, tiers: Sequence[Tier], dry_run: bool, as_json: bool, yes: bool) -> int:
    """Scores a sweep of `ref` on each tier against the known bugs. `order` holds the flags. Returns the exit code."""
    require_person()
    repo = here()
    orders = [_sweep_of(order, repo, _old_commit(repo, ref), tier) for tier in tiers]
    plans = [each.plan(repo) for each in orders]
    bugs = anyio.run(_known_bugs, repo, plans[0])
    say("\n".join(_listing(ref, bugs)), as_json)
    if not bugs and not dry_run:
        raise SupervisorError(f"A sweep of {ref} would have nothing to be scored against. Try an older commit.")
    for plan in plans:
        _progress("\n".join(["", *estimate.describe(repo, plan)]))
    scores: list[BacktestScore] = []
    code = 0
    if not dry_run:
        agree_to_spend([plan.limits.max_budget_usd for plan in plans], yes)
        code = _sweep_and_score(repo, orders, bugs, scores)
        say("\n".join(["", *_results(bugs, scores), _MAY_REMEMBER]), as_json)
    if as_json:
        known = [{"commit": bug.commit, "subject": bug.subject, "tests": _test_names(bug)} for bug in bugs]
        facts = {"at": plans[0].base, "known_bugs": known, "runs": [*map(asdict, scores)]}
        click.echo(json.dumps(facts | {"not_run": len(plans) - len(scores)}))
    return code


def _old_commit(repo: Repo, ref: str) -> str:
    commit = repo.resolve(ref)
    if commit is None:
        raise SupervisorError(f"--at: {ref!r} is not a commit in this repository. Give a tag or a commit id.")
    if repo.is_ancestor(repo.resolve("HEAD") or commit, commit):
        raise SupervisorError(f"--at: HEAD has no commit after {ref}, so no later fix is known. Give an older commit.")
    return commit


def _sweep_of(order: Order, repo: Repo, commit: str, tier: Tier) -> Order:
    """The order for one tier's sweep of that commit. It commits, pushes nothing, and ignores earlier nights."""
    given = order.given | {"base": commit, "tier": tier, "level": "L2", "fresh": True}
    return replace(order, name=unused_name(repo, "sweep"), given=given, sweep=True)


async def _known_bugs(repo: Repo, plan: Plan) -> list[KnownBug]:
    async with scratch(plan, repo) as checkouts:
        return await find_known_bugs(checkouts, _progress)


def _sweep_and_score(repo: Repo, orders: list[Order], bugs: list[KnownBug], scores: list[BacktestScore]) -> int:
    """Sweeps and scores each order in turn, and returns the exit code.

    It adds to `scores` as it goes, so that an error or a stop loses no score that was paid for.
    """
    try:
        for order in orders:
            plan = order.plan(repo)
            _progress(f"\nSweeping {plan.base[:12]} on the tier {plan.tier}.")
            night, report = _sweep(repo, order, plan)
            scores.append(replace(anyio.run(_score, repo, plan, bugs, night), report=report))
            if night.ending and night.ending.reason == "credentials":  # they would fail every other tier too
                raise SupervisorError(night.ending.detail)
            if night.ending and night.ending.reason == "stopped":
                return EXIT_CODES["halted"]
    except KeyboardInterrupt:
        return EXIT_CODES["halted"]
    except SupervisorError as error:
        _progress(f"error: {error}")
        return 1
    return 0


def _sweep(repo: Repo, order: Order, plan: Plan) -> tuple[State, str | None]:
    """Runs the sweep in a temporary clone. Returns its state and the path of its report, which is copied out.

    Its commits are fetched into the user's repository, on no branch, so that they can be scored.
    """
    with in_an_old_clone(order, repo, plan) as in_the_clone:
        with watching(err=True) as observe:
            summary = anyio.run(until_signalled, in_the_clone, observe)
        clone = Repo.find(in_the_clone.cwd)
        fetch(repo.root, clone, summary.commit)
        folder = Store(clone).folder(summary.name)
        page, kept = folder.path / "report.html", Store(repo).path / "backtests" / f"{plan.base[:12]}-{plan.tier}.html"
        if page.exists():
            copy(page, kept)
            _progress(f"Report: {kept}")
        with Journal(folder.journal) as journal:
            return journal.state, str(kept) if page.exists() else None


async def _score(repo: Repo, plan: Plan, bugs: list[KnownBug], night: State) -> BacktestScore:
    async with scratch(plan, repo) as checkouts:
        return await score_night(checkouts, bugs, night, _progress)


def _listing(ref: str, bugs: list[KnownBug]) -> list[str]:
    lines = [f"{counted(len(bugs), 'known bug')} at {ref}" + (":" if bugs else ".")]
    for bug in bugs:
        lines += [f"  {bug.commit[:8]} {bug.subject}", f"           shown by {listed(_test_names(bug), 2)}"]
    return lines


def _test_names(bug: KnownBug) -> list[str]:
    return sorted(test or check for check, test in bug.tests)


def _results(bugs: list[KnownBug], scores: list[BacktestScore]) -> list[str]:
    totals = [["tier", "ending", "found", "fixed", "other findings", "cost", "time"]]
    for each in scores:
        shares = (f"{len(each.found)}/{len(bugs)}", f"{len(each.fixed)}/{len(bugs)}", str(len(each.other_findings)))
        totals.append([each.tier, each.ending, *shares, f"${each.cost_usd:.2f}", duration(each.seconds)])
    by_bug = [["known bug", *(each.tier for each in scores)]]
    by_bug += [[f"{bug.commit[:8]} {bug.subject}", *(_fate(bug, each) for each in scores)] for bug in bugs]
    return [*markdown_table(by_bug), "", *markdown_table(totals), ""] if scores else []


def _fate(bug: KnownBug, score: BacktestScore) -> str:
    return "fixed" if bug.commit in score.fixed else "found" if bug.commit in score.found else "missed"
