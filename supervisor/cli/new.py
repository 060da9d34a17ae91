"""`new`, and the same proposal for a `sweep` that has no check."""

import dataclasses
from pathlib import Path
from typing import Any

import anyio
import click

from agents.intake import Proposal
from agents.login import login_for
from gate.errors import SupervisorError
from gate.files import private_file
from gate.git.repo import Repo
from gate.guard import Guard
from gate.store.home import user_config
from gate.text import one_line
from supervisor.cli.common import here, require_person, say
from supervisor.cli.flags import given, settings_flags
from supervisor.planning import config
from supervisor.planning.launch import Order, hold_run, require_free, unused_name
from supervisor.planning.trust import Consent
from supervisor.standalone import proposal

_NO_CHECK_YET = {"checks": [{"id": "proposal", "human_required": True}]}


@click.command()
@click.argument("goal")
@click.option("--yes", is_flag=True, help="Take the proposal without asking.")
@click.option("--name", help="The run's name, in place of the proposed one.")
@settings_flags
def new(goal: str, yes: bool, name: str | None, consent: Consent, **flags: Any) -> None:
    """Reads the repository, proposes checks and criteria, and saves the run. `supervisor run` then starts it."""
    require_person()
    repo, order = here(), Order(Path.cwd(), name, given(flags | {"goal": goal}), consent=consent)
    require_free(repo, _provisional(order).plan(repo).name)  # bad input is refused before any question
    stated = order.stored(repo) | order.given
    if not yes and "tier" not in stated:
        _ask_for_tier()
    proposed, spent = _propose(order, repo)
    options = _under_the_users_word(proposed, order, repo)
    name = name or unused_name(repo, proposed.name)
    if not yes:
        name = _ask_for_name(repo, name)
        options = _go_through(options, proposed.questions[:3])
    options = proposal.settled(options, stated)
    _confirm_commands(options, repo, yes)
    stored = {key: value for key, value in config.layer(options, "the proposal").items() if key != "notify"}
    with hold_run(Order(order.cwd, name, stored, spent=spent), stored) as opened:
        plan = opened.journal.state.plan
    lines = [f"Saved {name}: {plan.level}, tier {plan.tier}, depth {proposal.depth_of(plan.sweep)}"]
    lines += [f"  Criterion: {criterion}" for criterion in plan.criteria]
    if plan.sweeps:
        lines.append(f"  Lenses: {', '.join(plan.lenses)}")
    say("\n".join([*lines, f"Start it with `supervisor run {name}`."]))


def with_proposed_checks(order: Order, repo: Repo, yes: bool) -> Order:
    """The order with the checks and the set-up that the intake agent proposes, once the user has agreed to them."""
    require_free(repo, _provisional(order).plan(repo).name)
    say("There is no check, so the intake agent will read the repository and propose some.", err=True)
    proposed, spent = _propose(order, repo)
    options = _under_the_users_word(proposed, order, repo)
    options = {key: value for key, value in options.items() if key in ("checks", "setup")}
    _confirm_commands(options, repo, yes)
    return dataclasses.replace(order, given=order.given | config.layer(options, "the proposal"), spent=spent)


def _propose(order: Order, repo: Repo) -> tuple[Proposal, float]:
    plan = _provisional(order).plan(repo)
    say(f"Requests go to {login_for(plan, 'intake').describe()}.", err=True)
    return anyio.run(proposal.propose, plan, repo)


def _provisional(order: Order) -> Order:
    """The order with a stand-in check, so that a plan can be made before any check is known."""
    return dataclasses.replace(order, given=_NO_CHECK_YET | order.given)


def _under_the_users_word(proposed: Proposal, order: Order, repo: Repo) -> dict[str, Any]:
    """The proposed settings, overruled by any flag or config file. A proposed L3 is dropped, since that pushes."""
    stated = order.stored(repo)
    options = {key: value for key, value in proposal.as_options(proposed).items() if key not in stated}
    if options.get("level") == "L3":
        say("The intake agent suggests L3, which pushes. Ask for it yourself, here or with --level L3.", err=True)
        del options["level"]
    kept = {key: stated[key] for key in ("checks", "setup", "level", "sweep") if key in stated}
    return config.merge(options | kept, order.given)


def _ask_for_tier() -> None:
    tier = _ask("Tier, which is remembered", "balanced", config.TIERS)
    path = private_file(user_config())
    path.write_text(f'tier = "{tier}"\n{config.read_text(path)}', encoding="utf-8")  # first: above any table


def _ask_for_name(repo: Repo, proposed: str) -> str:
    """Asks for the run's name until it is a free one. An error would waste the proposal, which has been paid for."""
    while True:
        name = _ask("Name", proposed)
        try:
            require_free(repo, name)
        except SupervisorError as error:
            say(str(error), err=True)
        else:
            return name


def _go_through(options: dict[str, Any], questions: list[str]) -> dict[str, Any]:
    """Asks the intake agent's questions, and lets the person change the criteria, the level and the depth."""
    options = dict(options)
    for question in map(one_line, questions):
        if answer := _ask(question, ""):
            options["goal"] += f"\n{question} {answer}"
    if criteria := options.get("criteria"):
        say("\n".join(["Acceptance criteria:", *(f"  {criterion}" for criterion in criteria)]), err=True)
        options["criteria"] = criteria if click.confirm("Keep them?", default=True, err=True) else []
    options["level"] = _ask("Level", options.get("level", "L2"), ("L1", "L2", "L3"))
    depth = _ask("Depth", proposal.depth_of(options.get("sweep", "none")), ("quick", "thorough", "overnight"))
    return options | {"sweep": proposal.sweep_for(depth)}


def _confirm_commands(options: dict[str, Any], repo: Repo, yes: bool) -> None:
    """Shows every command before any is run, and lets the person replace them."""
    checks = [check if isinstance(check, str) else check.get("cmd") for check in options.get("checks", [])]
    commands = [("Check", check) for check in checks if check]
    if "setup" in options:
        commands.append(("Setup", options["setup"]))
    say(
        "\n".join(["These commands will run, in the sandbox:", *(f"  {kind}: {cmd}" for kind, cmd in commands)]),
        err=True,
    )
    refused = [cmd for _, cmd in commands if not Guard(repo.root).judge("Bash", {"command": cmd}).allowed]
    if yes and (refused or not checks):
        why = f"The guard refuses the proposed `{refused[0]}`" if refused else "No check could be proposed"
        raise SupervisorError(f"{why}. Give the commands yourself, with --check and --setup.")
    if yes or (checks and _agrees(default=not refused)):
        return
    options["checks"] = [_ask("Check", None), *iter(lambda: _ask("Another check, or Enter", ""), "")]
    options["setup"] = _ask("Setup command, or Enter for none", "") or None


def _agrees(default: bool) -> bool:
    try:
        return click.confirm("Use them?", default=default, err=True)
    except click.Abort:
        raise SupervisorError("Nothing was saved or run. To take the proposed checks unasked, add --yes.") from None


def _ask(question: str, default: str | None, choices: tuple[str, ...] = ()) -> str:
    kind = click.Choice(choices, case_sensitive=False) if choices else None
    try:
        return str(click.prompt(question, default=default, type=kind, show_default=bool(default), err=True)).strip()
    except click.Abort:
        raise SupervisorError("Nothing was saved or run. To take the proposal unasked, add --yes.") from None
