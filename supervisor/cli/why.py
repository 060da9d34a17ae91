"""`why`: lists the verdicts of the guard and of the gate."""

import json
import time

import click

from gate.text import one_line
from supervisor.cli.common import journal_of, say
from supervisor.views.progress import subject
from supervisor.views.verdicts import VerdictRow, verdicts

_GATE_SUBJECTS = {
    "checks": "the checks on {}",
    "sign-off": "the verifier's sign-off on {}",
    "ledger": "the seeker's inspection of {}",
    "proof": "{} as a bug",
    "fix": "the fix for {}",
    "done": "{} as done",
}


@click.command()
@click.argument("name", required=False)
@click.option("--denied", is_flag=True, help="Only what was refused.")
@click.option("--json", "as_json", is_flag=True, help="One JSON object a line.")
def why(name: str | None, denied: bool, as_json: bool) -> None:
    with journal_of(name) as (_, _, journal):
        for verdict in verdicts(journal.events()):
            if denied and verdict["action"] != "deny":
                continue
            if as_json:
                click.echo(json.dumps(verdict))
                continue
            clock = time.strftime("%H:%M:%S", time.localtime(verdict["time"]))
            say(f"{clock} {_in_words(verdict)}")


def _in_words(verdict: VerdictRow) -> str:
    about, rule = subject(verdict["input"]), one_line(verdict["rule"], 300)
    allowed = verdict["action"] == "allow"
    if verdict["role"] != "gate":
        return f"{'allowed' if allowed else 'denied'}: the {verdict['role']}'s {verdict['tool']} {about} (rule: {rule})"
    if "finding" not in verdict["input"]:
        about = about[:7]  # a commit
    what = _GATE_SUBJECTS.get(verdict["tool"], verdict["tool"] + " of {}").format(about)
    return f"{'accepted' if allowed else 'not accepted'}: {what} ({rule})"
