"""What a run would do, what it would roughly cost, and how much of it fits its limits. No model is asked.

The figures come from one night on python-jsonpath 1.2.0 in which models played every role, without thinking tokens.
It fixed about 63 bugs in 6,500 lines, and was metered at $7.14.
"""

import math
from dataclasses import dataclass, replace

from agents import prices
from agents.login import describe_logins, login_for
from gate.git.repo import Repo
from gate.plan import Plan, RoleName
from gate.rules.budget import WIND_DOWN
from gate.rules.cells import Coverage
from gate.rules.tally import Tally
from gate.store.home import Store
from gate.store.memory import Memory
from gate.survey.areas import require_source
from gate.survey.sweep_plan import SoFar, plan_sweep
from gate.text import counted, duration, listed, one_line
from supervisor.views.progress import cost_cap_text

BYTES_PER_TOKEN = 4
_SHOWN_AREAS = 10
_ROLES: tuple[RoleName, ...] = ("maker", "verifier", "seeker", "analyzer", "hunter")
# In tokens, as `./dev bench prompts` gives them: what all of a role's requests share, and what each one adds.
_SHARED_PROMPT = {"maker": 4400, "verifier": 3000, "seeker": 2600, "analyzer": 2200, "hunter": 3600}
_OWN_PROMPT = {"maker": 1200, "verifier": 1400, "seeker": 1500, "analyzer": 500, "hunter": 1500}
_LINES_PER_BUG = 100  # in code as buggy as that night's
_RERUNS_PER_BUG = 1 / 4  # cells that run again, or sweep a change, on source that is not in the cache yet
_RANKED_CELLS = 6  # in each round, once an area is ranked: five lenses that fit, and the cell that the others share


@dataclass(frozen=True)
class Pace:
    """How much an agent does before it answers."""

    requests: dict[RoleName, float]  # in one conversation; the verifier has two for each bug
    read: int  # tokens of tool output that each request adds
    written: int  # tokens that each request writes, thinking included
    seconds: float  # for each request, with its tools


MEASURED = Pace({"maker": 2.4, "verifier": 2, "seeker": 2, "analyzer": 3, "hunter": 2.2}, 600, 300, seconds=20)
# The requests above were counted, and the tokens are fitted to that night's bill. The seconds are a guess, and so is
# all of this second pace.
THINKING = replace(MEASURED, written=1500, seconds=60)
_GOAL_REQUESTS = 25  # the most that the maker is expected to need for a goal, which is more work than one fix


@dataclass(frozen=True)
class Estimate:
    usd: float  # if the run finds no bug, and one pass is enough
    per_bug: float


def first_coverage(repo: Repo, plan: Plan) -> Coverage:
    """The sweep as it would begin now."""
    coverage = Coverage()
    if plan.sweeps:
        coverage.planned(plan, plan_sweep(repo, Memory(Store(repo).memory), plan, plan.base, plan.start, SoFar()))
    return coverage


def cost(plan: Plan, coverage: Coverage, pace: Pace = MEASURED) -> Estimate:
    roles = plan.active_roles
    each = {role: _conversation(plan, role, pace) if role in roles else 0 for role in _ROLES}
    usd = sum(_caching(plan, role, _SHARED_PROMPT[role]) for role in roles)
    usd += each["analyzer"] + each["verifier"] + each["seeker"]
    if plan.mode.builds:
        usd += len(plan.tasks) * (each["maker"] + each["verifier"]) or each["maker"]
    tallies = _unfinished(coverage)
    for tally in tallies:
        source, cells = _source_tokens(tally), _likely_cells(plan, tally)
        visits = 2 if cells > 1 and len(tallies) > 1 else 1  # its source leaves the cache after its first cell
        usd += visits * _caching(plan, "hunter", source) + cells * _conversation(plan, "hunter", pace, source)
    if not plan.sweeps:
        return Estimate(usd=usd, per_bug=0)

    source = sum(map(_source_tokens, tallies)) // max(len(tallies), 1)
    rerun = _caching(plan, "hunter", source) + _conversation(plan, "hunter", pace, source)
    per_bug = each["verifier"] + _RERUNS_PER_BUG * rerun
    if plan.mode.has_maker:
        per_bug += each["maker"] + each["verifier"]
    return Estimate(usd=usd, per_bug=per_bug)


def describe(repo: Repo, plan: Plan) -> list[str]:
    limits = plan.limits
    roles = plan.active_roles
    clock = duration(limits.budget) if limits.budget else "no time limit"
    lines = [
        f"Run {plan.name}: {plan.level}, tier {plan.tier}, from {plan.base[:12]}",
        *(f"Check: {check.cmd or f'{check.id} (human-required)'}" for check in plan.checks),
        "Models: " + ", ".join(f"{role} {plan.roles[role].model} ({plan.roles[role].effort})" for role in roles),
        f"Requests go to {describe_logins(plan, roles)}",
        f"Limits: {counted(limits.max_iters, 'pass')}, {clock}, {cost_cap_text(limits)}",
    ]
    if plan.review:
        lines[0] = f"Review {plan.name}: {plan.review.ref} at {plan.start[:12]} against {plan.base[:12]}"
    lines += [f"Task T{number}: {one_line(task.title, 100)}" for number, task in enumerate(plan.tasks, 1)]
    if plan.sweeps:
        require_source(repo, plan)
    coverage = first_coverage(repo, plan)
    if plan.sweeps:
        lines += _sweep(plan, coverage)
    return lines + _estimate(plan, coverage)


def _estimate(plan: Plan, coverage: Coverage) -> list[str]:
    """One range, from a brisk run that finds nothing to a slow one in buggy code, and how much fits the limits."""
    tallies, slow = _unfinished(coverage), THINKING
    bugs = sum(map(_most_bugs, tallies))
    if plan.mode.builds:
        slow = replace(slow, requests=slow.requests | {"maker": _GOAL_REQUESTS})
    least = cost(plan, coverage).usd
    most = cost(plan, coverage, slow).usd + bugs * cost(plan, coverage, THINKING).per_bug
    spread = f"from no bug to {bugs}, with models that think at length" if bugs else "if one pass is enough"
    lines = [f"Estimate: ${least:.2f} to ${most:.2f} at list prices, {spread}."]
    if unknown := sorted({plan.roles[role].model for role in plan.active_roles if prices.is_guess(plan, role)}):
        lines.append(f"No price is known for {listed(unknown)}, so a high guess stands in. Give one under [prices].")
    if not tallies:
        return lines

    limits, cells = plan.limits, sum(_likely_cells(plan, tally) for tally in tallies)
    fits = []
    if limits.budget:
        times = _seconds(plan, MEASURED, cells, 0), _seconds(plan, THINKING, cells, bugs)
        fits.append(f"{_share(limits.budget, *times)} of the sweep fits in {duration(limits.budget)}")
    is_included = all(login_for(plan, role).is_subscription for role in plan.active_roles)
    if (cap := limits.max_budget_usd) and not (is_included and limits.caps_only_the_bill):
        fits.append(f"{_share(cap, least, most)} of the sweep fits the cap of ${cap:.2f}")
    return [*lines, f"Fit: {'; '.join(fits)}."] if fits else lines


def _seconds(plan: Plan, pace: Pace, cells: int, bugs: int) -> float:
    """Hunters and makers work side by side, so the slower of them sets the time."""
    jobs, requests = plan.limits.jobs, pace.requests
    hunting = math.ceil((cells + bugs * _RERUNS_PER_BUG) / jobs) * requests["hunter"]
    fixing = math.ceil(bugs / jobs) * (requests["maker"] + 2 * requests["verifier"])
    return pace.seconds * (requests["analyzer"] + max(hunting, fixing))


def _share(limit: float, least: float, most: float) -> str:
    """How much of the work is done when the run winds down, if all of it needs between `least` and `most`."""
    worst, best = (min(100, int(100 * WIND_DOWN * limit / needed)) if needed else 100 for needed in (most, least))
    if worst == best:
        return "all" if best == 100 else f"{best}%"
    return f"{worst}% to {best}%"


def _sweep(plan: Plan, coverage: Coverage) -> list[str]:
    tallies = [tally for tally in coverage.tallies.values() if tally.looks]
    dry, needed = coverage.progress
    lines = [
        f"Sweep: {plan.sweep}, {counted(needed - dry, 'cell')} to sweep ({dry} already dry) in "
        f"{counted(len(tallies), 'area')}, {plan.limits.jobs} at a time",
        f"Lenses: {', '.join(plan.lenses)}",
    ]
    if (likely := sum(_likely_cells(plan, tally) for tally in tallies)) < needed - dry:
        lines[0] += f"; about {likely} once hunters have ranked the lenses"
    for area in (tally.area for tally in tallies[:_SHOWN_AREAS]):
        lines.append(f"  {area.id}: {counted(len(area.files), 'file')}, {counted(area.lines, 'line')}")
    if len(tallies) > _SHOWN_AREAS:
        lines.append(f"  and {len(tallies) - _SHOWN_AREAS} more")
    if plan.shard:
        lines.append(
            "A shard only hunts and proves. Export it, and give all shards' files to `supervisor sweep --from`."
        )
    if coverage.unswept:
        lines.append("Cannot be swept: " + listed(f"{path} ({why})" for path, why in coverage.unswept.items()))
    return lines


def _cells_left(tally: Tally) -> int:
    dry, needed = tally.progress
    return needed - dry


def _unfinished(coverage: Coverage) -> list[Tally]:
    return [tally for tally in coverage.tallies.values() if _cells_left(tally)]


def _likely_cells(plan: Plan, tally: Tally) -> int:
    """How many cells the area will probably need. Before hunters have ranked its lenses, its tally counts too many."""
    if tally.ranking or not plan.lenses_by_fit:
        return _cells_left(tally)
    return min(_cells_left(tally), _RANKED_CELLS * len({number for _, number in tally.looks}))


def _most_bugs(tally: Tally) -> int:
    """The bugs to expect in buggy code of the area's size. One, if only a change to the area is left to sweep."""
    only_a_change = tally.needs_change_cell and _cells_left(tally) == 1
    return 1 if only_a_change else math.ceil(tally.area.lines / _LINES_PER_BUG)


def _source_tokens(tally: Tally) -> int:
    line_numbers = 5 * tally.area.lines
    return (tally.area.size + line_numbers) // BYTES_PER_TOKEN


def _caching(plan: Plan, role: RoleName, tokens: int) -> float:
    return prices.cost(plan, role, {"cache_creation_input_tokens": tokens})


def _conversation(plan: Plan, role: RoleName, pace: Pace, source: int = 0) -> float:
    """The dollars for one conversation whose shared prompt and source are in the cache.

    Each request writes what is new to the cache, and reads from it all that came before.
    """
    requests, step = pace.requests[role], pace.read + pace.written
    own = _OWN_PROMPT[role] + (requests - 1) * step
    earlier_turns = (requests - 1) * (_OWN_PROMPT[role] + max(requests - 2, 0) * step / 2)
    average = {
        "cache_read_input_tokens": round(_SHARED_PROMPT[role] + source + earlier_turns / requests),
        "cache_creation_input_tokens": round(own / requests),
        "output_tokens": pace.written,
    }
    return requests * prices.cost(plan, role, average)
