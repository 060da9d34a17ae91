"""A run on the real binary, at a subscription's usage limit and at the cost cap."""

import threading
import time

import pytest
from harness import ADDS_UP, DONE, FIXED, ending, once, requests

from supervisor.testing import Step, claim, fault, hunt, ledger, read, tool, verdict, write
from supervisor.views.progress import pause_text

DRAFT, HANG = write("draft.py", "x"), claim("continue").after(600)
BUSY = [tool("Grep", pattern=f"name_{number}") for number in range(100)]
LIMIT = "anthropic_ratelimit_unified"


def subscribe(project):
    del project.env["ANTHROPIC_API_KEY"]
    project.env["CLAUDE_CODE_OAUTH_TOKEN"] = "scripted-login"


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
