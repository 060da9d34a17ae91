"""What is taken from Claude Code's settings, and how the login is named to the person."""

import json
import os

import pytest
from story import plan

from agents.binary import binary_environment
from agents.login import Login, describe_logins, login_for
from gate.errors import SupervisorError
from supervisor.planning import config

SETTINGS = " (from Claude Code's settings)"


def with_roles(tables):
    return plan().amended({"roles": {role: {"model": "m"} | table for role, table in tables.items()}})


def environment(role, **table):
    planned = with_roles({role: table})
    return binary_environment(login_for(planned, role), planned, planned.roles[role], role, "job")


@pytest.fixture
def login(tmp_path, monkeypatch):
    def find(settings=None, **variables):
        monkeypatch.setattr(os, "environ", {"CLAUDE_CONFIG_DIR": str(tmp_path)} | variables)
        if settings is not None:
            data = settings if isinstance(settings, bytes) else json.dumps(settings).encode()
            (tmp_path / "settings.json").write_bytes(data)
        return Login.find()

    return find


@pytest.mark.parametrize(
    ("settings", "variables", "words"),
    [
        (None, {"ANTHROPIC_API_KEY": "dummy"}, "the Anthropic API, with an API key"),
        (None, {"CLAUDE_CODE_OAUTH_TOKEN": "dummy"}, "the Anthropic API, with a subscription login"),
        ({"apiKeyHelper": "echo dummy"}, {}, f"the Anthropic API, with a key helper{SETTINGS}"),
        ({"env": {"CLAUDE_CODE_USE_BEDROCK": 1}}, {}, f"Amazon Bedrock{SETTINGS}, with that cloud's credentials"),
        (
            {"env": {"CLAUDE_CODE_USE_VERTEX": "0"}},
            {"CLAUDE_CODE_USE_VERTEX": "1", "ANTHROPIC_API_KEY": "dummy"},
            "the Anthropic API, with an API key",
        ),
        (
            {"env": {"ANTHROPIC_BASE_URL": "https://me:dummy@llm.example.invalid:8443/dummy?key=dummy"}},
            {"ANTHROPIC_BASE_URL": "https://other.example.invalid", "ANTHROPIC_AUTH_TOKEN": "dummy"},
            f"the gateway at llm.example.invalid:8443{SETTINGS}, with a bearer token",
        ),
    ],
)
def test_the_provider_and_the_kind_of_login_are_named(login, settings, variables, words):
    assert login(settings, **variables).describe() == words


def test_a_key_helper_is_billed_and_no_estimate(login):
    assert not login({"apiKeyHelper": "echo dummy"}).is_subscription


def test_only_what_a_login_may_need_is_taken(login):
    wanted = {"AWS_PROFILE": "work", "HTTPS_PROXY": "http://proxy.invalid", "CLAUDE_CODE_SKIP_BEDROCK_AUTH": "1"}
    others = {"CLAUDE_CODE_SHELL_PREFIX": "x", "CLAUDE_CONFIG_DIR": "x", "HOME": "x", "BASH_ENV": "x"}
    assert login({"env": wanted | others}).binary_variables() == wanted


def test_the_refresh_commands_and_model_names_go_with_the_login(login):
    settings = {"awsAuthRefresh": "a", "gcpAuthRefresh": "b", "modelOverrides": {"c": "d"}}
    passed = login(settings | {"hooks": {}, "permissions": {}, "model": "haiku"}).binary_settings()
    assert json.loads(passed).keys() == settings.keys()


def test_a_gateways_headers_are_kept_beside_ours(login):
    login({"env": {"ANTHROPIC_CUSTOM_HEADERS": "x-team: shop"}}, CLAUDE_CODE_MAX_RETRIES="7")
    given = environment("maker")
    assert given["ANTHROPIC_CUSTOM_HEADERS"] == "x-team: shop\nx-supervisor-role: maker\nx-supervisor-job: job"
    assert "CLAUDE_CODE_MAX_RETRIES" not in given, "the user's own value is inherited"


def test_the_settings_that_gateways_need_are_taken(login):
    values = {"MAX_OUTPUT_TOKENS": "8", "MAX_CONTEXT_TOKENS": "9", "ATTRIBUTION_HEADER": "0", "PROMPT_CACHE_TTL": "5m"}
    wanted = {f"CLAUDE_CODE_{name}": value for name, value in values.items()}
    login({"env": wanted})
    assert environment("maker").items() >= wanted.items()


def test_a_role_with_its_own_endpoint_gets_nothing_of_the_shared_login(login):
    shared = {"ANTHROPIC_CUSTOM_HEADERS": "x-key: shared", "CLAUDE_CODE_USE_BEDROCK": "1", "HTTPS_PROXY": "proxy"}
    login({"env": shared, "apiKeyHelper": "echo shared"}, CLAUDE_CODE_OAUTH_TOKEN="shared", OWN="own-key")
    given = environment("hunter", base_url="http://localhost:1", api_key_env="OWN", context=32_000)
    assert "shared" not in str(given) and "CLAUDE_CODE_USE_BEDROCK" not in given
    assert given["SUPERVISOR_WITHHELD"] == "CLAUDE_CODE_OAUTH_TOKEN"
    assert (given["ANTHROPIC_API_KEY"], given["HTTPS_PROXY"]) == ("own-key", "proxy")
    assert (given["CLAUDE_CODE_MAX_CONTEXT_TOKENS"], given["CLAUDE_CODE_MAX_OUTPUT_TOKENS"]) == ("32000", "8000")


def test_every_endpoint_is_named(login):
    login(ANTHROPIC_API_KEY="dummy", OWN="dummy")
    roles = {"hunter": {"base_url": "http://localhost:1"}, "maker": {}, "verifier": {"api_key_env": "OWN"}}
    assert describe_logins(with_roles(roles), roles) == (
        "the Anthropic API, with an API key; for the hunter, to the gateway at localhost:1, with no key; "
        "for the verifier, to the Anthropic API, with the key in OWN"
    )


@pytest.mark.parametrize(
    ("variables", "words"), [({}, "OWN, which is not set"), ({"OWN": "k", "CLAUDE_CODE_USE_VERTEX": "1"}, "base_url")]
)
def test_a_key_that_cannot_be_used_is_an_error(login, variables, words):
    login(ANTHROPIC_API_KEY="dummy", **variables)
    with pytest.raises(SupervisorError, match=words):
        environment("hunter", api_key_env="OWN")


@pytest.mark.parametrize(
    "table",
    [
        {"base_url": "localhost:4000"},
        {"base_url": "https://me:dummy@host"},
        {"api_key_env": "sk-dummy"},
        {"context": 9},
    ],
)
def test_a_bad_endpoint_is_refused_and_no_key_is_quoted(table):
    with pytest.raises(SupervisorError, match=f"roles.hunter.{next(iter(table))}") as raised:
        config.layer({"roles": {"hunter": table}}, "config")
    assert "dummy" not in str(raised.value)


def test_a_key_does_not_follow_its_role_to_another_address():
    mine = config.layer({"roles": {"hunter": {"base_url": "http://a/v1/", "api_key_env": "A"}}}, "mine")
    assert config.merge(mine, {"roles": {"hunter": {"base_url": "http://a"}}})["roles"]["hunter"]["api_key_env"] == "A"
    assert not config.merge(mine, {"roles": {"hunter": {"base_url": "http://b"}}})["roles"]["hunter"]["api_key_env"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_settings_read_the_same_however_they_were_saved(login, encoding):
    assert login('{"apiKeyHelper": "x"}\r\n'.encode(encoding)).can_renew_its_key


@pytest.mark.parametrize("data", [b'{"env": {"KEY": "dummy"},}', b'["dummy"]', b'{"env": "dummy"}', b'{"dummy\xff'])
def test_broken_settings_stop_the_run_and_are_not_quoted(login, data):
    with pytest.raises(SupervisorError, match=r"settings\.json") as raised:
        login(data)
    assert "dummy" not in str(raised.value)


def test_the_binary_waits_longer_for_a_silent_model_than_stall_does(login):
    login()
    planned = plan().amended({"limits": {"stall": 3600}, "roles": {"hunter": {"model": "m"}}})
    given = binary_environment(login_for(planned, "hunter"), planned, planned.roles["hunter"], "hunter", "job")
    limits = ("API_TIMEOUT_MS", "CLAUDE_STREAM_IDLE_TIMEOUT_MS", "CLAUDE_BYTE_STREAM_IDLE_TIMEOUT_MS")
    assert all(int(given[name]) > 3_600_000 for name in limits)
