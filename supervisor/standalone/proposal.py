"""Asks the intake agent to propose a run. It only reads, and nothing that it proposes is run here."""

import re
from collections.abc import Collection
from functools import partial
from typing import Any

import anyio
from anyio.to_thread import run_sync

from agents import hunter, intake
from agents.extensions import Extensions
from agents.request import Answer
from gate.errors import SupervisorError
from gate.events import Created, Started
from gate.filekinds import is_config_file, is_dependency_file
from gate.git.repo import Repo
from gate.plan import Plan
from gate.records import WorkKind
from gate.store.journal import Journal
from gate.text import one_line, plain
from supervisor.engine.run import Run
from supervisor.planning import config, extending
from supervisor.standalone.recheck import scratch

_SWEEPS = {"quick": "none", "thorough": "until-dry", "overnight": "exhaustive"}
_FILES = 150
_TIMEOUT = 600  # a person is waiting


async def propose(plan: Plan, repo: Repo) -> tuple[intake.Proposal, float]:
    """Returns the intake agent's proposal, and the dollars that it cost."""
    async with scratch(plan, repo) as checkouts:
        with Journal.create(checkouts.folder.journal, Created(plan=plan), checkouts.redact) as journal:
            journal.append(Started())
            run, checkout = Run(journal, checkouts), checkouts.get("intake")
            run.extend(extending.for_run(plan, Extensions(), config.from_files(repo.root, plan.dir)))
            await checkout.sync(plan.base)
            request = intake.request(
                plan.goal, await run_sync(_telling_files, repo, plan.base), checkouts.carried.paths
            )
            proposal = None
            with anyio.move_on_after(_TIMEOUT), run.gate.working(WorkKind.PROPOSAL, plan.base) as work:
                proposal = await run.ask(request, checkout, work, partial(Answer.parsed, reply=intake.Proposal))
            streaks = journal.state.shift.streaks
            if proposal is None:
                why = streaks.credentials or streaks.last_failure.get("intake", "the API gave no answer in time")
                raise SupervisorError(f"The intake agent made no proposal: {why} Try again, or give --check yourself.")
            return proposal, journal.state.budget.usd


def _telling_files(repo: Repo, commit: str) -> list[str]:
    """The files that say most about how a project is built and tested: CI, config, manifests and top-level files."""
    paths = [p for p in repo.entries(commit) if "/" not in p or is_config_file(p) or is_dependency_file(p)]
    return sorted(paths, key=lambda path: (not path.startswith(".github/"), path.count("/")))[:_FILES]


def as_options(proposal: intake.Proposal) -> dict[str, Any]:
    """The proposal as settings. Its text is bounded and free of control codes, so what is shown is what would run."""
    briefs = {
        re.sub(r"[^a-z0-9]+", "-", lens.name.lower()).strip("-")[:60]: lens.brief[:2000] for lens in proposal.lenses
    }
    briefs = {
        name: "" if name in hunter.catalogue() else plain(brief).strip() for name, brief in briefs.items() if name
    }
    lenses = {name: brief for name, brief in briefs.items() if brief or name in hunter.catalogue()}
    options = {
        "checks": [plain(check).strip() for check in proposal.checks[:8] if plain(check).strip()],
        "setup": plain(proposal.setup or "").strip(),
        "criteria": [one_line(criterion, 500) for criterion in proposal.criteria[:8] if one_line(criterion)],
        "level": proposal.level,
        "sweep": _SWEEPS[proposal.depth],
        "hunts_only": proposal.hunts_only,
        "lenses": {name: brief for name, brief in lenses.items() if brief},
        "lens": list(lenses),
    }
    return {key: value for key, value in options.items() if value}


def settled(options: dict[str, Any], stated: Collection[str]) -> dict[str, Any]:
    """Makes the proposed sweep and lenses fit the final level and depth. `stated` names what the user gave."""
    options = dict(options)
    only_hunts = options.get("hunts_only") or options.get("level") == "L1"
    if only_hunts and options.get("sweep") == "none" and "sweep" not in stated:
        options["sweep"] = "until-dry"
    if options.get("sweep") != "until-dry" and "lens" not in stated:  # an exhaustive sweep keeps the whole catalogue
        options.pop("lens", None)
    return options


def sweep_for(depth: str) -> str:
    return _SWEEPS[depth]


def depth_of(sweep: str) -> str:
    return next(depth for depth, mode in _SWEEPS.items() if mode == sweep)
