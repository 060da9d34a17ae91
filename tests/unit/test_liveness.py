"""Every night ends for a stated reason: the agenda never leaves the workers idle, and never keeps them busy for ever.

Each worker is a generator that yields where the real one awaits, so a seed picks one interleaving.
"""

import itertools
import random

from story import RESOLVED, ROW, Story, area, bug, checked

from gate import events as e
from gate.records import Trial
from gate.rules import agenda, evidence
from gate.rules.decide import decide
from supervisor.engine.jobs import WANTS


class Night:
    def __init__(self, seed):
        self.rng, self.commits = random.Random(seed), (f"c{number}" for number in itertools.count())
        story = Story(
            sweep="until-dry",
            lenses=["x", "y", "z"],
            level="L1" if self.chance(0.15) else "L2",
            goal_is_task=self.chance(0.2),
            seekers_on=self.chance(0.9),
            limits={"max_iters": self.rng.choice([3, 10, 60])},
        )
        self.state, self.tell = story.state, story.tell

    def chance(self, odds):
        return self.rng.random() < odds

    def check(self, commit, claim=None):
        return checked(commit, ok=self.chance(0.85), claim=claim, runs=3)

    def maker(self, item):
        self.tell(e.PassStarted(item=item.id, conversation="c"))
        yield
        (status,) = self.rng.choices(["done", "continue", "blocked", None], [16, 4, item.kind == "finding", 1])
        self.tell(*[e.AgentFailed(role="maker", why="crash")] * (status is None))
        side_ref = "side" if item.kind == "finding" or status != "done" else None
        changed = self.chance(0.7)
        self.tell(
            e.PassEnded(item=item.id, status=status, commit=next(self.commits), changed=changed, side_ref=side_ref)
        )

    def checker(self, _):
        state, head = self.state, self.state.head
        item, unchecked = state.backlog.claimed, agenda.needs_head_check(state)
        finding = agenda.next_retry(state) or agenda.next_recheck(state)
        yield
        if item and item.kind == "finding":
            self.tell(self.check(commit := item.draft or head, item.id))
            if not evidence.is_green(state, commit):
                self.tell(e.FixRefused(finding=item.id, why="red"))
            elif item.id in state.backlog.items:
                self.tell(e.FindingFixed(finding=item.id, trial=Trial(commit=commit, result="passed"), lands=True))
        elif item or unchecked:
            self.tell(self.check(head, item and item.id))
        else:
            passes = self.chance(0.85 if finding.stage == "fixed" else 0.15)
            kind = e.FindingFixed if passes and finding.stage == "confirmed" else e.Reproduced
            self.tell(kind(finding=finding.id, trial=Trial(commit=head, result="passed" if passes else "failed")))

    def planner(self, _):
        head, known = self.state.head, self.state.coverage.tallies
        yield
        changed = tuple(area(name, head) for name in "ab" if name not in known or self.chance(0.5))
        self.tell(e.AreasPlanned(commit=head, changed=changed))

    def hunter(self, cell):
        commit = self.state.coverage.commit
        yield
        found = (f"F{len(self.state.findings) + 1}",) * (len(self.state.findings) < 6 and self.chance(0.4))
        self.tell(*(e.FindingReported(finding=name, claim=bug(), commit=commit) for name in found))
        self.tell(e.CellSwept(cell=cell, findings=found, failure="unread" * self.chance(0.15)))

    def prover(self, finding):
        yield
        status, red = "proved" if self.chance(0.8) else "suspected", Trial(commit=finding.seen_on, result="failed")
        self.tell(e.FindingRuled(finding=finding.id, status=status, by="gate", trial=red))

    def verifier(self, _):
        finding, head, tasks = agenda.next_ruling(self.state), self.state.head, len(self.state.tasks)
        yield
        agrees = self.chance(0.8)
        if finding:
            self.tell(e.FindingRuled(finding=finding.id, status="confirmed" if agrees else "refuted", by="verifier"))
        else:
            self.tell(e.Verified(commit=head, passed=agrees, reason="", tasks=tasks))

    def seeker(self, _):
        head, tasks = self.state.head, len(self.state.tasks)
        yield
        self.tell(e.Inspected(commit=head, rows=(ROW if self.chance(0.25) else RESOLVED,), tasks=tasks))

    def shift(self, worker, wanted):
        """Yields whether it did anything."""
        while True:
            if work := next(filter(None, (want(self.state) for want in wanted)), None):
                cell = work if worker == self.hunter else None
                self.tell(e.WorkStarted(role=worker.__name__, job="", commit=self.state.head, cell=cell))
                started = self.state.seq
                yield from (True for _ in worker(work))
                self.tell(e.WorkEnded(work=started))
            yield bool(work)

    def workers(self):
        to_check = [
            lambda state: state.backlog.claimed,
            agenda.needs_head_check,
            agenda.next_retry,
            agenda.next_recheck,
        ]
        return [
            self.shift(self.maker, [agenda.next_item]),
            self.shift(self.checker, to_check),
            self.shift(self.planner, [agenda.needs_area_plan]),
            self.shift(self.hunter, [agenda.next_cell]),
            self.shift(self.hunter, [agenda.next_cell]),
            self.shift(self.prover, [agenda.next_proof]),
            self.shift(self.verifier, [agenda.next_ruling, agenda.needs_sign_off]),
            self.shift(self.seeker, [agenda.needs_inspection]),
        ]

    def interference(self):
        state, commit = self.state, next(self.commits)
        choices = [[e.Started()], [e.Started(), e.HeadMoved(commit=commit, base=commit)]]
        choices += [[e.WoundDown(reason="time-budget")]]
        choices += [[e.TaskAdded(text="more")]] * state.plan.has_maker
        choices += [[e.Dismissed(finding=name, reason="")] for name in list(state.findings)[-1:]]
        return self.rng.choice(choices)

    def decision(self):
        workers = self.workers()
        for _ in range(3000):
            if (decision := decide(self.state, 0, WANTS)).outcome:
                return decision
            if self.chance(0.015):
                self.tell(*(events := self.interference()))
                workers = self.workers() if isinstance(events[0], e.Started) else workers
            else:
                assert any(map(next, self.rng.sample(workers, len(workers)))), f"nobody can go on: {decision.unmet}"
        raise AssertionError("the night never ends")


def test_every_night_ends_for_a_reason():
    reasons = set()
    for seed in range(400):
        decision = Night(seed).decision()
        assert "Nothing is left" not in decision.detail, f"seed {seed}: {decision.unmet}"
        reasons.add(decision.reason)
    assert reasons >= {None, "blocked", "max-iters", "time-budget", "review-failed"}
