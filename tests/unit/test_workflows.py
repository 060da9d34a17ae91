"""The example workflows: valid, and in step with the command line."""

import re
import shlex
import shutil
import subprocess
from itertools import pairwise
from pathlib import Path

import click
import pytest

from supervisor.cli import cli

ROOT = Path(__file__).parents[2]
EXAMPLES = sorted(ROOT.glob("examples/*.yml"))
WORKFLOWS = [*EXAMPLES, *sorted(ROOT.glob(".github/workflows/*.yml"))]


def calls(path):
    """The words after `supervisor` in each shell line that runs it."""
    text = path.read_text().replace("\\\n", " ")
    lines = re.findall(r"(?m)(?:^ *|run: |uv run |-m )supervisor ([a-z][^\n|&>;]*)", text)
    return [shlex.split(line, comments=True) for line in lines]


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
def test_actionlint():
    done = subprocess.run(["actionlint", *WORKFLOWS], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("path", WORKFLOWS, ids=lambda path: path.name)
def test_every_command_and_flag_exists(path):
    for name, *words in calls(path):
        command = cli.get_command(click.Context(cli), name)
        assert command, name
        known = {flag for parameter in command.params for flag in parameter.opts} | {"--help"}
        assert {word.partition("=")[0] for word in words if word.startswith("-")} <= known


@pytest.mark.parametrize("name", ["nightly.yml", "nightly-sharded.yml"])
def test_a_night_is_capped_sandboxed_and_holds_no_github_token(name):
    path = ROOT / "examples" / name
    text = path.read_text()
    assert {call[0] for call in calls(path)} == {"sweep", "report", "harvest", "export"}
    for value in (dict(pairwise(call)) for call in calls(path) if call[0] == "sweep"):
        assert value["--sandbox"] == "required" and float(value["--max-budget-usd"]) > 0
        minutes = int(value["--for"].removesuffix("h")) * 60
        assert all(minutes + 30 <= int(limit) <= 360 for limit in re.findall(r"timeout-minutes: (\d+)", text))
    steps = "".join(step for step in text.split("\n      - ") if "supervisor sweep" in step)
    assert "persist-credentials: false" in text and "github.token" not in steps + text.partition("steps:")[0]


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_nobody_is_asked_whether_to_trust_the_config(path):
    assert all("--trust-config" in call for call in calls(path) if call[0] in ("sweep", "review", "follow"))


def test_a_forks_code_runs_only_in_the_sandbox_of_a_job_that_cannot_write():
    path = ROOT / "examples/review.yml"
    reviewing, _, publishing = path.read_text().partition("\n  publish:")
    flags = dict(pairwise(next(call for call in calls(path) if call[0] == "review")))
    assert (flags["--sandbox"], flags["--network"]) == ("required", "none")
    assert re.findall(r"(?m)^ +ref: (.*)", reviewing) == ["${{ github.event.pull_request.base.ref }}"]
    assert ": write" not in reviewing
    assert "secrets." not in publishing
