"""The example workflows' own shell steps, run here on a scripted sweep. GitHub itself is not involved."""

import json
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import in_process
import pytest
import yaml
from harness import DONE, FIXED, ending, statuses
from tools import needs

from gate.store import exports
from supervisor.testing import bash, claim, hunt, reply

EXAMPLES = Path(__file__).parents[2] / "examples"
HOLE = "marker-unfixed-hole"
LENSES = ("boundary", "security-injection")


def bug(path, title=HOLE):
    repro = {"path": "tests/hole.sh", "content": f"! grep HOLE {path}\n", "command": "sh tests/hole.sh"}
    return {"title": title, "location": f"{path}:1", "severity": "HIGH", "why": "", "repro": repro}


class Runner:
    """One job's machine: a shallow clone of the project, a state folder and a temporary folder."""

    def __init__(self, project, workflow, job, name="runner", public=True, **env):
        self.temp, self.clone, self.log = project.folder / name, project.folder / f"{name}-clone", ""
        self.steps = yaml.safe_load((EXAMPLES / workflow).read_text())["jobs"][job]["steps"]
        self.temp.mkdir()
        project.git("clone", "-q", "--depth", "1", project.root.as_uri(), str(self.clone))
        self.env = project.env | env | {"RUN": "job", "PUBLIC": str(public).lower(), "PASSPHRASE": "dummy-passphrase"}
        self.env |= {"RUNNER_TEMP": str(self.temp), "SUPERVISOR_HOME": f"{self.temp}/state"}
        self.env |= {"GITHUB_OUTPUT": f"{self.temp}/output", "GITHUB_STEP_SUMMARY": f"{self.temp}/page"}

    def run(self, *names):
        for name in names:
            script = next(step["run"] for step in self.steps if step.get("name", "").startswith(name))
            script = script.replace("uv run pytest -q", "true")
            script = script.replace("--sandbox required", f"--sandbox required --lens {','.join(LENSES)} --tier light")
            done = subprocess.run(["bash", "-ec", script], cwd=self.clone, env=self.env, capture_output=True)
            self.log += (done.stdout + done.stderr).decode()
            assert done.returncode == 0, self.log
        return self

    @property
    def summary(self):
        return json.loads((self.temp / "summary.json").read_text())


@pytest.fixture(autouse=True)
def installed(project):
    for program in ("jq", "openssl"):
        needs(project, program)
    project.program("supervisor", f'#!/bin/sh\nexec {sys.executable} {in_process.__file__} "$@"\n')


@pytest.mark.parametrize("public", [True, False])
def test_only_a_private_repository_shows_an_unfixed_bug(project, model, public):
    project.commit({"shop.py": "# HOLE\n" + FIXED})
    model.script("hunter", hunt(bug("shop.py")), hunt())
    model.script("maker", [claim("blocked")])
    runner = Runner(project, "nightly.yml", "sweep", public=public)
    runner.run("Unlock the memory", "Sweep", "Lock the memory", "Open a pull request", "Collect the report")

    artifact = {path.name: path.read_bytes() for path in (runner.temp / "out").iterdir()}
    shown = [HOLE in runner.log, HOLE in (runner.temp / "page").read_text(), "run.tar.gz" in artifact]
    assert shown == [not public] * 3 and HOLE in (runner.temp / "report.sarif").read_text()
    assert not public or (list(artifact) == ["run.tar.gz.enc"] and artifact["run.tar.gz.enc"].startswith(b"Salted__"))
    assert HOLE.encode() not in (runner.temp / "memory.enc").read_bytes()

    shutil.rmtree(runner.temp / "state")
    runner.run("Unlock the memory")
    assert HOLE.encode() in next(runner.temp.glob("state/repos/*/memory.db")).read_bytes()


def test_three_shards_sweep_each_cell_once_and_one_job_fixes_what_they_found(project, model):
    lines = "".join(f"value_{number} = {number}\n" for number in range(1600))
    project.commit({"shop.py": None} | {f"{name}/code.py": f"# {name}\n{lines}" for name in "abcd"})
    project.commit({"a/code.py": f"# HOLE\n{lines}"})
    model.script("maker", [bash("sed -i s/HOLE/mended/ a/code.py"), claim()])
    fixer, cells = Runner(project, "nightly-sharded.yml", "fix", "fixer"), Counter()
    (fixer.temp / "shards").mkdir()

    for number in "123":
        model.script("hunter", hunt(bug("a/code.py") | {"severity": "LOW"}), hunt())  # every shard trips over it
        shard = Runner(project, "nightly-sharded.yml", "hunt", f"shard-{number}", SHARD=f"{number}/3", NUMBER=number)
        shard.run("Unlock the memory", "Hunt", "Export the shard")
        assert HOLE not in shard.log and statuses(shard.summary) == ["confirmed"] and shard.summary["branch"] is None
        [artifact] = shard.temp.glob("shard-*.tar.gz.enc")
        assert artifact.read_bytes().startswith(b"Salted__")
        shutil.copy(artifact, fixer.temp / "shards")
        with exports.read(shard.temp / f"shard-{number}.tar.gz") as export:
            swept = [event.cell for event in export.later if event.kind == "cell-swept"]
            cells.update((number, cell.area, cell.lens, cell.round) for cell in swept)
            areas = list(export.state.coverage.tallies)
    wanted = [(area, lens, round_) for area in areas for lens in LENSES for round_ in (1, 2)]
    assert sorted(cell[1:] for cell in cells.elements()) == sorted(wanted)
    assert len({cell[:2] for cell in cells}) == len(areas), "an area is read by one shard only"

    del model.calls[:]
    model.script("hunter", [reply(findings=[])])
    fixer.run("Unlock the memory", "Unlock the shards", "Fix", "Lock the memory", "Open a pull", "Collect the report")
    assert ending(fixer.summary) == DONE and statuses(fixer.summary) == ["fixed"] and HOLE not in fixer.log
    assert {call.job for call in model.calls if call.role == "hunter"} == {"change"}, "only what the fix changed"
    assert not model.turns("verifier", "finding")
    assert project.git("branch", "--format=%(refname:short)").split() == ["main", "supervisor/job"]
    assert len(json.loads((fixer.temp / "report.sarif").read_text())["runs"][0]["results"]) == 1
