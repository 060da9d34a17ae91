"""`done` never comes unless every condition holds for that very commit, whatever the events and their order.

The conditions are worked out again here from the raw events, with none of the gate's code.
"""

import random
from collections import Counter

from story import RESOLVED, ROW, Story, area, bug, checked

from gate import events as e
from gate.inventory.model import Problem
from gate.oracle.model import OracleChange, OracleDiff
from gate.plan import Check
from gate.records import Cell, Trial

COMMITS = ("base", "one", "two")
CHANGED = OracleDiff(changes=(OracleChange(path="test_a.py", how="modified", digest="x"),))


def any_event(rng, state):
    commit = state.head if rng.random() < 0.85 else rng.choice(COMMITS)
    item = rng.choice([*state.backlog.items, "goal"])
    finding = rng.choice([*state.findings, None])
    tasks = len(state.tasks) - (rng.random() < 0.1)
    trial = Trial(commit=commit, result="passed")
    cell = Cell(lens=rng.choice("xy"), area="a.py", digest=f"a.py-{commit}")
    choices = [
        (8, lambda: checked(commit, claim=item, runs=rng.choice([1, 3, 3]))),
        (1, lambda: checked(commit, ok=False, claim=item)),
        (0.5, lambda: checked(commit, claim=item, runs=3, problems=(Problem(kind="vanished", test="t"),))),
        (0.5, lambda: checked(commit, claim=item, runs=3, oracle=rng.choice([CHANGED, OracleDiff(error="no")]))),
        (5, lambda: e.Verified(commit=commit, passed=rng.random() < 0.9, reason="", tasks=tasks)),
        (4, lambda: e.Inspected(commit=commit, rows=rng.choice([(), (RESOLVED,)]), tasks=tasks)),
        (0.5, lambda: e.Inspected(commit=commit, rows=(ROW,), tasks=tasks)),
        (0.5, lambda: e.Inspected(commit=commit, incomplete="prose", tasks=tasks)),
        (4, lambda: e.PassEnded(item=item, status="done", commit=commit, changed=True)),
        (
            0.5,
            lambda: e.PassEnded(
                item=item, status=rng.choice([None, "continue"]), commit=rng.choice(COMMITS), changed=True
            ),
        ),
        (0.3, lambda: e.TaskAdded(text="more")),
        (0.5, lambda: e.Started()),
        (0.5, lambda: e.Accepted(commit=commit)),
        (0.3, lambda: e.WorkStarted(role="seeker", job="", commit=commit)),
        (2, lambda: e.WorkEnded(work=min(state.shift.in_flight, default=0))),
        (0.3, lambda: e.FindingReported(finding=f"F{len(state.findings)}", claim=bug(), commit=commit)),
    ]
    if finding:
        choices += [
            (2, lambda: e.FindingRuled(finding=finding, status=rng.choice(["confirmed", "refuted"]), by="verifier")),
            (2, lambda: e.FindingFixed(finding=finding, trial=trial)),
            (
                2,
                lambda: e.Reproduced(
                    finding=finding, trial=Trial(commit=commit, result=rng.choice(["passed", "failed"]))
                ),
            ),
        ]
    if state.plan.sweeps:
        choices += [
            (
                2,
                lambda: e.AreasPlanned(
                    commit=commit, changed=() if commit == state.coverage.commit else (area(version=commit),)
                ),
            ),
            (6, lambda: e.CellSwept(cell=cell, failure=rng.choice(["", "", "", "unread"]))),
        ]
    return rng.choices([make for _, make in choices], [weight for weight, _ in choices])[0]()


def broken_conditions(plan, events):
    def of(kind, source=events):
        return [event for event in source if isinstance(event, kind)]

    head = [plan.base, *(event.commit for event in of(e.PassEnded))][-1]
    session = events[max(index for index, event in enumerate(events) if isinstance(event, e.Started)) :]
    tasks, accepted = len(of(e.TaskAdded)), of(e.Accepted)

    def last(kind, source=events):
        return next((event for event in reversed(of(kind, source)) if event.commit == head), None)

    if (check := last(e.Checked, session)) is None:
        yield "no check ran on the head since the last start"
        return
    result = check.results[0]
    was_red = any(not event.results[0].ok for event in of(e.Checked) if event.commit == head)
    if not result.ok or result.problems or result.runs < (3 if was_red else 1):
        yield "checks"
    if (check.oracle.changes and not accepted) or (check.oracle.error and not last(e.Accepted)):
        yield "oracle"
    if not ((verdict := last(e.Verified)) and verdict.passed and verdict.tasks == tasks):
        yield "verifier"
    ledger, rows = last(e.Inspected), [row for event in of(e.Inspected) for row in event.rows]
    if not ledger or ledger.incomplete or ledger.tasks != tasks or (rows and rows[-1].status == "open"):
        yield "seeker"
    claimed = {event.item for event in of(e.PassEnded) if event.status == "done"}
    if not claimed >= {"goal", *(f"task-{number + 1}" for number in range(tasks))}:
        yield "backlog"
    if {event.seq for event in of(e.WorkStarted, session)} - {event.work for event in of(e.WorkEnded, session)}:
        yield "in flight"
    for name in (event.finding for event in of(e.FindingReported)):
        about = [event for event in events if getattr(event, "finding", None) == name][1:]
        refuted = about and not of(e.FindingFixed, about) and of(e.FindingRuled, about)[:1]
        passed = [event for event in about if event in session and getattr(event, "trial", None)]
        if not (refuted and refuted[0].status == "refuted") and not (passed and passed[-1].trial.commit == head):
            yield f"finding {name}"
    dry = {event.cell.lens for event in of(e.CellSwept) if event.cell.digest.endswith(head) and not event.failure}
    if plan.sweeps and len(dry) < 2:
        yield "sweep"
    if len(plan.checks) > 1 and not last(e.Accepted):
        yield "human"


def test_done_needs_every_condition_on_that_commit():
    done = Counter()
    human = {"checks": [Check(id="t", cmd="test"), Check(id="looks", human_required=True)]}
    for seed in range(450):
        rng = random.Random(seed)
        story = Story(**[{}, human, {"sweep": "until-dry", "lenses": ["x", "y"]}][seed % 3])
        events = [e.Started()]
        for _ in range(60):
            events.append(any_event(rng, story.state).model_copy(update={"seq": story.state.seq + 1}))
            if story.tell(events[-1]).ending()[0] == "done":
                done[seed % 3] += 1
                assert list(broken_conditions(story.state.plan, events)) == [], f"seed {seed}"
    assert min(done[kind] for kind in range(3)) > 50, "too few sequences reached done to show anything"
