"""What a resume may change: the limits, the models and the environment. The goal, checks and policy are frozen."""

import json
import os
import re
from collections.abc import Mapping
from typing import Any

from agents.binary import find_binary
from gate.checkout import environment
from gate.errors import SupervisorError
from gate.git.repo import Repo
from gate.plan import ENVIRONMENT_SETTINGS, Plan
from gate.records import digest
from gate.text import listed
from supervisor.planning.config import merge
from supervisor.planning.tiers import PRESETS, cost_cap

_BY_FLAG = {"limits", "roles", "prices", "claude", "sandbox", "pr_base", "deliver_partial", "signoff", "git_hooks"}
MODEL_SETTINGS = {"roles", "prices"}
_READ_EACH_TIME = {"notify"}
_REF_PREFIXES = ("", "refs/", "refs/heads/", "refs/tags/", "refs/remotes/")


def config_digests(stored: Mapping[str, Any]) -> dict[str, str]:
    """A fingerprint of each setting in the config files, by which a resume tells what was changed since."""
    settings = {key: value for key, value in stored.items() if key not in _READ_EACH_TIME}
    if "roles" in settings:  # their MCP servers are read each time too
        roles = settings["roles"].items()
        settings["roles"] = {role: {**table, "mcp_servers": None} for role, table in roles}
        settings |= {f"roles.{role}": table for role, table in settings["roles"].items()}
    return {key: digest(json.dumps(value, sort_keys=True, default=str)) for key, value in settings.items()}


def amendments(plan: Plan, given: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of the plan that a resume's flags change. A flag for a frozen setting may only repeat its value."""
    stored = plan.model_dump(mode="json")
    taken = _BY_FLAG | ENVIRONMENT_SETTINGS
    if frozen := [key for key in given if key not in taken and not _repeats(plan, stored, key, given[key])]:
        names = listed(key.replace("_", "-") for key in frozen)
        raise SupervisorError(
            f"The run {plan.name} has begun, so its {names} {'is' if len(frozen) == 1 else 'are'} frozen. "
            f"Drop that flag, or start a new run from its work with --base {plan.branch}."
        )
    changes = {key: value for key, value in given.items() if key in _BY_FLAG}
    if "claude" in changes:
        changes["claude"] = str(find_binary(changes["claude"]))
    chosen_cap = given.get("limits", {}).get("max_budget_usd")
    predates_default_cap = plan.limits.max_budget_usd is None and plan.limits.cost_cap_set_by is None
    if chosen_cap or predates_default_cap:
        changes = merge(changes, {"limits": cost_cap(plan.tier, chosen_cap)})
    return merge({key: stored[key] for key in changes}, changes)


def _repeats(plan: Plan, stored: Mapping[str, Any], key: str, value: Any) -> bool:
    """Whether a flag says only what the plan says already."""
    match key:
        case "checks":
            return [check.get("cmd") for check in value] == [check.cmd for check in plan.checks]
        case "lens":
            return set(value) == set(plan.lenses)
        case "shard":
            return tuple(value) == plan.shard
        case "seekers":
            return bool(value == {"on": plan.seekers_on})
        case "oracle":
            return bool(merge(stored["oracle"], value) == stored["oracle"])
        case "dir":
            return bool(value == (plan.dir or "."))
        case "container":
            return bool(plan.image)
        case "base":
            return _names_the_base(plan, value)
        case "spec":
            return bool(os.path.basename(value) == os.path.basename(plan.spec or value))
        case "denylist":
            return set(value) <= set(plan.denylist)
    return key in _READ_EACH_TIME or bool(stored.get(key) == value)


def _names_the_base(plan: Plan, ref: str) -> bool:
    is_commit_id = re.fullmatch(r"[0-9a-f]{4,}", ref) is not None and plan.base.startswith(ref)
    return is_commit_id or any(prefix + ref == plan.base_ref for prefix in _REF_PREFIXES)


def mended_environment(repo: Repo, plan: Plan, given: Mapping[str, Any], stored: Mapping[str, Any]) -> dict[str, Any]:
    """The environment's settings that flags or the config files have changed, as amendments.

    A config value that has not changed is not taken: a flag may have overruled it when the run began.
    """
    edited = _edited(plan, stored) & ENVIRONMENT_SETTINGS
    wanted = {key: stored.get(key, Plan.model_fields[key].default) for key in edited}
    wanted |= {key: value for key, value in given.items() if key in ENVIRONMENT_SETTINGS}
    if not wanted:
        return {}
    before = plan.model_dump(mode="json")
    after = environment.with_secrets_masked(plan.amended(wanted), repo).model_dump(mode="json")
    changes = {key: after[key] for key in [*wanted, "not_secret"] if after[key] != before[key]}
    if edited and plan.config_digests is not None:
        kept = {key: value for key, value in plan.config_digests.items() if key not in edited}
        changes["config_digests"] = kept | config_digests({key: stored[key] for key in edited if key in stored})
    return changes


def mended_models(plan: Plan, given: Mapping[str, Any], stored: Mapping[str, Any]) -> dict[str, Any]:
    """The roles and prices that the config files have changed, as amendments. Flags still win.

    So a run that ended on a wrong address or a useless model can go on once that is mended. A role whose table has
    not changed stays as it is, since a flag may have overruled that table when the run began.
    """
    edited = _edited(plan, stored)
    if plan.config_digests is None or edited.isdisjoint(MODEL_SETTINGS):
        return {}
    changes = plan.model_dump(mode="json", include=MODEL_SETTINGS)
    if "prices" in edited:
        changes["prices"] = stored.get("prices", {})
    for name, usual in PRESETS[plan.tier].roles.items():
        if {"roles", f"roles.{name}"} <= edited:
            table = stored.get("roles", {}).get(name, {})
            changes["roles"][name] = {key: table.get(key) or value for key, value in usual}
    changes = merge(changes, {key: given[key] for key in MODEL_SETTINGS & given.keys()})
    kept = {key: value for key, value in plan.config_digests.items() if not _is_about_models(key)}
    followed = {key: value for key, value in config_digests(stored).items() if _is_about_models(key)}
    return changes | {"config_digests": kept | followed}


def _is_about_models(key: str) -> bool:
    return key.partition(".")[0] in MODEL_SETTINGS


def frozen_in_config(plan: Plan, given: Mapping[str, Any], stored: Mapping[str, Any]) -> str | None:
    """A warning that names the settings whose change in the config files this run does not follow."""
    if plan.config_digests is None:
        return None
    edited = _edited(plan, stored) - ENVIRONMENT_SETTINGS - given.keys()
    ignored = sorted(key for key in edited if not _is_about_models(key))
    if not ignored:
        return None
    warning = f"The config has changed since this run began. These settings are frozen for it: {listed(ignored, 30)}."
    if by_flag := [key for key in ignored if key in _BY_FLAG]:
        warning += f" A resume takes {listed(by_flag)} from flags only."
    return warning


def _edited(plan: Plan, stored: Mapping[str, Any]) -> set[str]:
    """The config keys that were edited since the run began. For a run that has no record of that, all that are set."""
    then, now = plan.config_digests or {}, config_digests(stored)
    return {key for key in then.keys() | now.keys() if then.get(key) != now.get(key)}
