"""The command line. Each command is a module, imported only when it is used."""

import contextlib
import inspect
import keyword
import os
import sys
from collections.abc import Callable
from importlib import import_module
from typing import NoReturn

import click

from gate.errors import SupervisorError

# A command's module, and its line in `--help`.
COMMANDS = {
    "run": ("run", "Start a run, or continue one."),
    "sweep": ("run", "Hunt bugs, prove each with a failing test, and fix it."),
    "check": ("check", "Rehearse set-up and the checks, with no model."),
    "review": ("run", "Judge a branch that someone else wrote, and prove each bug that it brings."),
    "new": ("new", "Propose a run from one sentence."),
    "status": ("status", "Show one run, or all."),
    "why": ("why", "List every guard and gate verdict."),
    "add": ("steer", "Add a task to a run's backlog."),
    "stop": ("steer", "Halt a live run, keeping its work."),
    "accept": ("steer", "Approve changes to the tests, and conditions that need a person."),
    "confirm": ("steer", "Say that a finding is a bug, or answer a question on it."),
    "dismiss": ("steer", "Say that a finding is not a bug."),
    "verify": ("verify", "Run the checks and reproductions again, with no model."),
    "harvest": ("harvest", "Show an ended run's work, deliver it, or pick some of its fixes."),
    "follow": ("follow", "Fix the failed checks and answer the reviews on a run's pull requests."),
    "report": ("report", "Print the morning report."),
    "export": ("export", "Write a run and its commits to one file, with secrets redacted."),
    "import": ("export", "Open a run that was exported in another clone."),
    "delete": ("delete", "Remove a run and its branch."),
    "doctor": ("doctor", "Check this machine and repository."),
    "evaluate": ("evaluate", "Score the tiers on repositories with planted bugs; needs a key."),
    "demo": ("demo", "Watch the whole loop on a scripted model; needs no key."),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, summary = COMMANDS[cmd_name]
        function = f"{cmd_name}_" if keyword.iskeyword(cmd_name) else cmd_name
        command: click.Command = getattr(import_module(f"{__name__}.{module}"), function)
        command.help = f"{summary}\n\n{inspect.getdoc(command.callback) or ''}"
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="gated-supervisor")
def cli() -> None:
    """An overnight agent loop in which only a deterministic gate can say done.

    Exit codes: 0 done, 2 needs-human, 3 halted, 1 anything else.
    """


def main() -> None:
    exit_with(lambda: cli.main(prog_name="supervisor", standalone_mode=False))


def exit_with(command: Callable[[], int | None]) -> NoReturn:
    """Runs a command and exits with its code. An expected error is printed with no traceback, and exits 1."""
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError):
            stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        sys.exit(command() or 0)
    except click.ClickException as error:  # click would exit 2, which here means needs-human
        error.show()
    except click.Abort:
        click.echo("Cancelled.", err=True)
    except (SupervisorError, OSError) as error:
        from gate.redaction import Redactor
        from gate.text import plain

        click.echo(f"error: {Redactor.of(os.environ)(plain(str(error)))}", err=True)
    sys.exit(1)
