"""Turns settings into a plan, refusing bad input before anything is created."""

import os
import re
from pathlib import Path
from typing import Any

from agents.binary import find_binary
from agents.hunter import catalogue
from gate.checkout import environment
from gate.errors import SupervisorError
from gate.files import inside
from gate.git.repo import Repo
from gate.plan import SWEEP_GOAL, Check, Limits, OraclePolicy, Plan, require_whole
from gate.redaction import Redactor
from gate.store.home import Store
from gate.store.memory import Memory
from gate.text import plain
from supervisor.planning.config import Settings, merge, read_text
from supervisor.planning.folders import find_dir, from_root
from supervisor.planning.tiers import PRESETS, cost_cap
from supervisor.planning.values import nearest

NIGHT = 8 * 3600
_SPEC_BYTES = 200_000
_AS_GIVEN = {"prices", "criteria", "tier", "scope", "shard", "fresh", "may_edit", "carry", "env_file"}
_AS_GIVEN |= {"pass_env", "denylist", "strict", "strict_allow", "sandbox", "image", "network", "pr_base"}
_AS_GIVEN |= {"deliver_partial", "min_severity", "lend", "reach", "known_failures", "signoff", "git_hooks"}


def make_plan(repo: Repo, name: str, settings: Settings, cwd: Path) -> Plan:
    if settings.goal is None:
        raise SupervisorError('A new run needs a goal. Add --goal "what should be true afterwards", or --tasks FILE.')
    require_whole("The goal", settings.goal)
    require_whole("The list of criteria", "".join(settings.criteria))
    require_one_sandbox(settings)
    preset = PRESETS[settings.tier]
    hunts_only = settings.hunts_only or settings.goal == SWEEP_GOAL or settings.level == "L1"
    if settings.shard and settings.sweep not in (None, "none") and not hunts_only:
        raise SupervisorError("A shard only hunts, so it cannot build a goal. Use `supervisor sweep --shard`.")
    sweep = settings.sweep or ("until-dry" if hunts_only else "none")
    roles = {role: model.model_dump() for role, model in preset.roles.items()}
    plan = Plan(
        dir=_dir(repo, settings),
        setup=settings.setup,
        name=name,
        repo=str(repo.root),
        base=resolve_base(repo, settings.base),
        base_ref=_base_ref(repo, settings.base),
        goal=plain(settings.goal),
        goal_is_task=not hunts_only,
        checks=_checks(settings),
        roles=merge(roles, settings.model_dump(exclude_none=True)["roles"]),  # type: ignore[arg-type]
        limits=_limits(settings, sweeps=sweep != "none"),
        sweep=sweep,
        lenses=() if sweep == "none" else _lenses(repo, settings),
        lenses_by_fit=not _named_lenses(settings),
        briefs={lens: brief for lens, brief in settings.lenses.items() if brief},
        shards_by_area=True,
        level="L1" if settings.shard and hunts_only else settings.level,  # `sweep --from` fixes for all shards
        dry_sweeps=preset.dry_sweeps,
        seekers_on=settings.seekers.on,
        oracle=OraclePolicy.model_validate(settings.oracle.model_dump()),
        claude=settings.claude and str(find_binary(settings.claude)),
        **_spec(repo, settings.spec, cwd),
        **settings.model_dump(include=_AS_GIVEN),
    )
    return environment.with_secrets_masked(plan, repo)


def _limits(settings: Settings, sweeps: bool) -> Limits:
    preset, chosen_cap = PRESETS[settings.tier], settings.limits.max_budget_usd
    defaults = {"max_iters": preset.sweep_passes if sweeps else preset.task_passes, "jobs": preset.jobs}
    if sweeps and chosen_cap in (None, "none"):
        defaults["budget"] = NIGHT
    given = settings.limits.model_dump(exclude_none=True)
    return Limits.model_validate(defaults | given | cost_cap(settings.tier, chosen_cap))


def require_one_sandbox(settings: Settings) -> None:
    if settings.network not in (None, "none", "host") and not settings.image:
        raise SupervisorError(
            f'network: {settings.network!r} can only name a container\'s network. Use "none" or "host", or add '
            "--container. To allow single hosts, use `reach`."
        )
    if settings.container and not settings.image:
        raise SupervisorError("--container needs --image NAME: an image with bash and the project's toolchain.")
    if settings.image and settings.sandbox == "off":
        raise SupervisorError("--sandbox off contradicts --container. Drop one of them.")


def resolve_base(repo: Repo, ref: str) -> str:
    if commit := repo.resolve(ref):
        return commit
    if ref == "HEAD":
        raise SupervisorError("This repository has no commits, and a run starts from one. Commit your files first.")
    raise SupervisorError(f"--base: {ref!r} is not a commit in this repository. Give a branch, tag or commit id.")


def _base_ref(repo: Repo, ref: str) -> str:
    """The whole ref of the base's branch, or else its commit. So `--rebase` follows it wherever HEAD has gone since."""
    full = repo.text(
        "rev-parse", "--verify", "--quiet", "--symbolic-full-name", "--end-of-options", ref, ok=(0, 1, 128)
    )
    return full if full.startswith("refs/") else resolve_base(repo, ref)


def _dir(repo: Repo, settings: Settings) -> str:
    folder = find_dir(repo.root, repo.root, settings.dir or ".")
    if folder and not any(inside(path, [folder]) for path in repo.entries(resolve_base(repo, settings.base))):
        raise SupervisorError(f"dir: {folder} holds no file of {settings.base}. A run works from commits: commit it.")
    return folder


def _checks(settings: Settings) -> tuple[Check, ...]:
    if not settings.checks:
        raise SupervisorError('There is no check, so nothing could prove the goal. Add one, as in --check "pytest -q".')
    checks: dict[str, Check] = {}
    for number, table in enumerate(settings.checks, 1):
        name = table.id or f"check-{number}"
        if name in checks:
            raise SupervisorError(f"Two checks have the id {name!r}. Give each its own.")
        checks[name] = Check.model_validate(table.model_dump(exclude_none=True) | {"id": name})
    return tuple(checks.values())


def _lenses(repo: Repo, settings: Settings) -> tuple[str, ...]:
    own = [name for name, brief in settings.lenses.items() if brief]
    for name in own:
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", name):
            raise SupervisorError(f"lenses: {name!r} cannot name a lens. Use letters, digits and hyphens.")
    known = list(dict.fromkeys([*own, *catalogue()]))
    chosen = _named_lenses(settings)
    for name in chosen:
        if name not in known:
            raise SupervisorError(f"--lens: unknown lens {name!r}{nearest(name, known)}")
    if not chosen or settings.fresh:
        return tuple(dict.fromkeys(chosen or known))
    return tuple(Memory(Store(repo).memory).least_recent_first(dict.fromkeys(chosen)))


def _named_lenses(settings: Settings) -> list[str]:
    named = settings.lens or [name for name, brief in settings.lenses.items() if not brief]
    return [name.strip().lower() for names in named for name in names.split(",")]


def _spec(repo: Repo, spec: str | None, cwd: Path) -> dict[str, Any]:
    if spec is None:
        return {}
    path = next((path for path in (cwd / spec, repo.root / spec) if path.is_file()), None)
    if path is None:
        raise SupervisorError(
            f"--spec: there is no file {spec}. Give its path from here or from the repository's root."
        )
    if path.stat().st_size > _SPEC_BYTES:
        raise SupervisorError(f"--spec: {spec} is over {_SPEC_BYTES:,} bytes, and every agent reads it. Shorten it.")
    return {"spec": from_root(repo.root, path), "spec_text": read_text(path)}


def slug(goal: str) -> str:
    """A run's name, made from the first words of its goal."""
    return "-".join(re.findall(r"[a-z0-9]+", Redactor.of(os.environ)(goal).lower())[:5])[:40].rstrip("-") or "run"
