"""A signal, a kill or a crash of the real binary loses no work and leaves no process behind."""

import json
import signal

import psutil
import pytest
from harness import ADDS_UP, DONE, FIX, ending, requests, wait_until

from supervisor.testing import bash, claim, write

DRAFT, HANG = write("draft.py", "x"), claim("continue").after(600)


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.slow
def test_a_crashed_binary_is_restarted(project, model):
    model.script("maker", [DRAFT, HANG], FIX)
    running = project.start(check=ADDS_UP)
    wait_until(lambda: len(requests(model)) == 2)
    (binary,) = (child for child in psutil.Process(running.pid).children() if child.name() == "claude")
    binary.kill()
    summary = project.summary(running)
    assert (ending(summary), summary["passes"]) == (DONE, 1) and "draft.py" in project.files()


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
@pytest.mark.slow
def test_a_signal_keeps_the_work(project, model, name):
    model.script("maker", [DRAFT, HANG])
    running = project.start(check="false")
    wait_until(lambda: len(requests(model)) == 2)
    running.send_signal(getattr(signal, name))
    assert ending(project.summary(running, timeout=20)) == ("halted", "stopped") and "draft.py" in project.files()


@pytest.mark.parametrize("sandbox", ["required", "off"])
@pytest.mark.slow
def test_nothing_outlives_a_kill(project, model, sandbox):
    model.script("maker", [DRAFT, bash("(setsid sleep 302 &); env -i sleep 302")])
    running = project.start("--sandbox", sandbox, check=ADDS_UP)

    def ours():
        cwds = ((p, p.info["cwd"] or "") for p in psutil.process_iter(["cwd", "cmdline"]))
        return [p for p, cwd in cwds if cwd.startswith(str(project.folder))]

    wait_until(lambda: sum(p.info["cmdline"] == ["sleep", "302"] for p in ours()) == 2)
    family, cost = ours() + psutil.Process(running.pid).children(recursive=True), project.status()["cost_usd"]
    assert "is live" in project.refusal("run", "job", "--resume") and "is live" in project.refusal(
        "delete", "job", "--force"
    )
    running.kill()
    wait_until(lambda: not any(map(alive, family)), 15)
    assert project.status()["outcome"] == "interrupted" and cost == pytest.approx(0.015)
    assert "never saved" in project.refusal("delete", "job") and "leftover" in project.cli("doctor").stdout
    model.script("maker", FIX)
    assert ending(project.embed(resume=True)) == DONE and "draft.py" in project.files()
    assert "draft.py" in json.dumps(model.turns("maker")[-1].body), "the same conversation goes on"
