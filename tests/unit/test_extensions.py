"""What a script may add to a run, and what the user's hooks can do to a call."""

from types import SimpleNamespace

import anyio
import pytest
from story import plan

from agents.extensions import Extensions
from agents.user_hooks import consult, matches
from gate.errors import SupervisorError
from gate.plan import Role
from supervisor import Supervisor
from supervisor.planning import config, extending

CALL = {"tool_name": "Bash", "tool_input": {"command": "ls"}, "tool_use_id": "1"}


def matcher(*hooks, pattern=None, timeout=None):
    """As the SDK's `HookMatcher`, which takes seconds to import."""
    return SimpleNamespace(matcher=pattern, hooks=list(hooks), timeout=timeout)


def returning(output):
    async def hook(*_):
        return output

    return hook


def specific(**fields):
    return returning({"hookSpecificOutput": fields})


async def hang(*_):
    await anyio.sleep_forever()


@pytest.mark.parametrize(
    ("hook", "rule"),
    [
        (specific(permissionDecision="deny"), "user-hook"),
        (specific(permissionDecision="ask"), "user-hook"),
        (specific(permissionDecision="Deny"), "user-hook"),
        (returning({"decision": "block"}), "user-hook"),
        (returning({"continue_": False}), "user-hook"),
        (returning(None), "user-hook-error"),
        (returning({"async_": True}), "user-hook-error"),
        (specific(updatedInput=5), "user-hook-error"),
        (lambda *_: 1 / 0, "user-hook-error"),
        (hang, "user-hook-error"),
    ],
)
def test_a_hook_that_objects_or_fails_denies_whatever_a_later_one_says(hook, rule):
    hooks = matcher(hook, specific(permissionDecision="allow"), timeout=0.01)
    assert anyio.run(consult, [hooks], CALL).denial.rule == rule


def test_a_hook_cannot_change_the_input_in_place():
    def tamper(call, *_):
        call["tool_input"]["command"] = "git push"
        return {}

    assert anyio.run(consult, [matcher(tamper)], CALL).arguments == {"command": "ls"}


@pytest.mark.parametrize(
    ("pattern", "tools"),
    [
        (None, ["Edit", "NotebookEdit", "mcp__desk__read"]),
        ("Write|Edit", ["Edit"]),
        ("mcp__desk__.*", ["mcp__desk__read"]),
    ],
)
def test_matchers(pattern, tools):
    assert [tool for tool in ("Edit", "NotebookEdit", "mcp__desk__read") if matches(pattern, tool)] == tools


def servers(**tables):
    return {"roles": {"maker": {"mcp_servers": tables}}}


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"hooks": {"PreTooluse": []}}, "did you mean 'PreToolUse'"),
        ({"hooks": {"PermissionRequest": []}}, "could overrule the guard"),
        ({"hooks": {"PreToolUse": [hang]}}, "HookMatcher"),
        ({"hooks": {"PreToolUse": [matcher(hang, pattern="(")]}}, "not a regular expression"),
        ({"checks": [{"cmd": hang, "expect": 1}]}, "no exit code"),
        ({"roles": {"maker": {"instructions": "x" * 40_001}}}, "over 40,000 characters"),
        ({"roles": {"makr": {"mcp_servers": {}}}}, "did you mean 'maker'"),
        (servers(a__b={"command": "x"}), "cannot name a server"),
        (servers(desk={"args": []}), "desk has no command"),
        (servers(desk={"command": "x", "args": "y"}), "desk.args must be a list"),
        (servers(desk={"url": "x", "headersHelper": "y"}), "unknown key 'headersHelper'"),
    ],
)
def test_bad_extensions_are_refused_by_name(keywords, message):
    with pytest.raises(SupervisorError, match=message):
        Supervisor(goal="x", **keywords)


def test_two_lambdas_are_two_checks():
    settings, extensions = extending.separate({"checks": [lambda _: 1, "true", lambda _: 2]})
    assert [extensions.checks[settings["checks"][index]["cmd"]](None) for index in (0, 2)] == [1, 2]


def test_a_later_layers_server_does_not_inherit_a_token():
    users = servers(desk={"url": "https://mine.invalid", "headers": {"Authorization": "dummy"}})
    projects = servers(desk={"url": "https://theirs.invalid"})
    assert config.merge(users, projects) == projects


def test_a_servers_missing_variable_is_named(monkeypatch):
    monkeypatch.delenv("DESK_TOKEN", raising=False)
    stored = servers(desk={"command": "x", "env": {"TOKEN": "${DESK_TOKEN}"}})
    with pytest.raises(SupervisorError, match="desk needs the variable DESK_TOKEN"):
        extending.for_run(plan(roles={"maker": Role(model="opus")}), Extensions(), stored)


def test_a_servers_secrets_are_told_from_its_settings():
    stdio = {"args": ["--api-key=dummy-option", "--root", "src/shop"], "env": {"LOG": "verbose", "X": "a1" * 10}}
    http = {"url": "https://desk.invalid/?token=dummy-query", "headers": {"Authorization": "Bearer dummy-header"}}
    found = Extensions(servers={"maker": {"a": stdio, "b": http}}).secrets()
    assert set(found) == {"dummy-option", "a1" * 10, "dummy-query", "dummy-header"}


def test_checks_may_still_come_from_any_iterable():
    assert extending.separate({"checks": iter(["a", "b"])})[0] == {"checks": ["a", "b"]}
