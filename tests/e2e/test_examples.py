"""The scripts in examples/ that extend a run, on the scripted model."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from harness import FIX

from supervisor.testing import bash, claim, tool

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.slow
def test_the_script_with_a_hook_and_a_tool(project, model):
    project.commit({"pytest.ini": "[pytest]\npythonpath = .\n"})
    model.script("maker", [bash("curl --version"), tool("mcp__desk__ticket", id="T-1"), *FIX])
    done = project.wait(project.python(str(EXAMPLES / "hook_and_tool.py")))
    assert done.stdout.startswith("done on supervisor/resolve-ticket-t-1: 2 checks passed")
    assert "Mend the code" in [call for call in model.calls if call.role == "maker"][-1].text
    why = [json.loads(line) for line in project.cli("why", "--json").stdout.splitlines()]
    makers = [(row["tool"], row["rule"]) for row in why if row["role"] == "maker"]
    assert makers[:2] == [("Bash", "user-hook"), ("mcp__desk__ticket", "mcp-server")]


@pytest.mark.slow
def test_the_script_with_many_goals_keeps_to_one_budget(project, model):
    six_dimes = {"usage": {"input_tokens": 150_000, "output_tokens": 0}}  # on opus
    model.script("maker", [replace(claim("blocked"), message=six_dimes)])
    flags = ["--dollars", "1", "--check", "true"]
    done = project.wait(project.python(str(EXAMPLES / "many_goals.py"), *flags, "first", "second", "third"))
    assert done.returncode == 2
    assert done.stdout.splitlines()[2:] == ["not started: third", "0 of 3 done, for $1.21 of $1.00"]
