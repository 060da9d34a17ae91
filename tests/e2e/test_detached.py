"""`--detach` and `status --follow`, and the Claude Code plugin that is built on them."""

import json
import re
import subprocess
import threading
from pathlib import Path

import pytest
from harness import FIX, PYTEST, once

from agents.binary import find_binary

PLUGIN = Path(__file__).parents[2] / "examples/claude-code-plugin"
FOR_CLAUDE_TOO = {"status", "why", "doctor"}


@pytest.fixture(autouse=True)
def nothing_stays_behind(project):
    yield
    if list(project.state.glob("repos/*/runs/job/lock")):
        project.cli("stop", "job")


def claude(project, *arguments):
    command = [find_binary(None), *arguments]
    done = subprocess.run(
        command, cwd=project.root, env=project.env, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.slow
def test_a_run_started_from_the_installed_plugin_outlives_the_session_and_can_be_followed(project, model):
    go_on = threading.Event()
    model.script("maker", once(go_on.wait, FIX))
    claude(project, "plugin", "validate", "--strict", PLUGIN)
    claude(project, "plugin", "marketplace", "add", PLUGIN)
    claude(project, "plugin", "install", "supervisor@supervisor")

    claude(project, "-p", f"/supervisor:start job --goal 'add up' --check \"{PYTEST}\"")
    assert "job goes on in the background" in model.turns("")[0].text
    assert project.status()["outcome"] == "running"

    task = 'say "$(touch stray)" and `touch stray`; it\'s --text'
    claude(project, "-p", f"/supervisor:add job {task}")
    following = project.python("-m", "supervisor", "status", "job", "--follow", "--json")
    go_on.set()
    assert json.loads(project.wait(following).stdout)["outcome"] == "done"
    assert task in model.turns("maker")[-1].text
    assert not (project.root / "stray").exists()
    assert "job: done" in (project.run_folder() / "output.log").read_text()


def test_a_detached_run_that_preflight_refuses_fails_in_the_foreground(project):
    refusal = project.refusal("run", "job", "--goal", "add up", "--check", "no-such-program", "--detach")
    assert "no-such-program" in refusal


@pytest.mark.parametrize("command", sorted(PLUGIN.glob("commands/*.md")), ids=lambda path: path.stem)
def test_only_a_person_can_invoke_a_command_that_changes_a_run(command):
    only_a_person = re.search("^disable-model-invocation: true$", command.read_text(), re.MULTILINE)
    assert bool(only_a_person) == (command.stem not in FOR_CLAUDE_TOO)
