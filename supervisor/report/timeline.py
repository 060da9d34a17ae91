"""Who worked when, on a clock that stands still between a run's stop and its resume."""

from collections import defaultdict
from dataclasses import dataclass, replace

from gate import events as e

ROLES = ("analyzer", "hunter", "maker", "verifier", "seeker", "gate")
PAUSE = "paused"
_GRAIN = 1 / 400  # of the whole width. Jobs shorter than this, and this close together, are drawn as one bar


@dataclass(frozen=True)
class Span:
    start: float
    end: float
    label: str
    unended: bool = False  # under way, or cut off by a kill
    count: int = 1


@dataclass(frozen=True)
class Track:
    role: str
    lanes: list[list[Span]]
    jobs: int
    seconds: float


@dataclass(frozen=True)
class Timeline:
    seconds: float
    tracks: list[Track]
    resumes: list[float]
    unended: int


class Recorder:
    """Builds a run's timeline. Call `see` with each event in order, and then `timeline`."""

    def __init__(self) -> None:
        self._now = 0.0
        self._zero: float | None = None  # the wall-clock time of this clock's zero; None while the run is stopped
        self._open: dict[int, tuple[str, Span]] = {}
        self._pauses: list[Span] = []
        self._spans: dict[str, list[Span]] = defaultdict(list)
        self._starts: list[float] = []

    def see(self, event: e.Event) -> None:
        if isinstance(event, e.Started):
            self._stop(unended=True)
            self._zero = event.time - self._now
            self._starts.append(self._now)
        if self._zero is None or event.by_person or isinstance(event, e.Accepted):  # these may come days after a kill
            return
        self._now = now = max(self._now, event.time - self._zero)
        match event:
            case e.WorkStarted():
                label = f"{event.job} × {event.cell.area}" if event.cell else event.job
                self._open[event.seq] = event.role, Span(now, now, label)
            case e.WorkEnded() if event.work in self._open:
                role, span = self._open.pop(event.work)
                self._spans[role].append(Span(span.start, now, span.label))
            case e.Paused():
                self._pause(Span(now, max(now, event.until - self._zero), event.cause))
            case e.Ended():
                self._stop(unended=False)

    def timeline(self, live_at: float | None) -> Timeline:
        if live_at and self._zero is not None:
            self._now = max(self._now, live_at - self._zero)
        self._stop(unended=True)
        roles = [role for role in dict.fromkeys([*ROLES, *self._spans]) if self._spans.get(role)]
        tracks = [_track(role, self._spans[role], self._now * _GRAIN) for role in sorted(roles, key=PAUSE.__eq__)]
        unended = sum(span.unended for spans in self._spans.values() for span in spans)
        return Timeline(self._now, tracks, self._starts[1:], unended)

    def _pause(self, span: Span) -> None:
        """Records a pause. Pauses that overlap are joined, since every agent reports the same outage."""
        if self._pauses and span.start <= (last := self._pauses[-1]).end:
            self._pauses[-1] = replace(span if span.end > last.end else last, start=last.start)
        else:
            self._pauses.append(span)

    def _stop(self, unended: bool) -> None:
        for role, span in self._open.values():
            self._spans[role].append(replace(span, end=self._now, unended=unended))
        self._spans[PAUSE] += [replace(span, end=min(span.end, self._now)) for span in self._pauses]
        self._open, self._pauses, self._zero = {}, [], None


def _track(role: str, spans: list[Span], grain: float) -> Track:
    lanes: list[list[Span]] = []
    for span in sorted(spans, key=lambda span: span.start):
        lane = next((lane for lane in lanes if lane[-1].end <= span.start), None)
        if lane is None:
            lanes.append([span])
        elif span.end - (last := lane[-1]).end < grain and not (span.unended or last.unended) and _fine(last, grain):
            lane[-1] = Span(last.start, span.end, "", count=last.count + 1)
        else:
            lane.append(span)
    return Track(role, lanes, len(spans), sum(span.end - span.start for span in spans))


def _fine(span: Span, grain: float) -> bool:
    return span.count > 1 or span.end - span.start < grain
