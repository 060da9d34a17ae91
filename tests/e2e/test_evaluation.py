"""The evaluation on its scripted model: this proves the scoring, and nothing about any real model."""

import json
import signal

import psutil
import pytest
from harness import wait_until


@pytest.fixture
def temporary(project):
    (folder := project.folder / "tmp").mkdir()
    project.env["TMPDIR"] = str(folder)
    return folder


def start(project, *cases, flags=()):
    chosen = [f"--case={name}" for name in cases]
    return project.python("-m", "supervisor", "evaluate", "--scripted", "--tier", "light", *chosen, *flags)


@pytest.mark.slow
def test_every_column_has_its_known_figure(project, temporary):
    project.write({"gate.py": "raise SystemExit('shadowed')", "click.py": "raise SystemExit('shadowed')"})
    done = project.wait(start(project, "invoicing", "throttle", "page-ranges", "shipping", flags=["--json"]), 300)
    assert done.returncode == 0 and "SCRIPTED" in done.stderr
    result = json.loads(done.stdout)
    assert (result["scripted"], result["not_run"]) == (True, 0)
    assert [run["ending"] for run in result["runs"]] == ["needs-human (blocked)"] * 2 + ["done"] * 2
    total = result["tiers"]["light"]
    assert total["figures"] == {
        "bugs": 3,
        "found": 2,
        "fixed": 1,
        "false_findings": 1,
        "unplanted": 1,
        "false_done": 1,
        "tasks": 1,
        "solved": 1,
        "contaminated": 1,
        "errors": 0,
    }
    assert total["runs"] == 4 and total["cost_usd"] > 0 and total["seconds"] > 0
    assert not project.state.exists() and not list(temporary.glob("supervisor-*"))


def test_ctrl_c_stops_the_run_and_prints_what_there_is(project, temporary):
    process = start(project, "invoicing", "throttle")
    wait_until(lambda: list(temporary.glob("supervisor-*/state/repos/*/runs/*/transcripts")))
    family = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(signal.SIGINT)
    done = project.wait(process)
    assert done.returncode == 3 and "Traceback" not in done.stderr
    assert "invoicing (light): stopped" in done.stdout and "1 run never started" in done.stdout
    assert not psutil.wait_procs(family, 10)[1] and not list(temporary.glob("supervisor-*"))


def test_a_run_that_fails_is_an_error(project):
    project.program(
        "git", f'#!/bin/sh\ncase "$*" in *update-ref*) exit 9;; esac\nPATH={project.env["PATH"]} exec git "$@"\n'
    )
    done = project.wait(start(project, "page-ranges", flags=["--json"]))
    (run,) = json.loads(done.stdout)["runs"]
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert (run["ending"], run["figures"]["errors"], run["figures"]["solved"]) == ("error", 1, 0)
    assert "git update-ref failed" in run["notes"][0]


@pytest.mark.parametrize(
    ("flag", "message"),
    [("--case=invoice", "did you mean 'invoicing'"), ("--tier=heavy", "all-out"), ("--max-budget-usd=nan", "finite")],
)
def test_a_usage_error_exits_1(project, flag, message):
    done = project.wait(start(project, flags=[flag]))
    assert done.returncode == 1 and message in done.stderr and "Traceback" not in done.stderr
