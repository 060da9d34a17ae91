"""`verify`."""

import anyio
import click

from supervisor.cli.common import journal_of, say
from supervisor.standalone.recheck import recheck
from supervisor.views.summary import moved_since


@click.command()
@click.argument("name")
def verify(name: str) -> int:
    """Exits 0 if the run's commit is green, and 2 if not."""
    with journal_of(name) as (repo, _, journal):
        state = journal.state
    findings = [finding for finding in state.findings.values() if finding.real and not finding.linked]
    green, lines = anyio.run(recheck, state, repo, state.head, findings)
    lines += [f"warning: {moved}"] if (moved := moved_since(repo, state)) else []
    say("\n".join([*lines, f"{name} is {'green' if green else 'not green'} on {state.head[:12]}."]))
    return 0 if green else 2
