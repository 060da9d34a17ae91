"""The live dashboard.

The event loop only copies what is to be shown into an immutable `Board`. A thread of our own does all the writing, so
it never reads the state, and a terminal that is slow, frozen or gone cannot stall an agent.
"""

import contextlib
import io
import os
import textwrap
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import TextIO, cast

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from gate import events as e
from gate.plan import Plan
from gate.records import WorkKind
from gate.redaction import Redactor
from gate.rules.budget import WIND_DOWN, Budget
from gate.rules.decide import unmet
from gate.rules.state import Shift, State
from gate.text import counted, duration, listed, one_line
from supervisor.views import progress
from supervisor.views.standing import Standing, standing
from supervisor.views.streams import unless_closed
from supervisor.views.summary import dollars

_FRAME = 0.25
_UNPRINTED = 10_000  # lines that are kept while the terminal is frozen
_LAST_WORDS = 2  # seconds that the end of a run waits for such a terminal
_LOG_ROWS = 3  # left free above the board
_LABEL = 10

_ROLES = {"maker": "blue", "verifier": "magenta", "seeker": "magenta", "analyzer": "", "gate": "", "hunter": "cyan"}
_STANDINGS = {
    Standing.FIXED: "green",
    Standing.CONFIRMED: "red",
    Standing.LINKED: "yellow",
    Standing.WAITING: "yellow",
    Standing.SUSPECTED: "dim",
    Standing.REFUTED: "dim",
    Standing.DISMISSED: "dim",
}
_TROUBLE = (e.Warned, e.Paused, e.WoundDown, e.AgentFailed, e.FixRefused, e.ToolJudged)
_MOVES_COVERAGE = (e.Started, e.AreasPlanned, e.CellSwept, e.FindingRuled, e.FindingFixed, e.Dismissed)


@dataclass(frozen=True)
class Agent:
    role: str
    job: str
    since: float
    doing: str = ""


@dataclass(frozen=True)
class Board:
    plan: Plan
    budget: Budget
    estimated: bool
    agents: dict[int, Agent]  # by the `seq` of their work. The dict is replaced whole, as another thread reads it
    passes: int = 0
    backlog: str = ""
    findings: tuple[tuple[Standing, int], ...] = ()
    cells: tuple[int, int] = (0, 0)
    lenses: tuple[tuple[str, int], ...] = ()  # each with its dry cells
    waiting: str = ""
    shift: Shift = field(default_factory=Shift)  # a copy, for its pauses and its wind-down


class BoardKeeper:
    """Runs on the event loop, and keeps the latest `Board` and the lines that are yet to be printed."""

    def __init__(self) -> None:
        self.board: Board | None = None
        self.lines: deque[Text] = deque(maxlen=_UNPRINTED)
        self._redact = Redactor.of(os.environ)

    def observe(self, event: e.Event, state: State) -> None:
        if text := progress.line(event, state):
            clock = time.strftime("%H:%M:%S", time.localtime(event.time))
            self.lines.append(Text.assemble((clock, "dim"), " ", (self._redact(text), _tone(event))))
        board = self.board or Board(state.plan, Budget(), state.cost_is_estimate, {})
        if isinstance(event, e.ToolJudged):
            if agent := board.agents.get(event.work):
                doing = f"{event.tool} {progress.subject(event.input)}"
                if event.action == "deny":
                    doing = f"denied: {doing}"
                board = replace(board, agents=board.agents | {event.work: replace(agent, doing=self._safe(doing))})
        else:
            board = replace(board, budget=replace(state.budget, by_role={}), shift=replace(state.shift))
            board = board if isinstance(event, e.Spent | e.Ticked) else self._surveyed(board, state)
        if self.board is None or isinstance(event, _MOVES_COVERAGE):
            board = replace(board, cells=state.coverage.progress, lenses=_dry_by_lens(state))
        self.board = board

    def _surveyed(self, board: Board, state: State) -> Board:
        counts = Counter(standing(finding) for finding in state.listed_findings if not finding.same_as)
        in_flight = state.shift.in_flight.items()
        items = [item.id for item in state.backlog.live] + [f"{i.id} (set aside)" for i in state.backlog.set_aside]
        return replace(
            board,
            plan=state.plan,
            estimated=state.cost_is_estimate,
            agents={seq: board.agents.get(seq) or self._agent(work, state) for seq, work in in_flight},
            passes=len(state.passes),
            backlog=listed(items, 8),
            findings=tuple((each, counts[each]) for each in _STANDINGS if counts[each]),
            waiting=self._safe("; ".join(unmet(state))),
        )

    def _agent(self, work: e.WorkStarted, state: State) -> Agent:
        cell = work.cell
        job = work.job
        if cell:
            job = f"{job} (2) × {cell.area}" if cell.round == 2 else f"{job} × {cell.area}"
        elif work.step == WorkKind.PASS.name and (finding := state.findings.get(work.about)):
            job = f"{job} {finding.report.title}"
        return Agent(work.role, self._safe(job), work.time)

    def _safe(self, text: str) -> str:
        return one_line(self._redact(text), 1000)


def _tone(event: e.Event) -> str:
    match event:
        case e.FindingFixed(linked=None) | e.Verified(passed=True):
            return "green"
        case e.FindingRuled(status="confirmed") | e.Verified():
            return "red"
        case e.CellSwept(findings=()):
            return "dim"
    return "yellow" if isinstance(event, _TROUBLE) else ""


def _dry_by_lens(state: State) -> tuple[tuple[str, int], ...]:
    dry = Counter(lens for tally in state.coverage.tallies.values() for lens, _ in tally.dry)
    return tuple(sorted(((lens, dry[lens]) for lens in state.plan.lenses), key=lambda pair: -pair[1]))


def draw(board: Board, width: int, rows: int, now: float) -> list[Text]:
    """The board as lines that fit the terminal. A taller board could not be redrawn in place."""
    height = max(1, rows - _LOG_ROWS)
    top, bottom = [_title(board, width), _meters(board, width, now), *_notices(board, now)], list(_tallies(board))
    waiting = _wrapped("waits for", board.waiting or "the work under way", width)
    lenses = _wrapped("by lens", _lenses(board), width) if board.plan.sweeps else []
    room = height - len(top) - len(bottom) - 1 - bool(lenses)
    agents = _agents(board, width, now, max(1, room))
    room = max(0, room - len(agents))
    waiting = _cut(waiting, 1 + min(room, 2))
    lenses = _cut(lenses, min(4, 2 + room - len(waiting)))
    lines = [*top, *agents, *bottom, *lenses, *waiting][:height]
    for line in lines:
        line.truncate(width, overflow="ellipsis")
    return lines


def _title(board: Board, width: int) -> Text:
    facts: list[str] = [board.plan.level, board.plan.tier]
    if board.plan.mode.has_maker:
        facts.append(counted(board.passes, "pass"))
    title = Text.assemble(("── ", "dim"), (board.plan.name, "bold"), f" · {' · '.join(facts)} ")
    return title.append("─" * (width - title.cell_len), "dim")


def _meters(board: Board, width: int, now: float) -> Text:
    limits, seconds, size = board.plan.limits, board.budget.elapsed(now), max(0, min(20, (width - 60) // 2))
    line = _row("time", duration(seconds))
    if limits.budget:
        line += Text(f" of {duration(limits.budget)} ") + _bar(seconds / limits.budget, size, WIND_DOWN)
    line += Text.assemble(("  cost ", "bold"), dollars(board.budget.usd, board.estimated))
    if cap := limits.max_budget_usd:
        capped = board.budget.counted(limits)
        billed = "" if capped == board.budget.usd else f", billed ${capped:.2f}"
        line += Text(f"{billed} of ${cap:.2f} ") + _bar(capped / cap, size, WIND_DOWN)
    return line


def _bar(share: float, size: int, alarm: float = float("inf")) -> Text:
    full = int(min(share, 1) * size)
    return Text.assemble(("█" * full, "yellow" if share >= alarm else "green"), ("░" * (size - full), "dim"))


def _notices(board: Board, now: float) -> Iterator[Text]:
    if pause := board.shift.waiting(now):
        yield _row("paused", Text(progress.pause_text(pause.model_copy(update={"time": now})), "yellow"))
    elif cap := board.shift.winding_down:
        yield _row("ending", Text(f"winding down: the last 15% of the {cap.replace('-', ' ')}", "yellow"))


def _agents(board: Board, width: int, now: float, room: int) -> list[Text]:
    order = {role: index for index, role in enumerate(_ROLES)}
    agents = sorted(board.agents.values(), key=lambda agent: order.get(agent.role, 0))
    shown = agents if len(agents) <= room else agents[: room - 1]
    lines = []
    for agent in shown:
        job = Text(agent.job)
        job.truncate(max(12, min(48, (width - _LABEL) * 2 // 5 + 6)), overflow="ellipsis", pad=True)
        role = f"{agent.role:{_LABEL}}", _ROLES.get(agent.role, "")
        lines.append(Text.assemble(role, job, f" {duration(now - agent.since):>6} ", (agent.doing, "dim")))
    if hidden := len(agents) - len(shown):
        lines.append(_row("", Text(f"and {hidden} more at work", "dim")))
    return lines


def _tallies(board: Board) -> Iterator[Text]:
    if board.plan.mode.has_maker:
        yield _row("backlog", board.backlog or "empty")
    if board.plan.sweeps:
        counts = [Text(f"{count} {each}", _STANDINGS[each]) for each, count in board.findings]
        yield _row("findings", Text(" · ").join(counts) or "none yet")
        dry, needed = board.cells
        meter = Text(f"{dry:,} of {needed:,} finished ") + _bar(dry / needed, 20) if needed else "not planned yet"
        yield _row("cells", meter)


def _lenses(board: Board) -> str:
    rest = sum(not dry for _, dry in board.lenses)
    parts = [f"{lens}\N{NO-BREAK SPACE}{dry:,}" for lens, dry in board.lenses if dry]
    if rest:
        parts.append(f"{counted(rest, 'lens')} not finished yet")
    return ", ".join(parts)


def _row(label: str, value: Text | str) -> Text:
    return Text.assemble((f"{label:{_LABEL}}", "bold"), value)


def _wrapped(label: str, text: str, width: int) -> list[Text]:
    lines = textwrap.wrap(text, max(10, width - _LABEL - 2), break_on_hyphens=False)
    return [_row("" if index else label, line) for index, line in enumerate(lines or [""])]


def _cut(lines: list[Text], rows: int) -> list[Text]:
    return lines if len(lines) <= rows else [*lines[: rows - 1], lines[rows - 1] + Text(" …")]


class _Terminal(io.TextIOBase):
    """Wraps the terminal for rich. It ignores a terminal that has closed, and writes ASCII to one without UTF."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def isatty(self) -> bool:
        return True

    def write(self, text: str) -> int:
        encoding = self._stream.encoding or "utf-8"
        if not encoding.lower().startswith("utf"):
            text = text.translate(str.maketrans("─·█░×…\xa0", "-|#.x~ ")).encode(encoding, "replace").decode(encoding)
        with contextlib.suppress(OSError, ValueError), unless_closed(self._stream):
            self._stream.write(text)
            self._stream.flush()
        return len(text)


def _paint(watcher: BoardKeeper, console: Console, finished: threading.Event) -> None:
    live = Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False)
    shown: list[Text] = []
    with live if console.is_interactive else contextlib.nullcontext():
        while True:
            last = finished.wait(_FRAME)
            if lines := [watcher.lines.popleft() for _ in range(len(watcher.lines))]:
                console.print(Text("\n").join(lines), soft_wrap=True)
            if last:
                return
            frame = draw(board, *console.size, time.time()) if (board := watcher.board) else []
            if live.is_started and frame != shown:
                shown = frame
                live.update(Group(*frame), refresh=True)


@contextlib.contextmanager
def dashboard(stream: TextIO) -> Iterator[Callable[[e.Event, State], None]]:
    """Shows the dashboard, and yields the function to call with each event. At the end only the log's lines stay."""
    console = Console(file=cast(TextIO, _Terminal(stream)), highlight=False, markup=False, emoji=False)
    watcher, finished = BoardKeeper(), threading.Event()
    painter = threading.Thread(target=_paint, args=(watcher, console, finished), name="dashboard", daemon=True)
    painter.start()
    try:
        yield watcher.observe
    finally:
        finished.set()
        painter.join(_LAST_WORDS)
