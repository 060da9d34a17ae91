"""The report, from journals written event by event."""

import gzip
import html
import json
import re
import stat
import subprocess
import sys
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import gate.store.journal
from gate import events as e
from gate.git.command import git
from gate.git.repo import Repo
from gate.inventory.model import Problem
from gate.ledger import Row
from gate.oracle.model import OracleChange, OracleDiff
from gate.plan import Check, Limits, ListedTask, Plan
from gate.records import Area, BugReport, Cell, CheckResult, Reproduction, Trial
from gate.redaction import Redactor
from gate.store.home import RunFolder
from gate.store.journal import Journal
from supervisor.report import FORMATS, escape_markdown, render, write_all
from supervisor.report.coverage import Mark
from supervisor.report.escaping import code, fence
from supervisor.report.line_hashes import line_hash
from supervisor.report.timeline import Recorder
from supervisor.report.view import build
from supervisor.views.standing import Standing

SECRET = "hunter2-hunter2"
MARKUP = "<script>alert(1)</script> ![x](http://example.invalid/x) @someone fixes #12 | \x1b[2J\n```\n# title"
TEST = "def test_mean():\n    assert mean([1, 2]) == 1.5\n"
SWEEP = {"sweep": "until-dry", "goal_is_task": False, "lenses": ("boundary", "concurrency", "security-authz")}
GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])


class Night:
    """A repository, and a journal on a clock that moves only when told to."""

    def __init__(self, folder):
        self.folder, self.now = folder, 1_000_000.0
        git(folder, "init", "-q", "-b", "main", "repo")
        self.repo = Repo.find(folder / "repo")
        self.base = self.commit({"calc.py": "def mean(v):\n    return sum(v) // len(v)\n", "test_old.py": "old = 1\n"})
        self.journal = None

    def commit(self, files):
        for name, content in files.items():
            (self.repo.root / name).parent.mkdir(exist_ok=True)
            (self.repo.root / name).write_bytes(content.encode())
        self.repo.raw("add", "-Af")
        self.repo.raw("commit", "-qm", "Change")
        self.repo.raw("branch", "-f", "supervisor/job")
        return self.repo.resolve("HEAD")

    def plan(self, started=True, **fields):
        defaults = {"name": "job", "goal": "mend mean()", "checks": (Check(id="tests", cmd="pytest -q"),)}
        plan = Plan(repo=str(self.repo.root), base=self.base, **defaults | fields)
        self.journal = Journal.create(self.folder / "journal.db", e.Created(plan=plan), Redactor([SECRET]))
        if started:
            self.add(e.Started(sandbox="bubblewrap"))

    def add(self, *events, after=0):
        self.now += after
        return [self.journal.append(event) for event in events][-1]

    def make(self, files, oracle=None, **result):
        commit = self.commit(files)
        self.add(e.PassEnded(item="goal", status="done", summary="Did it", commit=commit, changed=True))
        self.check(commit, oracle, **result)
        return commit

    def check(self, commit, oracle=None, **result):
        results = (CheckResult(**{"id": "tests", "ok": True, "tests": 2} | result),)
        oracle = oracle or OracleDiff()
        self.add(e.Checked(commit=commit, tree=commit, results=results, oracle=oracle, claim="goal", cold=True))

    def find(self, status="confirmed", **fields):
        name = f"F{len(self.journal.state.findings) + 1}"
        repro = Reproduction(path="test_mean.py", content=TEST, command="pytest test_mean.py")
        claim = {"title": f"bug {name}", "location": "calc.py:2", "severity": "HIGH", "lens": "boundary"}
        self.add(
            e.FindingReported(finding=name, claim=BugReport(**claim | {"repro": repro} | fields), commit=self.base)
        )
        if status:
            red = Trial(commit=self.base, result="failed", excerpt=f"{self.folder}/work/proofs/tree/calc.py: 1 != 1.5")
            trial = None if status == "suspected" else red
            self.add(e.FindingRuled(finding=name, status=status, by="verifier", why="as documented", trial=trial))
        return name

    def fix(self, name, commit, **how):
        self.add(e.FindingFixed(finding=name, trial=Trial(commit=commit, result="passed", excerpt="1 passed"), **how))

    def end(self, outcome="done", reason=None, **fields):
        self.add(e.Ended(outcome=outcome, reason=reason, commit=self.journal.state.head, **fields))

    def view(self, live=False):
        return build(self.journal, self.journal.state, self.repo, live)

    def commands(self, live=False):
        report = self.view(live)
        return [each.command for each in (report.offer, *report.steps) if each]

    def text(self, form, live=False):
        return render(self.journal, self.repo, form, live)

    def pages(self, live=False):
        """What a reader sees of the HTML and of the Markdown."""
        pages = self.text("html", live).partition("</style>")[2], GITHUB.render(self.text("md", live))
        return [html.unescape(re.sub("<[^>]*>", "", page)) for page in pages]

    def shows(self, *parts):
        for page in self.pages():
            assert [part for part in parts if part not in page] == []


@pytest.fixture
def night(tmp_path, monkeypatch):
    made = Night(tmp_path)
    monkeypatch.setattr(gate.store.journal, "time", SimpleNamespace(monotonic=time.monotonic, time=lambda: made.now))
    yield made
    made.journal.close()


def areas(night, count, **fields):
    made = tuple(Area(id=f"m{n}.py", files={f"m{n}.py": "blob"}, lines=9, digest=f"d{n}") for n in range(count))
    night.add(e.AreasPlanned(commit=night.base, changed=made, **fields))


def swept(area, lens, **result):
    return e.CellSwept(cell=Cell(lens=lens, area=f"m{area}.py", digest=f"d{area}"), **result)


# The verdict


def test_a_run_at_every_stage(night):
    night.plan(started=False)
    assert (night.view().outcome, night.commands()) == ("new", ["supervisor run job"])
    night.shows("The checks have not run.")
    night.add(e.Started(), e.WorkStarted(role="maker", job="goal", commit=night.base))
    assert (night.view(live=True).outcome, night.commands(live=True)) == ("running", ["supervisor stop job"])
    assert "has not ended" in night.pages(live=True)[0]
    assert (night.view().outcome, night.commands()) == ("interrupted", ["supervisor run job --resume"])
    night.shows("the maker has yet to meet the goal", "Commands ran with no sandbox.")


def test_a_finished_task_shows_its_diff_and_how_to_take_it(night):
    night.plan()
    night.check(night.base, ok=False)
    head = night.make({"calc.py": "def mean(v):\n    return sum(v) / len(v)\n", "new.py": "a = 1\n"}, tests=None)
    night.end()
    diff = night.view().diff
    assert (diff.count, diff.added, diff.removed) == (2, 2, 1)
    night.shows("git merge supervisor/job", "return sum(v) / len(v)", "no test inventory; red on the base")
    night.commit({"later.py": ""})
    assert night.commands() == [f"git merge {head[:12]}"]  # the branch now holds what the gate never judged


@pytest.mark.parametrize(
    ("reason", "command"),
    [
        ("time-budget", "supervisor run job --resume --budget 2h --max-budget-usd 20"),
        ("stopped", "supervisor run job --resume"),
        ("credentials", "supervisor doctor && supervisor run job --resume"),
        ("delivery-failed", "supervisor harvest job --deliver"),
        ("human-required", "supervisor accept job && supervisor run job --resume"),
        ("check-rejected", "supervisor add job 'YOUR ADVICE' && supervisor run job --resume"),
    ],
)
def test_the_next_command(night, reason, command):
    night.plan(limits=Limits(budget=3600, max_budget_usd=10))
    night.add(e.Spent(role="maker", usd=9, total=9))
    night.end("halted", reason, seconds=3601)
    assert night.commands() == [command]


def test_every_reason_has_a_headline_and_a_command(night):
    night.plan()
    for reason in e.Reason.__args__:
        night.end("halted", reason)
        assert night.view().steps[0].command.startswith("supervisor ")


def test_a_changed_oracle_comes_first_until_it_is_accepted(night):
    night.plan()
    changed = OracleDiff(changes=(OracleChange(path="test_old.py", how="modified", digest="d"),))
    head = night.make({"test_old.py": "old = 2\n"}, changed, problems=(Problem(kind="vanished", test="test_a"),))
    night.end("needs-human", "oracle-changed")
    night.shows("supervisor accept job && ", "not accepted", "old = 2", "test_a ran on the base and did not run now")
    assert all(page.index("Oracle") < page.index("Checks") for page in night.pages())
    night.add(e.Accepted(commit=head))
    assert [file.status for file in night.view().oracle.files] == ["accepted by a person"]
    assert night.commands() == ["supervisor run job --resume"]


def test_checks_on_another_commit_are_not_passed_off_as_the_heads(night):
    night.plan()
    night.check(night.base)
    head = night.commit({"calc.py": ""})
    night.add(e.PassEnded(item="goal", status=None, commit=head, changed=True))
    night.shows(f"They have not run on the newest commit, {head[:7]}.")


def test_the_whole_arc_of_reviews(night):
    night.plan()
    row = Row(severity="HIGH", finding="marker-row", location="calc.py", status="open")
    night.add(
        e.Inspected(commit=night.base, incomplete="no inspector"),
        e.Inspected(commit=night.base, rows=(row,)),
        e.Verified(commit=night.base, passed=False, reason="too narrow"),
        e.Inspected(commit=night.base, rows=(row.model_copy(update={"status": "resolved"}),)),
    )
    assert [review.result for review in night.view().reviews] == ["incomplete", "held", "rejected", "released"]
    night.shows("no inspector", "too narrow")
    assert "| HIGH | marker-row | calc.py | open |" in night.text("md")


# Findings


@pytest.fixture
def findings(night):
    night.plan(**SWEEP)
    night.find("refuted"), night.find("suspected"), night.find("repeat"), night.find(None)
    fix = night.commit({"calc.py": "def mean(v):\n    return sum(v) / len(v)\n", "test_mean.py": TEST})
    night.fix(night.find(), fix, lands=True)
    night.fix(night.find(), fix)
    night.fix(night.find("proved"), night.base, linked="supervisor/earlier")
    stuck = night.find(severity="LOW", location="./my dir/é.py:7-9", lens="security-authz")
    night.add(e.PassEnded(item=stuck, status="blocked", summary="no schema", commit=fix, changed=True, side_ref="r/a"))
    night.end("needs-human", "blocked")
    return night


def test_findings_by_what_became_of_them(findings):
    report = findings.view()
    assert [(f.id, f.standing.name, bool(f.green), bool(f.diff)) for f in report.findings] == [
        ("F7", "LINKED", True, False),
        ("F5", "FIXED", True, True),
        ("F6", "FIXED", True, False),
        ("F8", "CONFIRMED", False, False),
        ("F4", "WAITING", False, False),
        ("F2", "SUSPECTED", False, False),
        ("F1", "REFUTED", False, False),
    ]
    assert report.headline == "2 bugs fixed, 1 bug still here until an earlier branch is merged, 1 question for you"
    assert report.diff is None
    assert [file.path for file in report.findings[1].diff.files] == ["calc.py"]
    assert report.findings[1].red.output == "calc.py: 1 != 1.5"
    findings.shows("no commit of its own", "supervisor/earlier", "The attempt is on r/a", "no schema", "1 passed")
    assert all(p.index("bug F7") < p.index("Not shown to be bugs") < p.index("bug F2") for p in findings.pages())


def test_a_fix_that_came_undone_has_no_green(findings):
    findings.add(e.Reproduced(finding="F5", trial=Trial(commit=findings.base, result="failed")))
    undone = next(finding for finding in findings.view().findings if finding.id == "F5")
    assert (undone.standing, undone.green, undone.diff) == (Standing.CONFIRMED, None, None)


def test_a_spot_check_says_how_little_it_proves(night):
    night.plan(level="L1", **SWEEP)
    night.find("suspected", repro=None)
    night.add(e.SpotChecked(locations=("calc.py:2",), passed=True, reason="as cited"))
    night.end()
    night.shows("only the cited locations were checked (calc.py:2), and nothing was executed", "confirmed no bug")


def test_commits_that_were_collected(night):
    night.plan(**SWEEP)
    night.fix(night.find(), "f" * 40, lands=True)
    night.end()
    night.shows("is gone from this repository", "its commits are no longer in this repository")


def test_sarif(findings):
    for location in ("/etc/passwd:1", "../up.py", ""):
        findings.find(location=location, title="see [this](http://example.invalid) {0}")
    log = json.loads(findings.text("sarif"))
    schema = Path(__file__).parents[1] / "data/sarif-2.1.0.schema.json.gz"
    jsonschema.validate(log, json.loads(gzip.decompress(schema.read_bytes())))
    rules, results = log["runs"][0]["tool"]["driver"]["rules"], log["runs"][0]["results"]
    by_id = {result["properties"]["id"]: result for result in results}
    places = {name: result["locations"][0]["physicalLocation"] for name, result in by_id.items()}
    assert "F1" not in by_id and [by_id[name]["level"] for name in ("F2", "F5", "F8")] == ["note", "error", "note"]
    assert all(rules[result["ruleIndex"]]["id"] == result["ruleId"] for result in results)
    assert (places["F8"]["artifactLocation"]["uri"], places["F8"]["region"]) == ("my%20dir/%C3%A9.py", {"startLine": 7})
    assert {places[name]["artifactLocation"]["uri"] for name in ("F9", "F10", "F11")} == {"."}
    assert by_id["F9"]["message"]["text"].startswith(r"see \[this\](http://example.invalid) {{0}}")


def test_an_alert_is_placed_and_fingerprinted_on_the_base(night):
    night.plan(**SWEEP)
    night.find(title="Mean floors")
    on_the_base = night.repo.blob(f"{night.base}:calc.py")
    later = night.commit({"calc.py": f"# moves the rest\n{on_the_base.decode()}"})
    moved = BugReport(title="mean floors", location="calc.py:3", severity="LOW")
    night.add(e.FindingReported(finding="F2", claim=moved, commit=later))
    first, second = json.loads(night.text("sarif"))["runs"][0]["results"]
    assert first["locations"] == second["locations"] and first["partialFingerprints"] == second["partialFingerprints"]
    assert first["partialFingerprints"]["primaryLocationLineHash"] == line_hash(on_the_base, 2)


@pytest.mark.parametrize(
    ("content", "line", "expected"),
    [  # The values are those that GitHub's upload action gives.
        (b"", 1, "c129715d7a2bc9a3:1"),
        (b"a\nb\nc\nd", 2, "54703d4cd895b18:1"),
        (b"\ta \r\nb\r\n c\rd", 1, "271789c17abda88f:1"),
        (b"Lorem ipsum dolor sit amet.\n" * 10, 3, "a7f2ff13bc495cf2:3"),
        (b"one line", 2, None),
    ],
)
def test_a_lines_hash_is_githubs(content, line, expected):
    assert line_hash(content, line) == expected


# The first screen


def graded(night, *grades, **ending):
    night.plan(**SWEEP)
    for grade in grades:
        night.fix(night.find(severity=grade), night.commit({f"{grade}.py": str(night.now)}), lands=True)
        night.now += 1
    night.end("halted", "time-budget", detail="Used 1h of 1h.\nStill missing: 9 cells.", **ending)


def test_the_first_screen_has_the_verdict_the_worst_bugs_and_one_command(night):
    graded(night, *["LOW"] * 6, "MEDIUM", "CRITICAL", sealed=True)
    screen = "\n".join(night.text("md").splitlines()[:24])
    assert re.findall(r"\| (F\d) \|", screen) == ["F8", "F7", "F1", "F2", "F3"]
    assert "8 bugs fixed" in screen and "is sealed" in screen and "Still missing" not in screen
    assert re.findall(r"(?m)^(?:supervisor|git) .*", screen) == ["supervisor harvest job --min-severity MEDIUM"]
    page = night.pages()[0]
    assert page.index("--min-severity MEDIUM") < page.index("bug F8") < page.index("bug F1") < page.index("Still miss")
    assert "git merge supervisor/job" in night.commands()


@pytest.mark.parametrize(
    ("sealed", "command"), [(True, "git merge supervisor/job"), (False, "supervisor harvest job --min-severity LOW")]
)
def test_only_a_sealed_branch_is_offered_whole(night, sealed, command):
    graded(night, "HIGH", sealed=sealed)
    assert night.commands()[0] == command and ("Not sealed" in night.text("md")) != sealed


def test_a_branch_with_a_dismissed_fix_is_never_offered_whole(night):
    graded(night, "HIGH", "HIGH", sealed=True)
    night.add(e.Dismissed(finding="F1", reason="intended"))
    assert [command for command in night.commands() if "merge" in command] == []
    night.shows("1 bug fixed", "without F1, which you dismissed", "dismissed")
    night.add(e.Delivered(commit=night.journal.state.head, how="pull-request", url="https://example.invalid/pull/1"))
    assert night.commands()[0] == "supervisor harvest job --deliver"


def test_a_clear_ruling_is_no_question_and_can_be_overruled(night):
    night.plan(**SWEEP)
    night.find("refuted")
    night.end()
    assert night.view().questions == []
    night.shows("supervisor confirm job F1")


def test_tasks_by_how_far_they_got(night):
    night.plan(goal_is_task=False)
    night.add(e.TasksListed(tasks=[ListedTask(title=title, issue=7) for title in ("export", "price", MARKUP)]))
    night.add(e.PassEnded(item="T2", status="blocked", summary="Which currency?", commit=night.base, changed=False))
    night.add(e.TaskDone(item="T1", commit=night.commit({"export.py": "READY = True\n"}), lands=True))
    night.end("halted", "time-budget")
    report = night.view()
    assert [(task.id, task.standing) for task in report.tasks] == [
        ("T2", "blocked"),
        ("T3", "not started"),
        ("T1", "done"),
    ]
    assert report.diff is None and report.offer.command == "supervisor harvest job --split"
    night.shows("1 of 3 tasks done", "READY = True", "Which currency?", "To take it off the list")
    assert "<script" not in night.text("html") + GITHUB.render(night.text("md"))


def test_a_delivery_of_a_tidied_copy_ends_a_failed_delivery(night):
    graded(night, "HIGH")
    night.end()
    night.end("needs-human", "delivery-failed")
    night.add(e.Delivered(commit="copy", how="pushed", rebuilt_from=night.journal.state.head))
    assert night.view().outcome == "done"


def test_the_report_prints_an_entry_for_the_shared_dismissals(findings):
    block = re.search(r"(?s)Dismiss F5 .*?```toml\n(.*?)```", findings.text("md"))[1]
    (entry,) = tomllib.loads(block)["dismissed"]
    assert (entry["file"], entry["code"]) == ("calc.py", "return sum(v) // len(v)")
    findings.shows(block.strip(), ".supervisor/dismissed.toml")


# Coverage, time and money


def test_each_state_of_a_cell(night):
    night.plan(**SWEEP)
    areas(night, 4, remembered={"d0": (("boundary", 1),)})
    night.add(swept(0, "concurrency"), *[swept(1, "boundary", failure="crashed")] * 3)
    night.add(swept(1, "concurrency", findings=(night.find(None),)), swept(2, "boundary", findings=(night.find(),)))
    coverage = night.view().coverage
    assert {row.area: [rounds[0].mark for rounds in row.lenses] for row in coverage.rows} == {
        "m0.py": [Mark.REMEMBERED, Mark.DRY, Mark.SPARE],
        "m1.py": [Mark.UNCOVERED, Mark.AWAITING, Mark.NEVER],
        "m2.py": [Mark.DUE, Mark.NEVER, Mark.NEVER],
        "m3.py": [Mark.NEVER] * 3,
    }
    assert coverage.rows[1].lenses[0][0].bugs == ["F2"] and coverage.untouched == ["m3.py"]
    night.shows("needs 8 cells to end with no new bug, and 2 did")


def test_a_large_map_is_bounded_and_counts_everything(night):
    night.plan(**SWEEP | {"sweep": "exhaustive", "shard": (1, 2)})
    areas(night, 2000)
    night.add(swept(1999, "boundary", findings=(night.find(),)))
    coverage = night.view().coverage
    assert (len(coverage.rows), coverage.rows[0].area) == (40, "m1999.py")
    assert sum(coverage.totals.values()) == coverage.areas * 6 and coverage.untouched_count == coverage.areas - 1
    assert coverage.areas * 6 - coverage.totals[Mark.ELSEWHERE] == night.journal.state.coverage.progress[1]
    assert len(night.text("html")) < 120_000


def test_the_timeline_through_a_kill_and_a_pause(night):
    night.plan()
    first = night.add(e.WorkStarted(role="hunter", job="a", commit=night.base))
    night.add(e.WorkStarted(role="hunter", job="b", commit=night.base), after=10)
    night.add(e.WorkEnded(work=first.seq), after=20)
    night.add(e.TaskAdded(text="the next day"), e.Started(), after=86_400)
    night.add(*[e.Paused(role="maker", cause="usage-limit", until=night.now + 9000)] * 2, after=5)
    night.now += 25
    night.end("halted", "stopped")
    timeline = night.view().timeline
    lanes = {t.role: [[(s.start, s.end, s.unended) for s in lane] for lane in t.lanes] for t in timeline.tracks}
    assert lanes == {"hunter": [[(0, 30, False)], [(10, 30, True)]], "paused": [[(35, 60, False)]]}
    assert (timeline.seconds, timeline.resumes) == (60, [30])


def test_a_crowded_timeline_is_drawn_with_few_bars():
    recorder = Recorder()
    recorder.see(e.Started())
    for n in range(5000):
        recorder.see(e.WorkStarted(seq=n, time=n, role="gate", job="checks", commit=""))
        recorder.see(e.WorkEnded(work=n, time=n + 0.5))
    (track,) = recorder.timeline(None).tracks
    assert (track.jobs, track.seconds) == (5000, 2500) and len(track.lanes[0]) < 400


def test_costs_and_denials(night):
    night.plan(started=False)
    push = e.ToolJudged(work=1, role="maker", tool="Bash", input={"command": "git push"}, action="deny", rule="push")
    night.add(e.Started(subscription=True), push, push, push.model_copy(update={"action": "allow"}))
    night.add(e.Spent(role="maker", usd=1.25, total=1.25), e.Spent(role="seeker", usd=2, total=3.25))
    night.shows("Estimated cost", "$1.25", "$2.00", "$3.25", "denied 2 of 3 tool calls", "git push")


# Outside text


def test_secrets_and_denylisted_files_are_never_shown(night):
    split = f"{SECRET[:5]}\x1b[0m{SECRET[5:]}"
    night.plan(checks=(Check(id="tests", cmd=f"run {SECRET}"),), denylist=("*.private",))
    night.find(repro=Reproduction(path="test_a.py", content=f"key = '{split}'", command=f"run {SECRET}"))
    night.find(repro=Reproduction(path=".env", content="unseen", command="true"))
    night.add(e.Inspected(commit="c", rows=(Row(severity="LOW", finding=SECRET, location="", status="open"),)))
    (night.repo.root / "test_old.py").unlink()
    hidden = dict.fromkeys([".env", "a.private", "test_old.py/.env"], "unseen\n")
    night.make({"calc.py": f"{'#' * 392} {SECRET}\nkey = '{split}'\n", f"{SECRET}.py": "", **hidden})
    for text in [*map(night.text, FORMATS), *night.pages()]:
        assert "hunter2" not in text and "unseen" not in text and "\x1b" not in text
    night.shows("a.private", "denylisted", "key = '[redacted]'")


def test_markup_stays_text(night):
    night.plan(goal=MARKUP, checks=(Check(id="tests", cmd=MARKUP),), criteria=(MARKUP,), **SWEEP)
    repro = Reproduction(path=MARKUP, content=MARKUP, command=MARKUP)
    night.find(title=MARKUP, location=MARKUP, why=MARKUP, repro=repro), night.find("refuted", title=MARKUP)
    row = Row(severity="LOW", finding=MARKUP, location=f"`{MARKUP}`", status="open", reason="\\|")
    night.add(e.Warned(text=MARKUP), e.Inspected(commit="c", rows=(row,)))
    night.make({"<script>.py": MARKUP, "a.unknown": MARKUP}, ok=False, why=MARKUP, excerpt=MARKUP)
    night.end("halted", "stuck", detail=MARKUP)
    page, body = night.text("html"), GITHUB.render(night.text("md"))
    assert "default-src 'none'" in page and not re.search(r"<(script|img|link|a)\b", page + body)
    assert body.count("<h1>") == 1 and body.count("<details>") == body.count("</details>")
    assert not re.search(r"@\w|#\d|://", re.sub(r"(?s)<code.*?</code>", "", body))


PIECES = [*"`*_[]()<>!|\\~#&-+=$@:/. \n\ta1", "```", "www.", "://", "&lt;", "<b>", "1. ", "[a](b)", "GH-"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_any_text_is_only_text(raw):
    escaped, words = escape_markdown(raw), re.sub(r"[\s`]", "", raw)
    for template, blocks in (("{}", 1), ("- {}", 1), ("### {}", 1), ("| a | b |\n|-|-|\n| {} | z |", 4)):
        tokens = GITHUB.parse(template.format(escaped or "a"))
        inline = [token for token in tokens if token.type == "inline"]
        assert len(inline) == blocks and len(tokens) == len(GITHUB.parse(template.format("a")))
        children = inline[blocks // 2].children
        assert {child.type for child in children} <= {"text", "code_inline"}
        assert not escaped or re.sub(r"[\s`\u200b]", "", "".join(child.content for child in children)) == words
    assert [token.type for token in GITHUB.parse(f"{fence(raw)}\n\nz")][:2] == ["fence", "paragraph_open"]
    assert [child.type for child in GITHUB.parse(code(raw))[1].children] == ["code_inline"]


def test_ordinary_words_stay_greppable():
    words = "marker-row in tests/test_calc.py:7, at `add(a, b)` (1.5%)"
    assert escape_markdown(words) == words


def test_a_long_night_fits_a_pull_request_and_says_what_is_missing(night):
    night.plan(**SWEEP)
    fix = night.commit({"calc.py": "".join(f"value_{n} = {n}\n" for n in range(500))})
    for _ in range(40):
        night.fix(night.find(why="word " * 150), fix, lands=True)
    night.end()
    body = night.text("md")
    assert 50_000 < len(body) < 60_000 and "### F40: bug F40" in body and "## Coverage" in body
    assert re.search(r"<p><strong>Left out to fit:</strong>.*40 reproductions", GITHUB.render(body))
    assert "lines are not shown" in body


# Files


def test_write_all_is_private_and_works_from_another_thread(findings):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(write_all, findings.journal, findings.repo, RunFolder(findings.folder)).result()
    for form in FORMATS:
        path = findings.folder / f"report.{form}"
        assert stat.S_IMODE(path.stat().st_mode) == 0o600 and path.read_text() == findings.text(form)


def test_events_newer_than_the_state_are_left_out(night):
    night.plan(**SWEEP)
    areas(night, 1)
    with Journal(night.journal.path) as reader:
        night.add(swept(0, "boundary", findings=(night.find(),)))
        assert build(reader, reader.state, night.repo, live=True).coverage.totals == {Mark.NEVER: 3}


def test_importing_is_light():
    probe = "import sys, supervisor.report; assert not {'jinja2', 'pygments'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", probe], check=True)
