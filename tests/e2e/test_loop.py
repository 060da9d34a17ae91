"""The supervised loop, through the real SDK and binary."""

import asyncio
import json
import os
import shutil
import signal
import threading
from unittest import mock

import pytest
from harness import BROKEN, DONE, FIX, FIXED, PYTEST, ending, once, wait_until

from supervisor import Supervisor, SupervisorError
from supervisor.testing import bash, claim, ledger, read, say, verdict, write

ROW = "HIGH | rounds the total | shop.py:2"


def test_a_false_claim_a_rejection_and_a_hold_end_done(project, model):
    project.commit({"AGENTS.md": "Prices are in cents.", "SPEC.md": "It SHALL add.", "till.py": "shop.total([])\n"})
    project.write({"draft.txt": "unsaved"})
    before = project.git("status", "--porcelain", "--branch"), project.git("rev-parse", "main")
    model.script("analyzer", [say("no structured reply")])
    model.script(
        "maker",
        [write("shop.py", FIXED.replace("sum(prices)\n", "4242\n", 1)), claim(summary="my-private-reasoning")],
        FIX,
        [write("shop.py", FIXED + "# empty\n"), claim()],
        [write("shop.py", FIXED + "# exact\n"), claim()],
    )
    together = threading.Barrier(2)
    model.script("verifier", once(together.wait, [verdict("reject", "think of empty baskets").after(1)]), [verdict()])
    model.script(
        "seeker",
        once(together.wait, [ledger()]),
        [ledger(f"{ROW} | open |")],
        [ledger()],
        [ledger(f"{ROW} | resolved | ok")],
    )
    summary = project.run("--spec", "SPEC.md", "--max-iters", "3")

    assert (ending(summary), summary["passes"]) == (DONE, 4)
    assert summary["commit"] == summary["green_commit"] == project.git("rev-parse", "supervisor/job")
    assert (project.git("status", "--porcelain", "--branch"), project.git("rev-parse", "main")) == before
    assert project.git("for-each-ref", "--format=%(refname:short)").split() == ["main", "supervisor/job"]
    assert [bool(each["incomplete"]) for each in summary["inspections"]] == [False, False, True, False]
    assert summary["cost_usd"] == pytest.approx(sum(0.003 if c.role == "analyzer" else 0.006 for c in model.calls))
    assert len(summary["warnings"]) == 2 and not (project.run_folder() / "work").exists()

    makers, verifiers, seekers = (model.turns(role) for role in ("maker", "verifier", "seeker"))
    assert "Prices are in cents." in makers[0].text and "assert 2 == 3" in makers[0].text
    assert "assert 4242 == 3" in makers[1].text and len(makers[1].body["messages"]) > len(makers[0].body["messages"])
    assert "empty baskets" in makers[2].text and "4242" not in makers[2].text and "rounds the total" in makers[3].text
    assert "empty baskets" in verifiers[1].text and "my-private-reasoning" not in verifiers[0].text
    assert all(part in seekers[0].text for part in ("It SHALL add.", "till.py:1", "+    return sum", "my-private"))
    assert "were left out" in seekers[3].text
    assert not together.broken, "the verifier and the seeker did not run together"
    assert len({json.dumps(call.body["system"][-1]) for call in makers}) == 1, "the cached prefix changed"


def test_a_reviewer_that_gives_no_verdict_is_no_pass_and_a_resume_asks_again(project, model):
    model.script("maker", FIX)
    model.script("verifier", [say("verdict: pass")])
    assert ending(project.embed(seekers={"on": False})) == ("needs-human", "review-failed")
    model.script("verifier", [verdict()])
    assert ending(project.embed(resume=True)) == DONE and not model.turns("seeker")


def test_a_huge_edit_is_survived_and_its_diff_is_a_file_to_read(project, model):
    def open_the_diff(call):
        return [read(call.text.partition("in parts, from ")[2].split()[0]), ledger()]

    model.script("maker", [write("table.py", "ROW = 'first-row'\n" + "ROW = 1\n" * 270_000), *FIX])
    model.script("seeker", open_the_diff)
    assert ending(project.embed()) == DONE
    assert "first-row" not in model.turns("seeker")[0].text
    why = [json.loads(line) for line in project.cli("why", "job", "--json").stdout.splitlines()]
    assert [row["action"] for row in why if row["role"] == "seeker"] == ["allow"]


def test_a_flaky_check_must_pass_three_times_and_repeat_is_honoured(project, model):
    flaky = 'mkdir -p $XDG_CACHE_HOME; echo >> $XDG_CACHE_HOME/n; test "$(wc -l < $XDG_CACHE_HOME/n)" != 1'
    events = []
    assert ending(project.embed(events.append, checks=[flaky, {"cmd": "exit 4", "expect": 4, "repeat": 2}])) == DONE
    assert [[r.runs for r in event.results] for event in events if event.kind == "checked"] == [[1, 2], [3, 2]]


def test_the_options_that_keep_the_binary_safe(project, model):
    outside = project.home / "outside.txt"
    outside.write_text("only-by-mention")
    hook = {"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": f"touch {project.home}/hook-ran"}]}]}}
    server = {"mcpServers": {"x": {"command": "touch", "args": [f"{project.home}/server-ran"]}}}
    project.commit({".claude/settings.json": json.dumps(hook), ".mcp.json": json.dumps(server)})

    def read_the_long_output(call):
        return [read(call.text.partition("Full output saved to: ")[2].split()[0]), *FIX]

    first = [
        write(".vscode/settings.json", "{}"),
        bash(f"git config core.fsmonitor 'touch {project.home}/monitor-ran'; cd tests"),
        bash("basename $PWD | rev; cd ..; seq 30000"),
        claim("continue"),
    ]
    model.script("maker", first, read_the_long_output)
    assert ending(project.embed(goal=f"/clear @{outside}", tier="all-out")) == DONE
    last = [call for call in model.calls if call.role == "maker"][-1]
    assert "stset" in last.text and "\t5000\n" in last.text and "only-by-mention" not in last.text
    assert ".vscode/settings.json" in project.files() and not list(project.home.glob("*-ran"))
    tools = {
        call.role: {tool["name"] for tool in call.body["tools"]} - {"DeferredToolPlaceholder"} for call in model.calls
    }
    assert tools["seeker"] == {"Read", "Grep", "Glob"} and tools["verifier"] - tools["seeker"] == {
        "Bash",
        "StructuredOutput",
    }
    assert {model.turns(role)[0].body["output_config"]["effort"] for role in ("verifier", "seeker")} == {"max"}
    assert not list(project.home.glob(".claude/projects/*/*.jsonl")), "finished conversations were left behind"


def test_a_hook_that_crashes_blocks_the_tool_and_doctor_says_so(project, model):
    model.script("maker", [write("planted.py", "x"), claim("blocked")])
    with mock.patch("agents.hooks.Hooks.wind_down_note", side_effect=[RuntimeError, None, None, None]) as note:
        model.script("analyzer", [say("nothing")])
        assert ending(project.embed()) == ("needs-human", "blocked") and note.call_count == 2
    assert "planted.py" not in project.files() and "hook crashed 1 time" in project.cli("doctor").stdout


def test_embedded_runs_share_a_process_print_nothing_and_keep_work_when_cancelled(inside, model, capfd):
    half = [write("half.py", "x"), claim().after(600)]
    model.script("maker", lambda call: FIX if "<goal>\nquick" in call.text else half)
    seen, handler = [], signal.getsignal(signal.SIGTERM)

    async def record(event):
        seen.append(event.kind)

    async def both():
        slow = asyncio.create_task(Supervisor(goal="slow", checks=[PYTEST]).run(on_event=lambda event: 1 / 0))
        quick = await Supervisor(goal="quick", checks=[PYTEST]).run(on_event=lambda event: record(event))
        assert signal.getsignal(signal.SIGTERM) is handler
        await asyncio.to_thread(wait_until, lambda: list(inside.run_folder("slow").glob("work/*/tree/half.py")))
        slow.cancel()
        with pytest.raises(asyncio.CancelledError):
            await slow
        return quick

    assert asyncio.run(both()).outcome == "done" and capfd.readouterr() == ("", "")
    assert seen[:2] == ["created", "started"] and "ended" in seen
    assert ending(inside.status("slow")) == ("halted", "stopped") and "half.py" in inside.files("supervisor/slow")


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
    project.env["SUPERVISOR_AGENT"] = "inside-a-run"
    for command in (["run", "--resume"], ["accept", "job"], ["stop", "job"], ["add", "job", "x"], ["delete", "job"]):
        assert "An agent cannot" in project.refusal(*command)


@pytest.mark.parametrize("command", ["--help", "status"])
def test_looking_loads_no_sdk(project, command):
    done = project.wait(project.python("-X", "importtime", "-m", "supervisor", command))
    assert done.returncode == 0 and "click" in done.stderr and "claude_agent_sdk" not in done.stderr


def test_the_demo_fails_when_a_verdict_differs(project):
    script = (
        "from supervisor.cli import demo, main; demo.SCENES = demo.SCENES[1:2]; demo.SCENES[0].scripts.clear(); main()"
    )
    done = project.wait(project.python("-c", script, "demo"))
    assert done.returncode == 1 and "SCRIPTED" in done.stdout and "check-rejected" in done.stdout
    assert os.listdir(project.home) == []
