"""`evaluate`: every case at every tier asked for, and the scores. `backtest.py` has `--at`."""

import itertools
import json
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import click

from gate.plan import Tier
from gate.text import counted
from supervisor.cli.backtest import backtest
from supervisor.cli.common import agree_to_spend, say
from supervisor.cli.flags import given, settings_flags
from supervisor.evaluation import script
from supervisor.evaluation.corpus import Case, load_cases
from supervisor.evaluation.running import CaseRunner, users_environment
from supervisor.evaluation.scoring import Score, score, totals
from supervisor.evaluation.table import table
from supervisor.planning import config
from supervisor.planning.launch import Order
from supervisor.planning.trust import Consent
from supervisor.planning.values import nearest
from supervisor.views.summary import EXIT_CODES

_SCRIPTED = "These figures are SCRIPTED: they measure only the scoring. No real model ran, and the costs are made up."
_CASE_CAP = 5.0
_NOT_FOR_A_BACKTEST = ("--tier", "--max-budget-usd", "--base", "--level", "--fresh", "--pr-base", "--deliver-partial")


@click.command()
@click.option(
    "--tier",
    "tiers",
    type=click.Choice(config.TIERS, case_sensitive=False),
    multiple=True,
    default=["balanced"],
    show_default=True,
    help="The tier to score. Repeatable.",
)
@click.option("--case", "names", metavar="NAME", multiple=True, help="This case only. Repeatable.")
@click.option("--at", "ref", metavar="REF", help="Sweep this repository as it was at REF, in place of the cases.")
@click.option("--dry-run", is_flag=True, help="With --at: list the known bugs, and ask no model.")
@click.option(
    "--max-budget-usd", "cap", metavar="X", type=float, help="Each run's cost cap: $5, or with --at the usual one."
)
@click.option("--scripted", is_flag=True, help="Test the scoring on a scripted model; needs no key.")
@click.option("--json", "as_json", is_flag=True, help="Print the scores as JSON.")
@click.option("--yes", is_flag=True, help="Spend without asking.")
@partial(settings_flags, leave_out=_NOT_FOR_A_BACKTEST)
def evaluate(
    tiers: tuple[Tier, ...],
    names: tuple[str, ...],
    ref: str | None,
    dry_run: bool,
    cap: float | None,
    scripted: bool,
    as_json: bool,
    yes: bool,
    consent: Consent,
    **flags: Any,
) -> int:
    """With --at, it scores a sweep against the bugs that later commits fixed. The flags from --check on need --at.

    Exits 3 if it was stopped, and 1 if a run failed or a scripted score is wrong.
    """
    settings, chosen = given(flags | {"max_budget_usd": cap}), list(dict.fromkeys(tiers))
    if ref is None:
        if dry_run or given(flags):
            raise click.UsageError("--dry-run and the flags of a sweep need --at REF.")
        return _score_cases(chosen, _chosen(names), cap or _CASE_CAP, scripted, as_json, yes)
    if names or scripted:
        raise click.UsageError("--case and --scripted are for the built-in cases, so they do not go with --at.")
    return backtest(Order(Path.cwd(), given=settings, consent=consent), ref, chosen, dry_run, as_json, yes)


def _score_cases(
    tiers: list[Tier], cases: dict[str, Case], cap: float, scripted: bool, as_json: bool, yes: bool
) -> int:
    runs = list(itertools.product(tiers, cases.values()))
    if not scripted:
        agree_to_spend([cap] * len(runs), yes)
    runner = CaseRunner(cap)
    with runner.stopping_on_signals():
        scores = list(_scores(runner, runs, scripted))
    compared = scores if scripted and not runner.stopped else []
    wrong = [line for each in compared for line in script.differences(cases[each.case], each)]
    (_print_json if as_json else _print_table)(scores, len(runs) - len(scores), scripted)
    for line in wrong:
        say(f"error: {line}", err=True)
    return EXIT_CODES["halted"] if runner.stopped else int(bool(wrong) or any(each.figures.errors for each in scores))


def _chosen(names: tuple[str, ...]) -> dict[str, Case]:
    cases = {case.name: case for case in load_cases()}
    for name in names:
        if name not in cases:
            raise click.UsageError(f"--case: unknown case {name!r}{nearest(name, list(cases))}")
    return {name: cases[name] for name in names or cases}


def _scores(runner: CaseRunner, runs: list[tuple[Tier, Case]], scripted: bool) -> Iterator[Score]:
    warned: set[str] = set()
    for number, (tier, case) in enumerate(runs, 1):
        label = f"{tier}, scripted" if scripted else tier
        say(f"{number}/{len(runs)} {case.name} ({label})", err=True)
        with script.scripted(case) if scripted else nullcontext(users_environment) as environment:
            attempt = runner.attempt(case, tier, environment)
        for warning in attempt.summary.warnings if attempt.summary else ():
            if warning not in warned:
                warned.add(warning)
                say(f"  Warning: {warning}", err=True)
        yield score(case, tier, attempt)
        # Refused credentials would fail every other run too.
        if runner.stopped or (attempt.summary and attempt.summary.reason == "credentials"):
            return


def _print_json(scores: list[Score], not_run: int, scripted: bool) -> None:
    tiers = {tier: asdict(total) for tier, total in totals(scores).items()}
    click.echo(json.dumps({"scripted": scripted, "tiers": tiers, "runs": [*map(asdict, scores)], "not_run": not_run}))
    if scripted:
        say(_SCRIPTED, err=True)


def _print_table(scores: list[Score], not_run: int, scripted: bool) -> None:
    notes = [f"{each.case} ({each.tier}): {note}" for each in scores for note in each.notes]
    notes += [f"Incomplete: {counted(not_run, 'run')} never started."] if not_run else []
    notes += [_SCRIPTED] if scripted else []
    say("\n".join([*table(scores), "", *notes]).rstrip())
