"""`evaluate`: every case at every tier asked for, and the scores."""

import itertools
import json
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import asdict

import click

from gate.plan import Tier
from gate.text import counted
from supervisor.cli.common import say
from supervisor.evaluation import script
from supervisor.evaluation.corpus import Case, load_cases
from supervisor.evaluation.running import CaseRunner, users_environment
from supervisor.evaluation.scoring import Score, score, totals
from supervisor.evaluation.table import table
from supervisor.planning import config
from supervisor.planning.values import nearest
from supervisor.views.summary import EXIT_CODES

_SCRIPTED = "These figures are SCRIPTED: they measure only the scoring. No real model ran, and the costs are made up."

Run = tuple[Tier, Case]


@click.command()
@click.option(
    "--tier",
    "tiers",
    type=click.Choice(config.TIERS, case_sensitive=False),
    multiple=True,
    default=["balanced"],
    show_default=True,
    help="Repeatable.",
)
@click.option("--case", "names", metavar="NAME", multiple=True, help="This case only. Repeatable.")
@click.option("--max-budget-usd", "cap", metavar="X", default=5.0, show_default=True, help="The cost cap of each run.")
@click.option("--scripted", is_flag=True, help="Test the scoring on a scripted model; needs no key.")
@click.option("--json", "as_json", is_flag=True, help="Print the scores as JSON.")
@click.option("--yes", is_flag=True, help="Spend without asking.")
def evaluate(
    tiers: tuple[Tier, ...], names: tuple[str, ...], cap: float, scripted: bool, as_json: bool, yes: bool
) -> int:
    """Scores runs on small repositories with known answers.

    Exits 3 if it was stopped, and 1 if a run failed or a scripted score is wrong.
    """
    config.layer({"max_budget_usd": cap}, "flags")
    cases = _chosen(names)
    runs = list(itertools.product(dict.fromkeys(tiers), cases.values()))
    if not scripted:
        agree_to_spend(len(runs), cap, yes)
    runner = CaseRunner(cap)
    with runner.stopping_on_signals():
        scores = list(_scores(runner, runs, scripted))
    compared = scores if scripted and not runner.stopped else []
    wrong = [line for each in compared for line in script.differences(cases[each.case], each)]
    (_print_json if as_json else _print_table)(scores, len(runs) - len(scores), scripted)
    for line in wrong:
        say(f"error: {line}", err=True)
    return EXIT_CODES["halted"] if runner.stopped else int(bool(wrong) or any(each.figures.errors for each in scores))


def agree_to_spend(runs: int, cap: float, yes: bool) -> None:
    most = f"{counted(runs, 'run')} on real models, capped at ${cap:.2f} each: at most ${runs * cap:.2f}"
    say(f"{most}, plus the requests under way when a run reaches its cap.", err=True)
    if not yes:
        click.confirm("Go ahead?", abort=True, err=True)


def _chosen(names: tuple[str, ...]) -> dict[str, Case]:
    cases = {case.name: case for case in load_cases()}
    for name in names:
        if name not in cases:
            raise click.UsageError(f"--case: unknown case {name!r}{nearest(name, list(cases))}")
    return {name: cases[name] for name in names or cases}


def _scores(runner: CaseRunner, runs: list[Run], scripted: bool) -> Iterator[Score]:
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
