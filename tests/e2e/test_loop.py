"""The supervised loop, through the real SDK and binary."""

import asyncio
import json
import os
import signal
import threading
from unittest import mock

import pytest
from harness import ADDS_UP, DONE, FIX, FIXED, RUNS_TOTAL, ending, once, wait_until

from supervisor import Supervisor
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
    summary = project.run("--spec", "SPEC.md", "--max-iters", "3", check=RUNS_TOTAL)

    assert (ending(summary), summary["passes"]) == (DONE, 4)
    assert summary["commit"] == summary["green_commit"] == project.git("rev-parse", "supervisor/job")
    assert (project.git("status", "--porcelain", "--branch"), project.git("rev-parse", "main")) == before
    assert project.git("for-each-ref", "--format=%(refname:short)").split() == ["main", "supervisor/job"]
    assert [bool(each["incomplete"]) for each in summary["inspections"]] == [False, False, True, False]
    assert summary["cost_usd"] == pytest.approx(sum(0.003 if c.role == "analyzer" else 0.006 for c in model.calls))
    warned_of = ("uncommitted changes", "no test inventory", "analyzer failed")
    assert all(part in warning for part, warning in zip(warned_of, summary["warnings"], strict=True))
    assert not (project.run_folder() / "work").exists()

    makers, verifiers, seekers = (model.turns(role) for role in ("maker", "verifier", "seeker"))
    assert "Prices are in cents." in makers[0].text and "AssertionError: 2" in makers[0].text
    assert "AssertionError: 4242" in makers[1].text
    assert len(makers[1].body["messages"]) > len(makers[0].body["messages"])
    assert "empty baskets" in makers[2].text and "4242" not in makers[2].text and "rounds the total" in makers[3].text
    assert "empty baskets" in verifiers[1].text and "my-private-reasoning" not in verifiers[0].text
    assert all(part in seekers[0].text for part in ("It SHALL add.", "till.py:1", "+    return sum", "my-private"))
    assert "were left out" in seekers[3].text
    assert not together.broken, "the verifier and the seeker did not run together"
    assert len({json.dumps(call.body["system"][-1]) for call in makers}) == 1, "the cached prefix changed"


@pytest.mark.slow
def test_a_huge_edit_is_survived_and_its_diff_is_a_file_to_read(project, model):
    def open_the_diff(call):
        return [read(call.text.partition("in parts, from ")[2].split()[0]), ledger()]

    model.script("maker", [write("table.py", "ROW = 'first-row'\n" + "ROW = 1\n" * 270_000), *FIX])
    model.script("seeker", open_the_diff)
    assert ending(project.embed(checks=[ADDS_UP])) == DONE
    assert "+ROW = 1" not in model.turns("seeker")[0].text
    why = [json.loads(line) for line in project.cli("why", "job", "--json").stdout.splitlines()]
    assert [row["action"] for row in why if row["role"] == "seeker"] == ["allow"]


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
    assert ending(project.embed(goal=f"/clear @{outside}", checks=[ADDS_UP], tier="all-out")) == DONE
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
        assert ending(project.embed(checks=[ADDS_UP])) == ("needs-human", "blocked") and note.call_count == 2
    assert "planted.py" not in project.files() and "hook crashed 1 time" in project.cli("doctor").stdout


def test_embedded_runs_share_a_process_print_nothing_and_keep_work_when_cancelled(inside, model, capfd):
    half = [write("half.py", "x"), claim().after(600)]
    model.script("maker", lambda call: FIX if "<goal>\nquick" in call.text else half)
    seen, handler = [], signal.getsignal(signal.SIGTERM)

    async def record(event):
        seen.append(event.kind)

    async def both():
        slow = asyncio.create_task(Supervisor(goal="slow", checks=[ADDS_UP]).run(on_event=lambda event: 1 / 0))
        quick = await Supervisor(goal="quick", checks=[ADDS_UP]).run(on_event=lambda event: record(event))
        assert signal.getsignal(signal.SIGTERM) is handler
        await asyncio.to_thread(wait_until, lambda: list(inside.run_folder("slow").glob("work/*/tree/half.py")))
        slow.cancel()
        with pytest.raises(asyncio.CancelledError):
            await slow
        return quick

    assert asyncio.run(both()).outcome == "done" and capfd.readouterr() == ("", "")
    assert seen[:2] == ["created", "started"] and "ended" in seen
    assert ending(inside.status("slow")) == ("halted", "stopped") and "half.py" in inside.files("supervisor/slow")


@pytest.mark.slow
def test_the_demo_fails_when_a_verdict_differs(project):
    script = (
        "from supervisor.cli import demo, main; demo.SCENES = demo.SCENES[1:2]; demo.SCENES[0].scripts.clear(); main()"
    )
    done = project.wait(project.python("-c", script, "demo"))
    assert done.returncode == 1 and "SCRIPTED" in done.stdout and "check-rejected" in done.stdout
    assert os.listdir(project.home) == []
