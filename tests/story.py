"""Builds a run's state from events alone, for tests of the pure logic."""

from gate import events as e
from gate.ledger import Row
from gate.oracle.model import OracleDiff
from gate.plan import Check, Plan
from gate.records import Area, BugReport, CheckResult, Leads, RegressionTest, Reproduction, Trial
from gate.rules import agenda, fixing
from gate.rules.decide import decide
from gate.rules.fold import apply
from gate.rules.questions import open_questions
from gate.rules.state import State
from supervisor.engine.jobs import WANTS

ROW = Row(severity="MEDIUM", finding="dead code", location="a.py:1", status="open", reason="")
TEST = RegressionTest(path="test_bug.py", command="test", blob="blob")
RESOLVED = ROW.model_copy(update={"status": "resolved"})


def plan(**fields):
    usual = {"name": "job", "repo": "/repo", "base": "base", "goal": "goal", "checks": [Check(id="t", cmd="test")]}
    return Plan(**usual | fields)


def checked(commit, ok=True, claim=None, oracle=None, cold=True, **result):
    results = (CheckResult(id="t", ok=ok, why="" if ok else "it exited 1", **result),)
    return e.Checked(
        commit=commit, tree=f"tree-{commit}", results=results, oracle=oracle or OracleDiff(), claim=claim, cold=cold
    )


def area(name="a.py", version=1):
    return Area(id=name, files={name: f"blob{version}"}, lines=10, digest=f"{name}-{version}")


def bug(title="wrong sum", location="a.py:1", content="assert 0", path="test_bug.py", severity="MEDIUM"):
    repro = content and Reproduction(path=path, content=content, command="test")
    return BugReport(title=title, location=location, severity=severity, repro=repro)


def blocked(name, **fields):
    return e.PassEnded(item=name, status="blocked", summary="Round, or not?", commit="base", changed=False, **fields)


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

    def fixes_hold(self):
        """The reproductions of all fixed findings pass on the head, cold."""
        passed = Trial(commit=self.state.head, result="passed")
        return self.tell(
            *[e.Reproduced(finding=each.id, trial=passed) for each in agenda.unconfirmed_fixes(self.state)]
        )

    def ending(self, now=0):
        decision = decide(self.state, now, WANTS)
        return decision.outcome, decision.reason


class Night(Story):
    """A sweep whose base is green, with this many confirmed findings."""

    def __init__(self, findings=0, **fields):
        super().__init__(**{"sweep": "until-dry", "lenses": ["x"], "goal_is_task": False} | fields)
        self.tell(checked("base"))
        for number in range(1, findings + 1):
            self.confirms(f"F{number}", bug(location=f"a.py:{number * 10}"))

    def proves(self, name, location="a.py:1"):
        red = Trial(commit="base", result="failed")
        reported = e.FindingReported(finding=name, claim=bug(location=location), commit="base")
        return self.tell(reported, e.FindingRuled(finding=name, status="proved", by="gate", trial=red))

    def boards(self, *names):
        """The maker claims each fix, as a commit named after it in lower case."""
        for name in names:
            ended = e.PassEnded(item=name, status="done", commit=name.lower(), changed=True, side_ref=f"refs/{name}")
            self.tell(e.PassStarted(item=name, conversation="c", onto=fixing.tip(self.state)), ended)
        return self

    def reproduces(self, name):
        fix = self.state.train.find(name)
        trial = Trial(commit=fix.commit, result="passed")
        return self.tell(e.FixWorks(finding=name, trial=trial, test=TEST, side_ref=fix.side_ref))

    def reviews(self, name, passed=True):
        return self.tell(e.FixReviewed(finding=name, commit=name.lower(), passed=passed, reason="a reason"))

    def readies(self, *names):
        self.boards(*names)
        for name in names:
            self.reproduces(name).reviews(name)
        return self

    def lands(self):
        fixes = fixing.next_landing(self.state)
        return self.tell(*(e.FindingFixed(finding=fix.finding, trial=fix.green, lands=True) for fix in fixes))

    def fixes(self, name, lines=10):
        leads = e.LeadsFound(commit=name.lower(), since=self.state.head, finding=name, leads=Leads(lines=lines))
        return self.readies(name).tell(leads, checked(name.lower())).lands()

    def finishes_hunting(self):
        self.tell(e.AreasPlanned(commit=self.state.head, changed=() if self.state.coverage.commit else (area(),)))
        while cell := agenda.next_cell(self.state):
            self.tell(e.CellSwept(cell=cell))
        return self.fixes_hold()

    def inspects(self, *rows):
        return self.tell(e.Inspected(commit=self.state.head, since=agenda.inspect_since(self.state), rows=rows))

    @property
    def riding(self):
        return [fix.finding for fix in self.state.train.fixes]

    @property
    def questions(self):
        return [(each.finding.id, each.kind, each.text) for each in open_questions(self.state)]
