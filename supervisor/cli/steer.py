"""A person's word on a run: `add`, `stop`, `accept` and `dismiss`."""

import time

import click

from gate.errors import SupervisorError
from gate.events import Accepted, Dismissed, StopRequested, TaskAdded
from gate.rules import evidence
from gate.store.home import Store
from gate.store.memory import Memory, Remembered
from gate.text import listed
from supervisor.cli.common import journal_of, require_person, say

_STOP_WAIT = 60


@click.command()
@click.argument("name")
@click.argument("text")
def add(name: str, text: str) -> None:
    """The run cannot end done until the task has been worked and reviewed."""
    require_person()
    if not text.strip():
        raise SupervisorError("The task is empty. Say what should be done.")
    with journal_of(name) as (_, folder, journal):
        if not journal.state.plan.has_maker:
            raise SupervisorError(f"{name} is an L1 run, which has no maker. Start an L2 run for this task.")
        journal.append(TaskAdded(text=text))
        live = folder.is_live() and journal.state.ending is None
        say(f"Added to {name}." + ("" if live else f" It is not running: `supervisor run {name} --resume`."))


@click.command()
@click.argument("name")
def stop(name: str) -> None:
    require_person()
    with journal_of(name) as (_, folder, journal):
        if not folder.is_live():
            raise SupervisorError(f"The run {name} is not live. See `supervisor status {name}`.")
        deadline = time.monotonic() + _STOP_WAIT
        while folder.is_live():
            journal.catch_up()
            if not journal.state.streaks.stop:  # again, if the run was only just starting
                journal.append(StopRequested())
            if time.monotonic() > deadline:
                raise SupervisorError(
                    f"{name} was asked to stop, and is still live after {_STOP_WAIT} s. Is it suspended?"
                )
            time.sleep(0.1)
    say(f"Stopped {name}. Continue with `supervisor run {name} --resume`.")


@click.command()
@click.argument("name")
@click.option("--inventory", is_flag=True, help="Also where the tests fall short of the base's.")
def accept(name: str, inventory: bool) -> None:
    """The approval covers the content as it is now. Any later change needs a new one."""
    require_person()
    with journal_of(name) as (_, folder, journal), folder.lock():
        journal.catch_up()
        state = journal.state
        approved = [f"the condition {check.id}" for check in state.plan.checks if check.human_required]
        if (checked := state.checked.get(state.head)) and (objection := evidence.oracle_objection(state, checked)):
            approved.append(f"that {objection}")
        short = evidence.shortfall(state)
        if inventory and not short:
            raise SupervisorError(f"{name} is not held up by its test inventory alone. See `supervisor status {name}`.")
        approved += [f"that {str(problem).removesuffix('.')}" for problem in short if inventory]
        if not approved:
            hint = " To approve its test inventory, add --inventory." * bool(short)
            raise SupervisorError(f"{name} has no changed oracle file or human-required condition to accept.{hint}")
        journal.append(Accepted(commit=state.head, inventory=inventory))
    say(f"Accepted, on {state.head[:12]}: {listed(approved, 50)}.\nContinue with `supervisor run {name} --resume`.")


@click.command()
@click.argument("name")
@click.argument("finding")
@click.argument("reason")
def dismiss(name: str, finding: str, reason: str) -> None:
    """Later runs in this repository will not raise it again."""
    require_person()
    with journal_of(name) as (repo, _, journal):
        known = {each.id: each for each in journal.state.listed_findings}
        if (found := known.get(finding.upper())) is None:
            raise SupervisorError(f"{name} has no finding {finding}. It has: {listed(known, 50) or 'none'}.")
        blob = repo.blob_id(found.seen_on, found.claim.file)
        entry = Remembered(claim=found.claim, verdict="dismissed", why=journal.redact(reason), blob=blob)
        Memory(Store(repo).memory).note_finding(entry)
        journal.append(Dismissed(finding=found.id, reason=reason))
    kept = " Its commit stays on the branch; `harvest --only` can leave it out." if found.landed else ""
    say(f"Dismissed {found.id}: {found.claim.title}.{kept}")
