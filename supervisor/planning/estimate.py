"""What a run would do and roughly cost, worked out with no model."""

from agents.meter import list_price
from gate.events import AreasPlanned
from gate.git.repo import Repo
from gate.plan import Plan, RoleName
from gate.rules.cells import Coverage
from gate.store.home import Store
from gate.store.memory import Memory
from gate.survey.areas import plan_areas, require_source
from gate.text import counted, duration

_TOKENS_PER_LINE = 12
_SHOWN_AREAS = 10
# Guesses, not measurements: the requests in one conversation, the tokens in its context, and the tokens written.
_SHAPES: dict[RoleName, tuple[int, int, int]] = {
    "maker": (25, 50_000, 10_000),
    "verifier": (10, 30_000, 4_000),
    "seeker": (10, 30_000, 4_000),
    "analyzer": (10, 40_000, 2_000),
    "hunter": (10, 8_000, 4_000),
}


def _first_coverage(repo: Repo, plan: Plan) -> Coverage:
    require_source(repo, plan)
    areas = plan_areas(repo, plan, plan.base, {})
    coverage, remembered = Coverage(), Memory(Store(repo).memory).dry(plan, areas)
    coverage.planned(plan, AreasPlanned(commit=plan.base, changed=tuple(areas), remembered=remembered))
    return coverage


def describe(repo: Repo, plan: Plan) -> list[str]:
    limits = plan.limits
    roles = [role for role in _SHAPES if _takes_part(plan, role)]
    clock = duration(limits.budget) if limits.budget else "no time limit"
    money = f"${limits.max_budget_usd:.2f}" if limits.max_budget_usd else "no cost cap"
    lines = [
        f"Run {plan.name}: {plan.level}, tier {plan.tier}, from {plan.base[:12]}",
        *(f"Check: {check.cmd or f'{check.id} (human-required)'}" for check in plan.checks),
        "Models: " + ", ".join(f"{role} {plan.roles[role].model} ({plan.roles[role].effort})" for role in roles),
        f"Limits: {counted(limits.max_iters, 'pass')}, {clock}, {money}",
    ]
    cost = {role: _conversation(plan, role) for role in roles}
    reviewed_pass = sum(cost.get(role, 0) for role in ("maker", "verifier", "seeker"))
    if not plan.sweeps:
        lines.append(f"Estimate: about ${cost['analyzer'] + reviewed_pass:.2f} if one pass is enough.")
    else:
        sweep_lines, hunting = _sweep(repo, plan)
        total = hunting + cost["analyzer"] + reviewed_pass
        lines += [*sweep_lines, f"Estimate: about ${total:.2f}, and ${reviewed_pass:.2f} more for each bug."]
    shapes = ", ".join(f"{role} {_SHAPES[role][0]} over {_SHAPES[role][1] // 1000}k" for role in roles)
    return [
        *lines,
        f"It assumes list prices, a warm prompt cache, {_TOKENS_PER_LINE} tokens a line of an area, and these requests "
        f"over tokens of context: {shapes}. Those are guesses; --max-budget-usd is the real limit.",
    ]


def _takes_part(plan: Plan, role: RoleName) -> bool:
    absent = {
        "hunter": not plan.sweeps,
        "maker": not plan.has_maker,
        "seeker": not plan.judges_change or not plan.seekers_on,
    }
    return not absent.get(role, False)


def _sweep(repo: Repo, plan: Plan) -> tuple[list[str], float]:
    coverage = _first_coverage(repo, plan)
    tallies = [tally for tally in coverage.tallies.values() if tally.bar]
    dry, needed = coverage.progress
    lines = [
        f"Sweep: {plan.sweep}, {counted(needed - dry, 'cell')} to sweep ({dry} already dry) in "
        f"{counted(len(tallies), 'area')}, {plan.limits.jobs} at a time",
        f"Lenses: {', '.join(plan.lenses)}",
        *(
            f"  {t.area.id}: {counted(len(t.area.files), 'file')}, {counted(t.area.lines, 'line')}"
            for t in tallies[:_SHOWN_AREAS]
        ),
    ]
    if len(tallies) > _SHOWN_AREAS:
        lines.append(f"  and {len(tallies) - _SHOWN_AREAS} more")
    each = ((max(0, t.bar - len(t.dry)), _conversation(plan, "hunter", t.area.lines)) for t in tallies)
    return lines, sum(cells * price for cells, price in each)


def _conversation(plan: Plan, role: RoleName, lines: int = 0) -> float:
    requests, context, written = _SHAPES[role]
    context += lines * _TOKENS_PER_LINE
    usage = {"cache_creation_input_tokens": context, "cache_read_input_tokens": context * requests}
    return list_price(plan.roles[role].model, usage | {"output_tokens": written})
