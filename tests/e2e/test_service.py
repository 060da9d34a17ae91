"""What the real binary does with the service's faults, its prices and the user's login, one request at a time."""

import json
import time
from dataclasses import replace

import psutil
import pytest
from one_agent import OneAgent

from agents import faults, prices, repeats
from agents.request import AgentFailure
from supervisor import testing
from supervisor.testing import ScriptedModel, bash, fault, read, refusal, say, tool

OWN_LIMIT = fault(400, "invalid_request_error", "You have reached your specified API usage limits. You will regain")
TIER_LIMIT = fault(429, "rate_limit_error", "You have reached your API usage limits.")
NO_CREDIT = fault(400, "invalid_request_error", "Your credit balance is too low")
DETAILS = {"type": "refusal", "category": "cyber"}  # with no category the binary has no model to fall back to
DECLINED = replace(refusal(), message={"stop_reason": "refusal", "stop_details": DETAILS})


@pytest.fixture
def agent(inside, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_MAX_RETRIES", "0")
    monkeypatch.setattr(faults, "FIRST_WAIT", 0.01)
    return OneAgent(inside)


def failure_of(agent, role="maker"):
    with pytest.raises(AgentFailure) as raised:
        agent.ask(role)
    return raised.value


def using(**usage):
    return {"usage": {"input_tokens": 0, "output_tokens": 0} | usage}


@pytest.mark.parametrize(
    ("stop", "words"),
    [(OWN_LIMIT, "specified API usage limits"), (TIER_LIMIT, "your API usage limits"), (NO_CREDIT, "balance")],
    ids=["own", "tier", "credit"],
)
def test_a_spend_limit_is_a_billing_stop_in_the_apis_words(agent, model, stop, words):
    model.script("maker", [read("shop.py"), stop], [stop])
    failure = failure_of(agent)
    assert failure.credentials
    assert words in str(failure)


@pytest.mark.parametrize("answer", [refusal(), fault(400, "invalid_request_error")], ids=["declined", "400"])
def test_a_refused_request_is_marked_and_not_sent_to_another_process(agent, model, answer):
    model.script("verifier", [read("shop.py"), answer], [answer])
    assert failure_of(agent, "verifier").refused
    assert len({call.body["metadata"]["user_id"] for call in model.calls if call.role == "verifier"}) == 1


def test_a_400_that_the_smallest_request_gets_too_is_no_refusal(agent, model):
    closed = fault(400, "invalid_request_error", "words that no list of ours holds")
    model.script("hunter", [read("shop.py"), closed], [closed])
    model.script("probe", [closed])
    failure = failure_of(agent, "hunter")
    assert failure.credentials and not failure.refused


def test_a_server_error_is_not_waited_for_where_no_request_has_worked(agent, model, monkeypatch):
    monkeypatch.setattr(faults, "_NEVER_ANSWERED_PATIENCE", 0.005)
    model.script("hunter", [fault(500)])
    failure = failure_of(agent, "hunter")
    assert failure.credentials and "the gateway at 127.0.0.1" in str(failure)


def test_a_service_that_has_never_answered_refuses_no_request_in_particular(agent, model):
    model.script("hunter", [fault(400, "invalid_request_error", "unknown header")])
    assert not failure_of(agent, "hunter").refused


def test_the_model_that_answered_in_place_of_another_is_recorded(agent, model):
    model.script("verifier", lambda call: [say("fine") if "opus-4" in call.body["model"] else DECLINED])
    agent.ask("verifier")
    (answered,) = agent.state.budget.models["verifier"]
    assert "opus-4" in answered
    assert f"{answered} answered in its place" in agent.state.warnings[0]


def test_a_login_that_has_worked_is_tried_again_in_a_new_process(agent, model):
    model.script("hunter", [read("shop.py"), fault(401, "authentication_error")], [say("done")])
    assert agent.ask("hunter").text == "done"
    assert len({call.body["metadata"]["user_id"] for call in model.calls}) == 2


def test_a_login_that_stays_refused_needs_a_person_after_ten_minutes(agent, model, monkeypatch):
    real_time = time.time

    def refuse_six_minutes_later(_):
        later = 360 * len(model.calls)
        monkeypatch.setattr(time, "time", lambda: real_time() + later)
        return [fault(401, "authentication_error")]

    model.script("hunter", [read("shop.py")], refuse_six_minutes_later)
    assert failure_of(agent, "hunter").credentials
    assert agent.count("paused") in (1, 2)


def test_a_revoked_key_is_not_waited_for(agent, model, monkeypatch):
    monkeypatch.setattr(faults, "_WRONG_KEY_PATIENCE", -1)
    model.script("hunter", [read("shop.py")], [fault(401, "authentication_error", "invalid x-api-key")])
    assert failure_of(agent, "hunter").credentials
    assert agent.count("paused") == 0


@pytest.mark.parametrize("name", ["opus", "sonnet", "haiku"])
def test_our_prices_are_the_binarys(agent, model, name, monkeypatch):
    from agents.sdk.stream import Stream

    binarys, observe = [], Stream.observe

    def note_the_total(stream, message):
        binarys.extend(filter(None, [getattr(message, "total_cost_usd", None)]))
        observe(stream, message)

    monkeypatch.setattr(Stream, "observe", note_the_total)
    hour = {"ephemeral_1h_input_tokens": 3000, "ephemeral_5m_input_tokens": 2000}
    short = using(input_tokens=700, output_tokens=90, cache_creation_input_tokens=5000, cache_creation=hour)
    long = using(output_tokens=400, cache_read_input_tokens=100_001)
    model.script("hunter", [replace(read("shop.py"), message=short), replace(say("done"), message=long)])
    agent.ask("hunter", roles={"hunter": {"model": name}})
    assert model.calls[0].body["model"] == prices.ALIASES[name]
    assert agent.state.budget.usd == pytest.approx(binarys[0])


def test_a_repeated_call_earns_a_warning_and_then_ends_the_turn(agent, model):
    rejected_by_the_binary = tool("Edit", file_path="shop.py", old_string="not there", new_string="x")
    model.script("maker", [rejected_by_the_binary] * 100)
    assert "repeated itself" in str(failure_of(agent))
    warned = ["only repeated calls" in call.text for call in model.calls]
    assert warned.index(True) == repeats.WARN_AT + 1
    assert len(warned) == repeats.END_AT + 1


def test_the_makers_context_is_compacted_long_before_a_million_tokens(agent, model):
    large = replace(read("shop.py"), message=using(cache_read_input_tokens=250_000))
    model.script("maker", [bash("true"), bash("true; true"), large], [say("a summary")])
    agent.ask("maker")
    assert "summary of the conversation" in model.calls[3].text


@pytest.mark.parametrize(("role", "lifetime"), [("maker", "1h"), ("hunter", None)])
def test_only_the_maker_pays_for_a_cache_that_outlasts_a_slow_check(agent, model, role, lifetime):
    model.script(role, [say("done")])
    agent.ask(role)
    assert model.calls[0].body["system"][-1]["cache_control"].get("ttl") == lifetime


def test_the_users_variables_change_neither_the_effort_nor_the_guard(agent, model, monkeypatch):
    for name, value in {"EFFORT_LEVEL": "max", "SIMPLE": "1", "SAFE_MODE": "1"}.items():
        monkeypatch.setenv(f"CLAUDE_CODE_{name}", value)
    model.script("hunter", [read("shop.py"), say("done")])
    agent.ask("hunter")
    assert model.calls[0].body["output_config"]["effort"] == "low"
    assert agent.count("tool-judged") == 1


def test_the_login_in_claude_codes_settings_is_used_and_nothing_else(agent, model, monkeypatch):
    home, command_lines = agent.project.home, []
    monkeypatch.delenv("ANTHROPIC_API_KEY")

    def look_around(_):
        command_lines.extend(" ".join(child.cmdline()) for child in psutil.Process().children())
        return [bash("env; grep -r dummy $HOME"), say("my token is dummy-gateway-token")]

    with ScriptedModel() as gateway:
        variables = {"ANTHROPIC_BASE_URL": gateway.environment(home)["ANTHROPIC_BASE_URL"]}
        agent.claude_settings(
            apiKeyHelper="pwd > ~/helper-ran-in; echo dummy-helper-key",
            env=variables | {"GATEWAY_TOKEN": "dummy-gateway-token"},
            hooks={"PreToolUse": [{"hooks": [{"type": "command", "command": f"touch {home}/hook-ran"}]}]},
            permissions={"deny": ["Bash"]},
        )
        gateway.script("maker", look_around)
        agent.ask("maker")
    assert (len(gateway.calls), len(model.calls)) == (2, 0)
    assert (home / "helper-ran-in").read_text() == f"{home}\n"
    assert not (home / "hook-ran").exists()
    assert "SUPERVISOR_SLOT" in gateway.calls[-1].text, "the command ran"
    assert any("--settings" in line for line in command_lines)
    assert "dummy-" not in json.dumps(command_lines)
    assert "dummy-" not in gateway.calls[-1].text
    assert agent.files_holding("dummy-") == []


@pytest.mark.parametrize("key", [{"api_key_env": "OWN_KEY"}, {}], ids=["a-key", "no-key"])
def test_a_roles_endpoint_is_sent_nothing_of_the_shared_login(agent, model, monkeypatch, key):
    shared = {"ANTHROPIC_AUTH_TOKEN": "dummy-shared", "CLAUDE_CODE_OAUTH_TOKEN": "dummy-shared"}
    for name, value in (shared | {"ANTHROPIC_CUSTOM_HEADERS": "x-key: dummy-shared", "OWN_KEY": "dummy-own"}).items():
        monkeypatch.setenv(name, value)
    headers, respond = [], testing._Exchange._respond

    def note_the_headers(exchange, *response):
        headers.append(str(exchange.headers))
        respond(exchange, *response)

    monkeypatch.setattr(testing._Exchange, "_respond", note_the_headers)
    with ScriptedModel() as other:
        other.script("hunter", [say("done")])
        url = other.environment(agent.project.home)["ANTHROPIC_BASE_URL"]
        agent.ask("hunter", roles={"hunter": {"base_url": url, **key}})
    (sent,) = headers
    assert not model.calls and ("dummy-own" in sent) == bool(key)
    assert "dummy-shared" not in sent and agent.project.env["ANTHROPIC_API_KEY"] not in sent


@pytest.mark.parametrize("is_subscription", [True, False], ids=["subscription", "console-login"])
def test_a_stored_login_is_billed_unless_it_is_a_subscription(agent, model, monkeypatch, is_subscription):
    key = agent.project.env["ANTHROPIC_API_KEY"]
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    if is_subscription:
        monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", "dummy-token")
    else:
        (agent.project.home / ".claude.json").write_text(json.dumps({"primaryApiKey": key}))
    model.script("hunter", [say("done")])
    agent.ask("hunter")
    budget = agent.state.budget
    assert budget.usd > 0 and budget.counted(agent.state.plan.limits) == (0 if is_subscription else budget.usd)
