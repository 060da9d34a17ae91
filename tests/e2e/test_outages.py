"""A run on the real binary, when the API is down, silent, or refuses the login or the conversation."""

import socket

import pytest
from harness import ADDS_UP, DONE, FIX, ending

from supervisor.testing import bash, claim, fault, verdict, write

DRAFT, HANG = write("draft.py", "x"), claim("continue").after(600)
NO_SEEKER = {"on": False}  # one start of the binary fewer


@pytest.mark.slow
def test_an_outage_costs_no_pass_and_fails_no_review(project, model):
    project.env["CLAUDE_CODE_MAX_RETRIES"] = "0"
    model.script("maker", [FIX[0], fault(500), claim(summary="429 rate_limit_error: usage limit reached, resets 3am")])
    model.script("verifier", [fault(429, "rate_limit_error")], [fault(529, "overloaded_error")], [verdict()])
    events = []
    summary = project.embed(events.append, checks=[ADDS_UP], max_iters=1, seekers=NO_SEEKER)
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


@pytest.mark.parametrize("error", [fault(401, "authentication_error"), None], ids=["key", "no-login"])
def test_bad_credentials_need_a_person_and_can_be_resumed(project, model, error):
    key = project.env["ANTHROPIC_API_KEY"] if error else project.env.pop("ANTHROPIC_API_KEY")
    model.script("analyzer", [error])
    assert ending(project.embed(checks=["true"], seekers=NO_SEEKER)) == ("needs-human", "credentials")
    project.env["ANTHROPIC_API_KEY"] = key
    model.script("analyzer")
    assert ending(project.embed(resume=True)) == DONE


@pytest.mark.parametrize("message", ["prompt is too long", "an image in the history cannot be processed"])
def test_a_conversation_that_the_api_refuses_starts_afresh_from_the_record(project, model, message):
    def too_long_until_fresh(call):
        return FIX if "<earlier_passes>" in call.text else [fault(400, "invalid_request_error", message)]

    model.script("maker", [DRAFT, claim("continue", "drafted the outline")], too_long_until_fresh)
    summary = project.embed(checks=[ADDS_UP], seekers=NO_SEEKER)
    assert (ending(summary), summary["passes"]) == (DONE, 2) and "drafted the outline" in model.turns("maker")[-1].text


@pytest.mark.slow
def test_the_watchdog_fires_on_silence_and_not_on_a_long_command(project, model):
    model.script("maker", [bash("sleep 8; echo slept-$((2+3))"), HANG], FIX)
    summary = project.embed(checks=[ADDS_UP], seekers=NO_SEEKER, stall="6s")
    assert (ending(summary), summary["passes"], len(model.turns("maker"))) == (DONE, 1, 2)
    assert "slept-5" in model.turns("maker")[1].text, "the same conversation goes on"
