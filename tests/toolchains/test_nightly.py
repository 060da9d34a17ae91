"""The example workflows' own shell steps, run here on a scripted sweep. GitHub itself is not involved."""

import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import in_process
import pytest
from harness import FIXED, PYTEST, finding
from tools import needs

from supervisor.testing import claim, hunt

EXAMPLES = Path(__file__).parents[2] / "examples"
HOLE = "marker-unfixed-hole"


def run_step(project, workflow, name):
    """What the step prints to the job's log."""
    steps = (EXAMPLES / workflow).read_text().split("\n      - ")
    step = next(step for step in steps if step.startswith(f"name: {name}"))
    script = textwrap.dedent(step.partition("run: |\n")[2]).replace("uv run pytest -q", PYTEST)
    script = script.replace("--sandbox required", "--sandbox required --lens security-injection --tier light")
    done = subprocess.run(["bash", "-ec", script], cwd=project.root, env=project.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize(("workflow", "public"), [("nightly.yml", True), ("nightly-sharded.yml", False)])
def test_only_a_private_repository_shows_an_unfixed_bug(project, model, workflow, public):
    for program in ("jq", "openssl"):
        needs(project, program)
    project.commit({"shop.py": FIXED})
    project.program("supervisor", f'#!/bin/sh\nexec {sys.executable} {in_process.__file__} "$@"\n')
    temp = project.folder / "runner"
    temp.mkdir()
    project.env |= {"RUN": "job", "SHARD": "1/1", "PUBLIC": str(public).lower(), "MEMORY_KEY": "dummy"}
    project.env |= {"RUNNER_TEMP": str(temp), "GITHUB_OUTPUT": f"{temp}/output", "GITHUB_STEP_SUMMARY": f"{temp}/page"}
    model.script("hunter", hunt(finding() | {"title": HOLE}), hunt())
    model.script("maker", [claim("blocked")])

    steps = ("Unlock the memory", "Sweep", "Lock the memory", "Collect the report")
    log = "".join(run_step(project, workflow, name) for name in steps)
    artifact = b"".join(path.read_bytes() for path in (temp / "out").iterdir())
    shown = [HOLE in log, HOLE in (temp / "page").read_text(), HOLE.encode() in artifact]
    assert shown == [not public] * 3
    assert HOLE in (temp / "report.sarif").read_text()
    assert HOLE.encode() not in (temp / "memory.enc").read_bytes()

    shutil.rmtree(project.state)
    run_step(project, workflow, "Unlock the memory")
    assert HOLE.encode() in next(project.state.glob("repos/*/memory.db")).read_bytes()
