"""The flags of `run`, which `sweep` and `new` share. `config.layer` checks their values."""

import sys
from collections.abc import Callable, Collection
from typing import Any, TypeVar

import click

from supervisor.cli.common import say
from supervisor.planning import config, trust

F = TypeVar("F", bound=Callable[..., Any])

_MANY = {"multiple": True}
_SWITCH = {"is_flag": True, "default": None}
_FLAGS: tuple[tuple[str, str | None, dict[str, Any], str], ...] = (
    ("--check", "CMD", _MANY, "A command that must pass. Repeatable."),
    ("--level", "L1|L2|L3", {}, "L1 reports, L2 commits, L3 also pushes and opens a pull request."),
    ("--tier", "light|balanced|all-out", {}, "Chooses the models, the caps and how thorough a sweep is."),
    ("--sweep", "none|until-dry|exhaustive", {}, "Also hunt bugs: until no new one turns up, or through every lens."),
    ("--lens", "NAME", _MANY, "Hunt only this kind of bug. Repeatable."),
    ("--scope", "GLOB", _MANY, "Sweep these files only: a path or a glob. Repeatable."),
    ("--shard", "I/N", {}, "Hunt in part I of N only, so that N machines can share a sweep."),
    ("--min-severity", "LEVEL", {}, "Fix only bugs of this severity or worse: LOW, MEDIUM, HIGH or CRITICAL."),
    ("--spec", "FILE", {}, "What the work must meet; every agent reads it."),
    ("--dir", "PATH", {}, "A sub-package: checks and setup run there, and a sweep keeps to it."),
    ("--setup", "CMD", {}, "Builds dependencies in each checkout."),
    ("--carry", "PATH", _MANY, "An ignored file or folder that the checks need. Repeatable."),
    ("--lend", "PATH", _MANY, "A path or socket outside the repository that the checks need. Repeatable."),
    ("--env-file", "FILE", {}, "NAME=value lines that commands get as variables."),
    ("--pass-env", "NAME", _MANY, "A variable that commands may see, even a secret one. Repeatable."),
    ("--known-failures", None, _SWITCH, "Excuse the tests that already fail on the base."),
    ("--base", "REF", {}, "Start from here instead of HEAD."),
    ("--budget --for", "DURATION", {}, "The time limit, such as 45m or 8h."),
    ("--max-iters", "N", {}, "The cap on the maker's attempts. One whose fix lands is not counted."),
    ("--max-budget-usd", "X|none", {}, "The cost cap over all agents. By tier: $20, $50 or $200."),
    ("--max-turns", "N", {}, "The cap on requests in one agent's turn."),
    ("--model", "NAME", {}, "The maker's model."),
    ("--jobs", "N", {}, "How many hunters, makers and verifiers each work at a time."),
    ("--strict", None, _SWITCH, "Allow agents only listed shell commands, and no network."),
    ("--sandbox", "auto|required|off", {}, "What to do where no sandbox starts."),
    ("--container", None, _SWITCH, "Run commands in a docker or podman container."),
    ("--image", "NAME", {}, "The container's image."),
    ("--reach", "HOST", _MANY, "A host, or a local port as localhost:5432, that commands may use. Repeatable."),
    ("--network", "none|host|NAME", {}, "No network, the machine's whole network, or a container network."),
    ("--claude", "PATH", {}, "A Claude Code binary other than the SDK's own."),
    ("--may-edit", "GLOB", _MANY, "Tests that may be edited, but not removed or skipped. Repeatable."),
    ("--fresh", None, _SWITCH, "Ignore what earlier sweeps learned."),
    ("--pr-base", "BRANCH", {}, "The pull request's base."),
    ("--deliver-partial", None, _SWITCH, "L3: if the run halts, push its last good commit as a draft."),
    ("--signoff", None, _SWITCH, "Add your Signed-off-by trailer to each commit."),
    ("--git-hooks", None, _SWITCH, "Each commit must pass the repository's pre-commit and commit-msg hooks."),
)


def settings_flags(command: F, leave_out: Collection[str] = ()) -> F:
    """Adds the settings' flags to a command, and `--trust-config`, which the command gets as `consent`."""
    command = trust_flag(command)
    for names, metavar, kind, text in reversed(_FLAGS):
        if names not in leave_out:
            command = click.option(*names.split(), metavar=metavar, help=text, **kind)(command)
    return command


def trust_flag(command: F) -> F:
    return click.option(
        "--trust-config",
        "consent",
        is_flag=True,
        callback=lambda _context, _option, is_given: trust.granted if is_given else _ask_on_a_terminal,
        help="Trust the present values of the repository's committed config, and remember that.",
    )(command)


def _ask_on_a_terminal(request: str) -> bool:
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    say(request, err=True)
    return click.confirm("Trust these values?", default=False, err=True)


def given(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that the user really gave, as a checked layer of settings."""
    return config.layer({name: value for name, value in flags.items() if value not in (None, ())}, "flags")
