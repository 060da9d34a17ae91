"""What a run would do and roughly cost, worked out with no model."""

from dataclasses import dataclass

from agents.prices import list_price
from gate.events import Estimated
from gate.git.repo import Repo
from gate.plan import Plan, RoleName
from gate.rules.cells import Coverage
from gate.rules.tally import Tally
from gate.store.home import Store
from gate.store.memory import Memory
from gate.survey.areas import require_source
from gate.survey.sweep_plan import SoFar, plan_sweep
from gate.text import counted, duration, listed

BYTES_PER_TOKEN = 4
_SHOWN_AREAS = 10
_ROLES: tuple[RoleName, ...] = ("maker", "verifier", "seeker", "analyzer", "hunter")
# In tokens, as `./dev bench prompts` gives them: what all of a role's requests share, and what each one adds.
_SHARED_PROMPT = {"maker": 4400, "verifier": 3000, "seeker": 2600, "analyzer": 2200, "hunter": 3600}
_OWN_PROMPT = {"maker": 1000, "verifier": 1000, "seeker": 1500, "analyzer": 500, "hunter": 1200}


@dataclass(frozen=True)
class Pace:
    """How much an agent does before it answers."""

    requests: dict[RoleName, int]
    read: int  # tokens of tool output that each request adds
    written: int  # tokens that each request writes


# The first is the benchmark's scripted night, so it is measured. The second is a guess at a real model's worst.
BRISK = Pace({"maker": 2, "verifier": 1, "seeker": 1, "analyzer": 1, "hunter": 3}, read=100, written=40)
THOROUGH = Pace({"maker": 25, "verifier": 10, "seeker": 10, "analyzer": 10, "hunter": 10}, read=1500, written=400)


def first_coverage(repo: Repo, plan: Plan) -> Coverage:
    """The sweep as it would begin now."""
    coverage = Coverage()
    if plan.sweeps:
        coverage.planned(plan, plan_sweep(repo, Memory(Store(repo).memory), plan, plan.base, plan.start, SoFar()))
    return coverage


def cost(plan: Plan, coverage: Coverage, pace: Pace = BRISK) -> Estimated:
    """Of the run if it finds no bug and one pass is enough, and of each bug on top."""
    roles = [role for role in _ROLES if _takes_part(plan, role)]
    each = {role: _conversation(plan, role, pace) if role in roles else 0 for role in _ROLES}
    usd = sum(_caching(plan, role, _SHARED_PROMPT[role]) for role in roles)
    usd += each["analyzer"] + each["verifier"] + each["seeker"]
    if plan.goal_is_task:
        usd += each["maker"]
    tallies = [tally for tally in coverage.tallies.values() if _cells_left(tally)]
    for tally in tallies:
        source = _source_tokens(tally)
        usd += _caching(plan, "hunter", source) + _cells_left(tally) * _conversation(plan, "hunter", pace, source)
    if not plan.sweeps:
        return Estimated(usd=usd, per_bug=0)

    # A bug is ruled on. About one in three sends its cell round again, or brings a change cell, on new source.
    source = sum(map(_source_tokens, tallies)) // max(len(tallies), 1)
    per_bug = each["verifier"] + (_caching(plan, "hunter", source) + _conversation(plan, "hunter", pace, source)) / 3
    if plan.has_maker:
        per_bug += each["maker"] + each["verifier"] + each["seeker"]
    return Estimated(usd=usd, per_bug=per_bug)


def describe(repo: Repo, plan: Plan) -> list[str]:
    limits = plan.limits
    roles = [role for role in _ROLES if _takes_part(plan, role)]
    clock = duration(limits.budget) if limits.budget else "no time limit"
    money = f"${limits.max_budget_usd:.2f}" if limits.max_budget_usd else "no cost cap"
    lines = [
        f"Run {plan.name}: {plan.level}, tier {plan.tier}, from {plan.base[:12]}",
        *(f"Check: {check.cmd or f'{check.id} (human-required)'}" for check in plan.checks),
        "Models: " + ", ".join(f"{role} {plan.roles[role].model} ({plan.roles[role].effort})" for role in roles),
        f"Limits: {counted(limits.max_iters, 'pass')}, {clock}, {money}",
    ]
    if plan.review:
        lines[0] = f"Review {plan.name}: {plan.review.ref} at {plan.start[:12]} against {plan.base[:12]}"
    if plan.sweeps:
        require_source(repo, plan)
    coverage = first_coverage(repo, plan)
    if plan.sweeps:
        lines += _sweep(plan, coverage)
    return [
        *lines,
        f"Estimate: about {_in_words(plan, cost(plan, coverage))}.",
        "It assumes list prices, a warm prompt cache, and agents that answer within three steps. A model that probes "
        f"and writes at length costs more: up to about {_in_words(plan, cost(plan, coverage, THOROUGH))}. "
        "Only --max-budget-usd is a limit.",
    ]


def _in_words(plan: Plan, estimated: Estimated) -> str:
    if plan.sweeps:
        return f"${estimated.usd:.2f}, and ${estimated.per_bug:.2f} more for each bug"
    return f"${estimated.usd:.2f} if one pass is enough"


def _takes_part(plan: Plan, role: RoleName) -> bool:
    present = {"hunter": plan.sweeps, "maker": plan.has_maker, "seeker": plan.judges_change and plan.seekers_on}
    return present.get(role, True)


def _sweep(plan: Plan, coverage: Coverage) -> list[str]:
    tallies = [tally for tally in coverage.tallies.values() if tally.looks]
    dry, needed = coverage.progress
    lines = [
        f"Sweep: {plan.sweep}, {counted(needed - dry, 'cell')} to sweep ({dry} already dry) in "
        f"{counted(len(tallies), 'area')}, {plan.limits.jobs} at a time",
        f"Lenses: {', '.join(plan.lenses)}",
    ]
    for area in (tally.area for tally in tallies[:_SHOWN_AREAS]):
        lines.append(f"  {area.id}: {counted(len(area.files), 'file')}, {counted(area.lines, 'line')}")
    if len(tallies) > _SHOWN_AREAS:
        lines.append(f"  and {len(tallies) - _SHOWN_AREAS} more")
    if coverage.unswept:
        lines.append("Cannot be swept: " + listed(f"{path} ({why})" for path, why in coverage.unswept.items()))
    return lines


def _cells_left(tally: Tally) -> int:
    dry, needed = tally.progress
    return needed - dry


def _source_tokens(tally: Tally) -> int:
    line_numbers = 5 * tally.area.lines
    return (tally.area.size + line_numbers) // BYTES_PER_TOKEN


def _caching(plan: Plan, role: RoleName, tokens: int) -> float:
    return list_price(plan.roles[role].model, {"cache_creation_input_tokens": tokens})


def _conversation(plan: Plan, role: RoleName, pace: Pace, source: int = 0) -> float:
    """With the shared prompt and the source already in the cache. Each request reads all that came before it."""
    requests, step = pace.requests[role], pace.read + pace.written
    contexts = [_OWN_PROMPT[role] + number * step for number in range(requests)]
    usages = [{"cache_read_input_tokens": _SHARED_PROMPT[role] + source + earlier} for earlier in [0, *contexts[:-1]]]
    usages.append({"cache_creation_input_tokens": contexts[-1], "output_tokens": requests * pace.written})
    return sum(list_price(plan.roles[role].model, usage) for usage in usages)
