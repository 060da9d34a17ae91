"""The dashboard, fed events with no run behind them."""

import io
import os
import pty
import threading
import time

import pytest

from gate import events as e
from gate.plan import Check, Limits, Plan
from gate.records import Area, BugReport, Cell, WorkKind
from gate.rules.fold import apply
from gate.rules.state import State
from supervisor.views import dashboard as module
from supervisor.views.dashboard import BoardKeeper, dashboard, draw

LENSES = tuple(f"lens-number-{number}" for number in range(16))
NOW = 1_000_000


class Feed:
    def __init__(self, observe):
        limits = Limits(budget=3600, max_budget_usd=10)
        checks = (Check(id="tests", cmd="true"),)
        fields = {"sweep": "exhaustive", "lenses": LENSES, "goal_is_task": False, "limits": limits}
        plan = Plan(name="night", repo="", base="b" * 40, goal="hunt", checks=checks, **fields)
        self.state, self.observe = State.new(e.Created(plan=plan)), observe
        self(e.Started())

    def __call__(self, event):
        event = event.model_copy(update={"seq": self.state.seq + 1, "time": NOW})
        apply(self.state, event)
        self.observe(event, self.state)
        return event.seq

    def work(self, role, job, cell=None):
        return self(e.WorkStarted(role=role, job=job, commit="c", cell=cell))

    def tool(self, work, command, action="allow"):
        self(e.ToolJudged(work=work, role="maker", tool="Bash", input={"command": command}, action=action, rule="r"))


@pytest.fixture(autouse=True)
def terminal(monkeypatch):
    for name in ("NO_COLOR", "FORCE_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE"):
        monkeypatch.delenv(name, raising=False)
    for name, value in {"TERM": "xterm", "COLUMNS": "80", "LINES": "24"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(module, "_FRAME", 0.01)


@pytest.fixture
def busy():
    watcher = BoardKeeper()
    feed = Feed(watcher.observe)
    feed(e.AreasPlanned(commit="b" * 40, changed=(Area(id="a.py", files={}, lines=1, digest="d"),)))
    cells = [Cell(lens=lens, area="a.py", digest="d") for lens in LENSES]
    for cell in cells[:8]:
        feed.work("hunter", cell.lens, cell)
        feed(e.CellSwept(cell=cell))
    feed(e.FindingReported(finding="F1", claim=BugReport(title="t", location="a.py", severity="LOW"), commit="c"))
    feed(e.FindingRuled(finding="F1", status="confirmed", by="verifier"))
    feed(e.Spent(role="maker", usd=2.5, total=2.5))
    for role, job in (("verifier", "F2"), ("seeker", "inspection"), ("gate", "checks"), ("gate", "proof of F3")):
        feed.work(role, job)
    feed.tool(feed.work("maker", "F1"), "pytest [/x] \x1b[2J")
    feed(e.Paused(role="maker", cause="usage-limit", until=NOW + 600))
    return watcher, feed


def screen(watcher, seconds=0, width=80, rows=24):
    return [line.plain for line in draw(watcher.board, width, rows, NOW + seconds)]


def test_a_full_house_fits_80_by_24(busy):
    lines = screen(busy[0], 65)
    assert sum(line.startswith("hunter") for line in lines) == 8 and len(lines) <= 21
    rows = {line[:10].strip(): " ".join(line[10:].split()) for line in lines}
    assert rows["maker"] == "F1 1m5s Bash pytest [/x]"
    assert rows["time"].startswith("1m5s of 1h") and "cost $2.50 of $10.00" in rows["time"]
    assert (rows["backlog"], rows["findings"]) == ("F1", "1 confirmed")
    assert rows["cells"].startswith("8 of 32 finished") and rows["by lens"].startswith("lens-number-0 1,")
    assert rows["waits for"].startswith("the checks have not run") and "(8m55s)" in rows["paused"]


@pytest.mark.parametrize(("width", "rows"), [(80, 24), (40, 14), (200, 60), (5, 2)])
def test_it_never_outgrows_the_terminal(busy, width, rows):
    lines = screen(busy[0], 0, width, rows)
    assert len(lines) < rows and max(map(len, lines)) <= width


def test_agents_that_do_not_fit_are_counted(busy):
    assert "and 9 more at work" in "\n".join(screen(busy[0], rows=16))


def test_ended_work_and_a_past_pause_leave_the_board(busy):
    watcher, feed = busy
    feed(e.WorkEnded(work=max(feed.state.shift.in_flight)))
    assert not any(line.startswith(("maker", "paused")) for line in screen(watcher, 601))


def test_drawing_never_reads_the_state(busy):
    watcher, feed = busy
    before = screen(watcher)
    feed.state.shift.in_flight.clear()
    feed.state.budget.usd = 9
    assert screen(watcher) == before


def shown(stream, until):
    with dashboard(stream) as observe:
        feed = Feed(observe)
        feed.tool(feed.work("maker", "goal"), "git push [/bold] \x1b]0;title\x07", "deny")
        deadline = time.monotonic() + 5
        while not until() and time.monotonic() < deadline:
            time.sleep(0.01)
        feed(e.Warned(text="the last word"))


@pytest.mark.parametrize("colour", [True, False])
def test_lines_stay_and_the_cursor_comes_back(monkeypatch, colour):
    monkeypatch.setenv("NO_COLOR", "" if colour else "1")
    stream = io.StringIO()
    shown(stream, lambda: "waits for" in stream.getvalue())
    output = stream.getvalue()
    assert all(part in output for part in ("denied: maker Bash git push [/bold]", "waits for", "the last word"))
    assert "title" not in output and output.rindex("\x1b[?25h") > output.rindex("\x1b[?25l")
    assert ("\x1b[33m" in output) == colour


def test_a_dumb_terminal_gets_plain_lines(monkeypatch):
    monkeypatch.setenv("TERM", "dumb")
    stream = io.StringIO()
    shown(stream, stream.getvalue)
    assert [line[9:] for line in stream.getvalue().splitlines()] == [
        "night started: L2, tier balanced, sandbox none, cost cap $10.00",
        "denied: maker Bash git push [/bold] (r)",
        "warning: the last word",
    ]


def test_an_ascii_terminal():
    raw = io.BytesIO()
    shown(stream := io.TextIOWrapper(raw, "ascii"), lambda: b"waits for" in raw.getvalue())
    assert b"-- " in raw.getvalue() and not stream.closed


def test_a_terminal_that_goes_away_costs_nothing():
    ours, theirs = pty.openpty()
    with open(theirs, "w") as stream:
        os.close(ours)
        shown(stream, lambda: True)
        print("the summary", file=stream, flush=True)


def test_a_frozen_terminal_stalls_no_one(monkeypatch):
    monkeypatch.setattr(module, "_LAST_WORDS", 0.05)
    thaw, stream = threading.Event(), io.StringIO()
    stream.write = lambda _: thaw.wait(10)
    start = time.monotonic()
    shown(stream, lambda: True)
    thaw.set()
    assert time.monotonic() - start < 5


def test_each_maker_has_a_row_and_a_finding_that_awaits_its_ruling_is_waiting():
    watcher = BoardKeeper()
    feed = Feed(watcher.observe)
    for number in (1, 2, 3):
        report = BugReport(title=f"bug {number}", location="a.py", severity="LOW")
        feed(e.FindingReported(finding=f"F{number}", claim=report, commit="c"))
    for name in ("F1", "F2"):
        feed(e.FindingRuled(finding=name, status="confirmed", by="verifier"))
        feed(e.WorkStarted.of(WorkKind.PASS, "c", name))
    lines = [line.plain for line in draw(watcher.board, 80, 24, NOW)]
    assert [line.split()[1:4] for line in lines if line.startswith("maker")] == [["F1", "bug", "1"], ["F2", "bug", "2"]]
    assert "findings  2 confirmed · 1 waiting" in lines
