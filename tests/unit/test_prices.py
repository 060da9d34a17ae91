"""What tokens cost, and how the meter charges them."""

from collections import Counter

import pytest
from story import plan

from agents import prices
from agents.meter import Meter, ProcessCost
from gate.errors import SupervisorError
from gate.events import Created
from gate.redaction import Redactor
from gate.store.journal import Journal
from supervisor.planning import config

MILLION = {"input_tokens": 1_000_000}
SONNET = "claude-sonnet-5-6"  # $2 a million


def priced(model, table=None, **role):
    return plan().amended({"roles": {"maker": {"model": model, **role}}, "prices": table or {}})


def counts(millions):
    return {"any": {"inputTokens": millions * 1_000_000, "costUSD": 0.01}}


@pytest.mark.parametrize(
    ("asked", "answered", "table", "usd"),
    [
        ("sonnet", None, None, 2),
        ("opus[1m]", None, None, 4),
        ("sonnet", "claude-fable-5-2", None, 8),  # a gateway's alias for a dearer model
        ("cheap", "openai/gpt-5", None, 1.25),
        ("sonnet", SONNET, {"Sonnet": {"input": 1, "output": 1}}, 1),
        ("alias", "real", {"alias": {"input": 1, "output": 1}, "real": {"input": 7, "output": 1}}, 7),
        ("local", "/models/local.gguf", {"local": {"input": 0, "output": 0}}, 0),
    ],
)
def test_the_price_is_that_of_the_model_that_answered(asked, answered, table, usd):
    assert prices.cost(priced(asked, table), "maker", MILLION, answered) == pytest.approx(usd)
    assert not prices.is_guess(priced(asked, table), "maker", answered)


def test_the_provider_at_a_roles_address_knows_its_models():
    assert prices.is_guess(priced("glm-4.6"), "maker")
    assert not prices.is_guess(priced("z-ai/glm-4.6", base_url="https://openrouter.ai/api"), "maker")


def test_cached_tokens_get_no_discount_that_the_user_did_not_give():
    usage = {"cache_read_input_tokens": 1_000_000, "cache_creation_input_tokens": 1_000_000}
    assert prices.cost(priced("m", {"m": {"input": 4, "output": 0}}), "maker", usage) == pytest.approx(4 + 5)
    table = {"m": {"input": 4, "output": 0, "cache_read": 1, "cache_write": 0}}
    assert prices.cost(priced("m", table), "maker", usage) == pytest.approx(1)


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({"m": {"input": 1}}, "prices.m.output"),
        ({"m": {"input": -1, "output": 1}}, "prices.m.input"),
        ({"m": {"input": float("nan"), "output": 1}}, "prices.m.input"),
        ({"gpt-4": {"1": {"input": 1, "output": 1}}}, "needs quotes"),
    ],
)
def test_a_bad_price_is_refused(table, words):
    with pytest.raises(SupervisorError, match=words):
        config.layer({"prices": table}, "config")


@pytest.fixture
def journal(tmp_path):
    with Journal.create(tmp_path / "journal.db", Created(plan=priced("sonnet")), Redactor()) as made:
        yield made


def test_an_unknown_price_is_named_once_and_never_lowered_to_the_binarys_guess(journal):
    cost = ProcessCost(Meter(journal), "maker", "c", resumed=False)
    cost.message("m1", "new-model", MILLION)
    cost.message("m1", "new-model", MILLION)
    cost.settle(counts(1))
    cost.message("m2", "new-model", MILLION)
    assert journal.state.budget.usd == 30 and journal.state.cost_is_estimate
    assert ["new-model" in warning for warning in journal.state.warnings] == [True]


def test_tokens_that_were_never_streamed_are_charged_at_the_result(journal):
    cost = ProcessCost(Meter(journal), "maker", "c", resumed=False)
    cost.message("m1", SONNET, MILLION)
    cost.settle(counts(3))
    cost.settle(counts(3))
    assert journal.state.budget.usd == pytest.approx(6) and not journal.state.cost_is_estimate


def test_a_stream_that_was_cut_short_is_not_refunded(journal):
    cost = ProcessCost(Meter(journal), "maker", "c", resumed=False)
    cost.message("cut", SONNET, MILLION, begins=True)
    cost.message("retry", SONNET, MILLION, begins=True)
    cost.message_ended(MILLION)
    cost.settle(counts(1))
    assert journal.state.budget.usd == pytest.approx(4)


@pytest.mark.parametrize(("earlier", "reported", "charged"), [(5, 7, 4), (5, 1, 2), (None, 6, 2), (None, 1, 2)])
def test_a_resumed_conversation_is_not_charged_twice(journal, earlier, reported, charged):
    meter = Meter(journal)
    if earlier:
        meter.reported["c"] = Counter(input_tokens=earlier * 1_000_000)
    cost = ProcessCost(meter, "maker", "c", resumed=True)
    cost.message("m1", SONNET, MILLION)
    cost.settle(counts(reported))
    assert journal.state.budget.usd == pytest.approx(charged)


def test_a_subscriptions_use_is_included_until_it_runs_into_overage(journal):
    meter = Meter(journal, is_subscription=True)
    meter.charge("maker", SONNET, 1)
    meter.on_overage = True
    meter.charge("maker", SONNET, 1)
    assert [event.included for event in journal.events() if event.kind == "spent"] == [True, False]
