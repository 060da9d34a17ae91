"""An exhaustive night on one file of 1,500 lines, in which three lenses find four bugs each, and all are fixed."""

import re
from collections import Counter

from billing import charges
from harness import DONE, ending, statuses

from agents import prices
from gate.git.repo import Repo
from gate.store.journal import Journal
from supervisor.planning.estimate import BYTES_PER_TOKEN, Pace, cost, first_coverage
from supervisor.testing import bash, claim, read, reply, tool

LINES = 1500
BUGGY_LINES = {
    lens: range(first, LINES, 375) for lens, first in (("boundary", 20), ("api-contract", 140), ("error-handling", 260))
}
BUGS = sum(map(len, BUGGY_LINES.values()))
# What the script below does. Given this pace, the estimate's arithmetic must come near the bill.
PACE = Pace({"maker": 2, "verifier": 1, "seeker": 1, "analyzer": 1, "hunter": 3}, read=100, written=40, seconds=1)
BASELINE_BILL = 29e6  # bytes of billed input, over all roles, that the engine at d34f9fe took for such a night


def source():
    lines = {number: f"def fee_{number}(weight): return weight * {number} // 1000" for number in range(1, LINES + 1)}
    for numbers in BUGGY_LINES.values():
        for number in numbers:
            lines[number] += f"  # wrong-{number}."
    return "".join(f"{line}\n" for line in lines.values())


def bug(line):
    path = f"tests/fee_{line}.sh"
    repro = {"path": path, "content": f"! grep -F wrong-{line}. shop.py\n", "command": f"sh {path}"}
    return {"title": f"fee {line} is off", "location": f"shop.py:{line}", "severity": "HIGH", "why": "", "repro": repro}


def script(model):
    unreported = dict(BUGGY_LINES)

    def hunter(call):
        """It reads the file only if it was not given it, and it never ranks the lenses."""
        steps = [] if f"def fee_{LINES}(" in call.text else [read("shop.py")]
        steps += [tool("Grep", pattern=f"fee_{number}[(]") for number in (3, 4)]
        return [*steps, reply(findings=[bug(line) for line in unreported.pop(call.job, ())]).after(1)]

    def maker(call):
        line = re.findall(r"fee (\d+) is off", call.text.rpartition("<finding>")[2])[0]
        return [bash(f"sed -i '{line}s/wrong/right/' shop.py").after(2), claim()]

    model.script("hunter", hunter)
    model.script("maker", maker)


def economy(project, model):
    project.commit({"shop.py": source()})
    script(model)
    night = project.python("-m", "supervisor", "sweep", "job", "--check", "true", "--json")
    summary = project.summary(night, timeout=1200)
    assert ending(summary) == DONE
    assert statuses(summary) == ["fixed"] * BUGS

    with Journal(project.run_folder() / "journal.db") as journal:
        plan = journal.state.plan.amended({"fresh": True, "lenses_by_fit": False})  # its hunters never rank
    billed, usd = Counter(), 0.0
    for charge in charges(model.calls):
        billed[charge.role] += charge.billed
        usd += prices.cost(plan, charge.role, _usage(charge), charge.model)
    estimate = cost(plan, first_coverage(Repo.find(project.root), plan), PACE)
    cells, sizes = len(model.turns("hunter")), billed["hunter"] / len(source())
    saving, expected = BASELINE_BILL / billed.total(), estimate.usd + BUGS * estimate.per_bug
    by_role = ", ".join(f"{role} {size / 1e6:.2f}" for role, size in billed.most_common())
    met = cells <= 44 and sizes <= 40 and saving >= 6 and abs(expected / usd - 1) <= 0.3
    return met, (
        f"{cells} cells; hunters billed for {sizes:.0f} times the file; {billed.total() / 1e6:.2f} MB in all, "
        f"{saving:.1f} times less ({by_role}); an estimate of ${expected:.2f} for a bill of ${usd:.2f}"
    )


def _usage(charge):
    """The script's replies are a line or two, so each counts as what the estimate allows for one."""
    return {
        "cache_read_input_tokens": charge.read / BYTES_PER_TOKEN,
        "cache_creation_input_tokens": charge.written / BYTES_PER_TOKEN,
        "output_tokens": PACE.written,
    }
