import pytest
from story import plan

from agents.binary import binary_environment
from agents.faults import back_off, classify, usage_pause
from agents.login import Login
from agents.meter import Meter, ProcessCost
from gate.events import Created
from gate.store.claude_settings import LoginSettings
from gate.store.journal import Journal
from gate.text import Redactor

USAGE = {"input_tokens": 1_000_000}


@pytest.mark.parametrize(
    ("fields", "fault"),
    [
        (("rate_limit", 429, "api_error"), "outage"),
        (("server_error", 529, "api_error"), "outage"),
        (("unknown", None, "api_error"), "outage"),
        (("authentication_failed", 401, "api_error"), "login"),
        (("billing_error", 400, "api_error"), "billing"),
        (("invalid_request", 400, "prompt_too_long"), "refused"),
        (("invalid_request", 404, "api_error"), "other"),
        ((None, None, None), "other"),
    ],
)
def test_faults_are_classified_from_fields(fields, fault):
    assert classify(*fields) == fault


def test_the_back_off_doubles_from_two_seconds_to_five_minutes_with_jitter():
    assert 2 <= back_off(0) <= 2.5 and 16 <= back_off(3) <= 20 and back_off(8) == back_off(5000) == 300
    assert len({back_off(0) for _ in range(20)}) > 1


@pytest.mark.parametrize(
    ("info", "allow", "pause"),
    [
        ({"status": "rejected", "resetsAt": 200}, False, ("usage-limit", 201)),
        ({"status": "rejected", "resetsAt": 50}, False, None),
        ({"status": "allowed_warning", "resetsAt": 200}, False, None),
        ({"status": "rejected", "resetsAt": 200, "isUsingOverage": True}, False, ("overage", 201)),
        ({"status": "rejected", "resetsAt": 200, "isUsingOverage": True}, True, None),
        ({"status": "allowed", "isUsingOverage": True}, False, ("overage", 1000)),
    ],
)
def test_usage_limits(info, allow, pause):
    assert usage_pause(info, allow, now=100) == pause


@pytest.fixture
def journal(tmp_path):
    with Journal.create(tmp_path / "journal.db", Created(plan=plan()), Redactor()) as made:
        yield made


def test_usage_is_charged_as_it_streams_once_and_then_corrected(journal):
    meter = Meter(journal)
    cost = ProcessCost(meter, "maker", "c", resumed=False)
    cost.message("m1", "new-model", USAGE)
    cost.message("m1", "new-model", USAGE)
    assert journal.state.budget.usd == 15
    cost.settle(3, {"new-model": {"inputTokens": 1_000_000, "costUSD": 3}}, complete=True)
    cost.message("m2", "new-model", USAGE)
    assert journal.state.budget.usd == pytest.approx(6)
    cost.settle(3, {}, complete=False)
    assert journal.state.budget.usd == pytest.approx(6)


def test_a_stream_that_was_cut_short_is_not_refunded(journal):
    cost = ProcessCost(Meter(journal), "maker", "c", resumed=False)
    cost.message("cut", "sonnet", USAGE)
    cost.streaming = True
    cost.message("retry", "sonnet", USAGE)
    cost.settle(2, {}, complete=True)
    assert journal.state.budget.usd == pytest.approx(4)


@pytest.mark.parametrize(("known", "reported", "charged"), [({"c": 10}, 13, 3), ({}, 12, 2), ({}, 2, 2)])
def test_a_resumed_conversation_is_not_charged_twice(journal, known, reported, charged):
    meter = Meter(journal)
    meter.reported |= known
    cost = ProcessCost(meter, "maker", "c", resumed=True)
    cost.message("m1", "sonnet", USAGE)
    cost.settle(reported, {}, complete=True)
    assert journal.state.budget.usd == pytest.approx(charged)


def test_the_users_own_headers_and_retries_are_kept(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "x-team: shop")
    monkeypatch.setenv("CLAUDE_CODE_MAX_RETRIES", "7")
    env = binary_environment(Login(LoginSettings()), "hunter", "boundary", "low", 600)
    assert env["ANTHROPIC_CUSTOM_HEADERS"] == "x-team: shop\nx-supervisor-role: hunter\nx-supervisor-job: boundary"
    assert "CLAUDE_CODE_MAX_RETRIES" not in env
