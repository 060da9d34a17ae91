"""The commands by which a person steers a run: `add`, `stop`, `accept`, `confirm` and `dismiss`."""

import click

from gate.rules import landed
from gate.store import dismissals
from gate.text import listed
from supervisor.cli.common import journal_of, say
from supervisor.handle import open_run


@click.command()
@click.argument("name")
@click.argument("text")
def add(name: str, text: str) -> None:
    """The run cannot end done until the task has been worked and reviewed."""
    run = open_run(".", name)
    run.add(text)
    say(f"Added to {name}.")
    if run.status().outcome != "running":
        say(f"It is not running. {_how_to_resume(name)}")


@click.command()
@click.argument("name")
def stop(name: str) -> None:
    open_run(".", name).stop()
    say(f"Stopped {name}. {_how_to_resume(name)}")


@click.command()
@click.argument("name")
@click.option("--inventory", is_flag=True, help="Also approve that some of the base's tests no longer run.")
def accept(name: str, inventory: bool) -> None:
    """The approval covers the content as it is now. Any later change needs a new one."""
    run = open_run(".", name)
    approved = run.accept(inventory)
    say(f"Accepted, on {run.status().commit[:12]}: {listed(approved, 50)}.\n{_how_to_resume(name)}")


@click.command()
@click.argument("name")
@click.argument("finding")
@click.argument("note", default="")
def confirm(name: str, finding: str, note: str) -> None:
    """A resume then fixes it, even after done, and the maker gets your note. FINDING may also be a blocked task."""
    run = open_run(".", name)
    run.confirm(finding, note)
    summary = run.status()
    say(f"Confirmed {finding.upper()}.")
    with journal_of(name) as (repo, _, journal):
        found = journal.state.findings.get(finding.upper())  # else it is a task
    if found and any(entry.is_about(found.report) for entry in dismissals.in_checkout(repo)):
        say(f"{dismissals.PATH} still lists it as dismissed. Remove that entry, or later runs will not raise it.")
    if summary.branch is None:
        say("This run only reports. The next sweep at L2 will fix it.")
    elif summary.outcome != "running":
        say(f"To have it {'fixed' if found else 'done'}, run `supervisor run {name} --resume`.")


@click.command()
@click.argument("name")
@click.argument("finding")
@click.argument("reason")
@click.option("--share", is_flag=True, help=f"Also write it to {dismissals.PATH}, for you to commit.")
def dismiss(name: str, finding: str, reason: str, share: bool) -> None:
    """Later runs in this repository will not raise it again. Given a task, it takes that off the list."""
    open_run(".", name).dismiss(finding, reason, share)
    with journal_of(name) as (_, _, journal):
        found = journal.state.findings.get(finding.upper())
    if found is None:
        say(f"Took {finding.upper()} off the list.")
        return
    say(f"Dismissed {found.id}: {found.report.title}.")
    if share:
        say(f"It is in {dismissals.PATH}. Once you commit that file, no clone will raise it again.")
    if found.landed:
        say("Its commit stays on the run's branch. Whatever `harvest` builds or delivers leaves it out.")
        if also := listed(bug.id for bug in landed.mended_by(journal.state, found) if bug is not found):
            say(f"That commit also mends {also}, which will stay unfixed there. The next sweep takes that up.")


def _how_to_resume(name: str) -> str:
    return f"Continue with `supervisor run {name} --resume`."
