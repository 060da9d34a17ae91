"""`status`, `harvest`, `verify`, `export` and `delete`, on a run that has ended."""

import tarfile

import pytest
from harness import ADDS_UP, ending

from supervisor.testing import bash, claim, write


@pytest.mark.slow
def test_a_verdict_says_nothing_of_a_later_commit_on_the_branch(project, model):
    judged = project.embed(checks=["true"])["commit"]
    project.git("switch", "-q", "supervisor/job")
    later = project.commit({"later.txt": ""})
    assert project.status()["commit"] == judged and later[:12] in project.status()["warnings"][-1]
    assert all("has not judged" in project.cli(command, "job").stdout for command in ("harvest", "verify"))
    assert "7 passes, 3h" in project.cli("run", "--resume", "--dry-run", "--max-iters", "7", "--for", "3h").stdout


@pytest.mark.real_sdk
@pytest.mark.slow
def test_the_morning_commands(project, model, remote):
    key = project.env["ANTHROPIC_API_KEY"]
    model.script(
        "maker", [bash(f"echo {key}"), write("a.py", "x"), claim("blocked", f"[/b] \x1b[2J {key}\n\nSigned-off-by: x")]
    )
    assert ending(project.embed(checks=[ADDS_UP], level="L3")) == ("needs-human", "blocked") and not project.pushed()
    calls = len(model.calls)
    harvest = project.cli("harvest").stdout
    assert "[/b]" in harvest and "a.py | 1" in harvest and "\x1b" not in harvest and key not in harvest
    assert project.git("log", "-1", "--format=%(trailers)", "supervisor/job") == "Supervisor-Run: job"
    assert "none to deliver" in project.refusal("harvest", "job", "--deliver")
    assert project.cli("verify", "job").returncode == 2
    assert "no changed oracle" in project.refusal("accept", "job")
    project.cli("export", "job", "-o", bundle := str(project.folder / "job.tar.gz"))
    with tarfile.open(bundle) as archive:
        members = {member.name: archive.extractfile(member).read() for member in archive}
    assert {"job/journal.jsonl", "job/report.html"} <= set(members) and any("transcripts/" in name for name in members)
    assert not any(key.encode() in content for content in members.values())
    project.git("push", "-q", "origin", "supervisor/job")
    assert "unmerged commits" in project.refusal("delete", "job")
    assert project.cli("delete", "job", "--force").returncode == 0 and project.git("branch") == "* main"
    assert not list(project.state.rglob("journal.db")) and len(model.calls) == calls
