"""Builds a run's state from events alone, for tests of the pure logic."""

from gate import events as e
from gate.ledger import Row
from gate.oracle.model import OracleDiff
from gate.plan import Check, Plan
from gate.records import Area, BugReport, CheckResult, Reproduction, Trial
from gate.rules.decide import decide
from gate.rules.fold import apply
from gate.rules.state import State
from supervisor.engine.jobs import WANTS

ROW = Row(severity="MEDIUM", finding="dead code", location="a.py:1", status="open", reason="")
RESOLVED = ROW.model_copy(update={"status": "resolved"})


def plan(**fields):
    usual = {"name": "job", "repo": "/repo", "base": "base", "goal": "goal", "checks": [Check(id="t", cmd="test")]}
    return Plan(**usual | fields)


def checked(commit, ok=True, claim=None, oracle=None, **result):
    results = (CheckResult(id="t", ok=ok, why="" if ok else "it exited 1", **result),)
    return e.Checked(commit=commit, tree=f"tree-{commit}", results=results, oracle=oracle or OracleDiff(), claim=claim)


def area(name="a.py", version=1):
    return Area(id=name, files={name: f"blob{version}"}, lines=10, digest=f"{name}-{version}")


def bug(title="wrong sum", location="a.py:1", content="assert 0", path="test_bug.py", severity="MEDIUM"):
    repro = content and Reproduction(path=path, content=content, command="test")
    return BugReport(title=title, location=location, severity=severity, repro=repro)


class Story:
    def __init__(self, **fields):
        self.state = State.new(e.Created(plan=plan(**fields), seq=1))
        self.tell(e.Started(), e.Analyzed(notes=""))

    def tell(self, *events):
        for event in events:
            apply(self.state, event.model_copy(update={"seq": self.state.seq + 1}))
        return self

    def passes(self, commit, status="done", item="goal", changed=True, **more):
        ended = e.PassEnded(item=item, status=status, commit=commit, changed=changed, **more)
        return self.tell(e.PassStarted(item=item, conversation="c"), ended)

    def claims(self, commit, item="goal", **result):
        return self.passes(commit, item=item).tell(checked(commit, claim=item, **result))

    def reviewed(self, commit, rows=()):
        return self.tell(e.Verified(commit=commit, passed=True, reason=""), e.Inspected(commit=commit, rows=rows))

    def confirms(self, name, claim=None):
        red = Trial(commit=self.state.head, result="failed")
        return self.tell(
            e.FindingReported(finding=name, claim=claim or bug(), commit=self.state.head),
            e.FindingRuled(finding=name, status="proved", by="gate", trial=red),
            e.FindingRuled(finding=name, status="confirmed", by="verifier"),
        )

    def ending(self, now=0):
        decision = decide(self.state, now, WANTS)
        return decision.outcome, decision.reason
