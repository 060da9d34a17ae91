"""The real binary through faults, limits and kills."""

import json
import signal
import socket
import threading
import time

import psutil
import pytest
from harness import ADDS_UP, DONE, FIX, FIXED, ending, once, wait_until

from supervisor.testing import Step, bash, claim, fault, hunt, ledger, read, tool, verdict, write
from supervisor.views.progress import pause_text

DRAFT, HANG = write("draft.py", "x"), claim("continue").after(600)
BUSY = [tool("Grep", pattern=f"name_{number}") for number in range(100)]
LIMIT = "anthropic_ratelimit_unified"


def requests(model, role="maker"):
    return [call for call in model.calls if call.role == role]


def subscribe(project):
    del project.env["ANTHROPIC_API_KEY"]
    project.env["CLAUDE_CODE_OAUTH_TOKEN"] = "scripted-login"


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.slow
def test_an_outage_costs_no_pass_and_fails_no_review(project, model):
    project.env["CLAUDE_CODE_MAX_RETRIES"] = "0"
    model.script("maker", [FIX[0], fault(500), claim(summary="429 rate_limit_error: usage limit reached, resets 3am")])
    model.script("verifier", [fault(429, "rate_limit_error")], [fault(529, "overloaded_error")], [verdict()])
    events = []
    summary = project.embed(events.append, checks=[ADDS_UP], max_iters=1)
    assert (ending(summary), summary["passes"]) == (DONE, 1)
    assert [event.role for event in events if event.kind == "paused"] == ["maker", "verifier", "verifier"]
    assert not [event for event in events if event.kind == "agent-failed"]


def test_an_unreachable_api_is_an_outage_that_ends_at_the_deadline(project, sleep_through):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        project.env |= {
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{closed.getsockname()[1]}",
            "CLAUDE_CODE_MAX_RETRIES": "0",
        }
        kinds = []

        def watch(event):
            kinds.append(event.kind)
            if kinds.count("paused") == 2:
                sleep_through(3600)

        assert ending(project.embed(watch, checks=["false"], budget="1h")) == ("halted", "time-budget")
    assert "agent-failed" not in kinds


@pytest.mark.slow
def test_a_usage_limit_pauses_every_agent(project, model):
    subscribe(project)
    both_asked, paused, pauses = threading.Barrier(2), threading.Event(), []

    def limited(_):
        facts = {"status": "rejected", "reset": int(time.time()) + 7, "representative_claim": "five_hour"}
        return [fault(429, "rate_limit_error", **{f"{LIMIT}_{name}": value for name, value in facts.items()})]

    def watch(event):
        if event.kind == "paused":
            pauses.append(event)
            paused.set()

    model.script("verifier", once(both_asked.wait, limited), [verdict()])
    model.script("seeker", once(both_asked.wait, once(paused.wait, [read("shop.py"), ledger()])))
    summary = project.embed(watch, checks=["true"])
    assert ending(summary) == DONE and summary["cost_is_estimate"] and "(estimate)" in project.cli("status").stdout
    assert pause_text(pauses[0]).startswith("usage-limit: every agent is paused until")
    assert min(requests(model, role)[1].start for role in ("verifier", "seeker")) >= pauses[0].until


@pytest.mark.parametrize("allowed", [False, True])
def test_paid_overage_pauses_unless_allowed(project, model, allowed):
    subscribe(project)
    facts = {"status": "rejected", "reset": int(time.time()) + 3600, "overage-status": "allowed"}
    headers = {f"anthropic-ratelimit-unified-{name}": str(value) for name, value in facts.items()}
    unhooked = tool("Edit", file_path="shop.py", old_string="not there", new_string="x")  # the binary rejects it itself
    model.script("maker", [Step(unhooked.body, headers=headers), *[unhooked.after(1)] * 3, claim("blocked")])
    events = []

    def stop_when_paused(event):
        events.append(event)
        if event.kind == "paused":
            project.python("-m", "supervisor", "stop", "job")

    summary = project.embed(stop_when_paused, checks=["false"], allow_overage=allowed)
    assert summary["reason"] == ("blocked" if allowed else "stopped")
    assert len(requests(model)) in ((5,) if allowed else (1, 2))


@pytest.mark.parametrize("error", [fault(401, "authentication_error"), None], ids=["key", "no-login"])
def test_bad_credentials_need_a_person_and_can_be_resumed(project, model, error):
    key = project.env["ANTHROPIC_API_KEY"] if error else project.env.pop("ANTHROPIC_API_KEY")
    model.script("analyzer", [error])
    assert ending(project.embed(checks=["true"])) == ("needs-human", "credentials")
    project.env["ANTHROPIC_API_KEY"] = key
    model.script("analyzer")
    assert ending(project.embed(resume=True)) == DONE


@pytest.mark.parametrize("message", ["prompt is too long", "an image in the history cannot be processed"])
def test_a_conversation_that_the_api_refuses_starts_afresh_from_the_record(project, model, message):
    def too_long_until_fresh(call):
        return FIX if "<earlier_passes>" in call.text else [fault(400, "invalid_request_error", message)]

    model.script("maker", [DRAFT, claim("continue", "drafted the outline")], too_long_until_fresh)
    summary = project.embed(checks=[ADDS_UP])
    assert (ending(summary), summary["passes"]) == (DONE, 2) and "drafted the outline" in model.turns("maker")[-1].text


@pytest.mark.slow
def test_the_watchdog_fires_on_silence_and_not_on_a_long_command(project, model):
    model.script("maker", [bash("sleep 8; echo slept-$((2+3))"), HANG], FIX)
    summary = project.embed(checks=[ADDS_UP], stall="6s")
    assert (ending(summary), summary["passes"], len(model.turns("maker"))) == (DONE, 1, 2)
    assert "slept-5" in model.turns("maker")[1].text, "the same conversation goes on"


@pytest.mark.slow
def test_a_crashed_binary_is_restarted(project, model):
    model.script("maker", [DRAFT, HANG], FIX)
    running = project.start(check=ADDS_UP)
    wait_until(lambda: len(requests(model)) == 2)
    (binary,) = (child for child in psutil.Process(running.pid).children() if child.name() == "claude")
    binary.kill()
    summary = project.summary(running)
    assert (ending(summary), summary["passes"]) == (DONE, 1) and "draft.py" in project.files()


def test_the_cost_cap_holds_over_all_agents_and_across_a_resume(project, model):
    project.commit({"shop.py": FIXED})
    model.script("hunter", BUSY)
    summary = project.hunt(checks=["true"], lens="boundary,concurrency", tier="all-out", max_budget_usd=0.1)
    assert ending(summary) == ("halted", "cost-budget") and len(model.calls) * 0.006 <= 0.1 + 3 * 0.006
    calls = len(model.calls)
    assert ending(project.embed(resume=True)) == ("halted", "cost-budget") and len(model.calls) == calls
    model.script("hunter", hunt())
    resumed = project.embed(resume=True, max_budget_usd=1)
    assert ending(resumed) == DONE and resumed["cost_usd"] > summary["cost_usd"]


def test_the_maker_is_told_to_wind_down_and_is_stopped_at_the_cap(project, model):
    model.script("maker", [DRAFT, claim("continue")], BUSY)
    summary = project.embed(checks=[ADDS_UP], max_budget_usd=0.15)
    assert ending(summary) == ("halted", "cost-budget") and 0.15 <= summary["cost_usd"] <= 0.157
    assert ["nearly spent" in requests(model)[index].text for index in (10, -1)] == [False, True]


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
