"""A run's start: bad input, what is loaded, and the first checks and reviews."""

import shutil

import pytest
from harness import BROKEN, DONE, ending

from supervisor import SupervisorError
from supervisor.testing import say, verdict


def test_a_reviewer_that_gives_no_verdict_is_no_pass_and_a_resume_asks_again(project, model):
    model.script("verifier", [say("verdict: pass")])
    assert ending(project.embed(checks=["true"], seekers={"on": False})) == ("needs-human", "review-failed")
    model.script("verifier", [verdict()])
    assert ending(project.embed(resume=True)) == DONE and not model.turns("seeker")


def test_a_flaky_check_must_pass_three_times_and_repeat_is_honoured(project, model):
    events, first_result = [], iter([False])

    def flaky(_):
        return next(first_result, True)

    assert ending(project.embed(events.append, checks=[flaky, {"cmd": "exit 4", "expect": 4, "repeat": 2}])) == DONE
    assert [[r.runs for r in event.results] for event in events if event.kind == "checked"] == [[1, 2], [3, 2]]


def test_the_repositorys_modules_replace_none_of_ours(project, model):
    project.commit(dict.fromkeys(["gate.py", "agents/__init__.py", "click.py", "sub/gate.py"], "raise SystemExit(9)"))
    assert project.cli("status").stdout == "This repository has no runs.\n"
    project.write({"sub/script.py": "from supervisor import Supervisor\nSupervisor(goal='x')"})
    assert project.wait(project.python("sub/script.py")).returncode == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"checks": []}, "There is no check"),
        ({"checks": ["no-such-program"]}, "(?s)no-such-program.*--setup"),
        ({"checks": ["/usr/bin/python3 -S -m pytest"]}, "(?s)No module named pytest.*--setup"),
        ({"base": "nowhere"}, "'nowhere' is not a commit"),
        ({"name": "../up"}, "cannot name a run"),
        ({"name": "taken"}, "supervisor/taken already exists"),
        ({"spec": "missing.md"}, "there is no file missing.md"),
        ({"setup": "echo no luck; false"}, "(?s)setup .* exited 1.*no luck"),
        ({"carry": ["../outside"]}, "inside the repository"),
        ({"env_file": "missing.env"}, "env_file: cannot read"),
        ({"claude": "false"}, "false does not start"),
        ({"claude": "/no/claude"}, "/no/claude is not a program"),
        ({"container": True}, "needs --image"),
        ({"lens": "boundry", "sweep": "until-dry"}, "did you mean 'boundary'"),
        ({"scope": "nothing/", "level": "L1"}, "matches --scope nothing/"),
        ({"resume": True}, "has no run named job"),
        ({"teir": "light"}, "did you mean 'tier'"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing_behind(project, model, options, message):
    project.git("branch", "supervisor/taken")
    refs = project.git("for-each-ref")
    with pytest.raises(SupervisorError, match=message):
        project.embed(**options)
    assert not model.calls and project.git("for-each-ref") == refs and not list(project.state.rglob("*"))
    assert (project.root / "shop.py").read_text() == BROKEN


def test_usage_errors_exit_1(project):
    assert "--no-such-flag" in project.refusal("run", "--no-such-flag")
    shutil.rmtree(project.root / ".git")
    assert "git init" in project.refusal("run", "--goal", "x", "--check", "true")
    project.git("init", "-q")
    assert "no commits" in project.refusal("run", "--goal", "x", "--check", "true")


def test_an_agent_cannot_steer_a_run(project):
    project.embed(checks=[{"human_required": True}])
    project.env["SUPERVISOR_AGENT"] = "inside-a-run"
    for command in (["run", "--resume"], ["accept", "job"], ["stop", "job"], ["add", "job", "x"], ["delete", "job"]):
        assert "An agent cannot" in project.refusal(*command)


@pytest.mark.parametrize("command", ["--help", "status"])
def test_looking_loads_no_sdk(project, command):
    done = project.wait(project.python("-X", "importtime", "-m", "supervisor", command))
    assert done.returncode == 0 and "click" in done.stderr and "claude_agent_sdk" not in done.stderr
