"""Reads the journal once for what a report needs and the state does not keep: old checks, cells, denials, times."""

import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import islice

from gate import events as e
from gate.rules.state import State
from gate.store.journal import Journal
from supervisor.report.cleaning import Cleaner
from supervisor.report.timeline import Recorder
from supervisor.views.progress import subject

DENIALS = 50

CellKey = tuple[str, str, int]  # an area, a lens and a round


@dataclass(frozen=True)
class Denial:
    role: str
    tool: str
    subject: str
    rule: str
    count: int


class History:
    def __init__(self, journal: Journal, state: State, clean: Cleaner, live: bool) -> None:
        recorder = Recorder()
        self.checked: dict[str, e.Checked] = {}  # the latest on each commit, from before a resume too
        self.swept: dict[CellKey, list[str]] = defaultdict(list)  # the findings of each cell that was ever tried
        self.judged = 0
        self._denied: Counter[tuple[str, str, str, str]] = Counter()
        for event in islice(journal.events(), state.seq):  # a live run's journal has grown since the state was folded
            if isinstance(event, e.ToolJudged):  # nearly all of a long journal
                self._judged(event, clean)
                continue
            recorder.see(event)
            match event:
                case e.CellSwept(cell=cell):
                    self.swept[cell.area, cell.lens, cell.round] += event.findings
                case e.Checked():
                    self.checked[event.commit] = event
                case e.HeadMoved(signed=True, renamed=renamed):
                    self.checked = {renamed.get(commit, commit): checked for commit, checked in self.checked.items()}
        self.timeline = recorder.timeline(time.time() if live else None)

    @property
    def denied(self) -> int:
        return self._denied.total()

    @property
    def denials(self) -> list[Denial]:
        return [Denial(*what, count) for what, count in self._denied.most_common(DENIALS)]

    def _judged(self, event: e.ToolJudged, clean: Cleaner) -> None:
        self.judged += 1
        if event.action == "deny":
            about = subject({name: clean(value) for name, value in event.input.items()})
            self._denied[event.role, event.tool, about, event.rule] += 1
