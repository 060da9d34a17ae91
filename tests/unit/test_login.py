"""What is taken from Claude Code's settings, and how the login is named to the person."""

import json
import os

import pytest

from agents.binary import binary_environment
from agents.login import Login
from gate.errors import SupervisorError

SETTINGS = " (from Claude Code's settings)"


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
    found = login({"env": {"ANTHROPIC_CUSTOM_HEADERS": "x-team: shop"}})
    headers = binary_environment(found, "maker", "pass", "high", 600)["ANTHROPIC_CUSTOM_HEADERS"]
    assert headers.startswith("x-team: shop\nx-supervisor-role: maker")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_settings_read_the_same_however_they_were_saved(login, encoding):
    assert login('{"apiKeyHelper": "x"}\r\n'.encode(encoding)).can_renew_its_key


@pytest.mark.parametrize("data", [b'{"env": {"KEY": "dummy"},}', b'["dummy"]', b'{"env": "dummy"}', b'{"dummy\xff'])
def test_broken_settings_stop_the_run_and_are_not_quoted(login, data):
    with pytest.raises(SupervisorError, match=r"settings\.json") as raised:
        login(data)
    assert "dummy" not in str(raised.value)
