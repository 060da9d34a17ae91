"""The pace of fixes: on a slow suite, with slow makers, and late in a long night."""

import itertools

import marked
import psutil
from harness import DONE, ending, statuses

from gate.events import Ended, FindingFixed, PassStarted
from gate.store.journal import Journal
from supervisor.testing import hunt

FIXES, FIX, SUITE = 20, 5, 60
BUGS, THINKING, JOBS = 24, 30, 6
LONG_NIGHT = 200  # fixes


def train(project, model):
    """From the first pass to `done`, so with the cold run, against the least that one fix at a time could take."""
    plant(project, model, FIXES, slow_maker(FIX))
    took = fixing_time(project, start(project, f"sleep {SUITE}"), FIXES, until=Ended)
    in_a_row = FIXES * (FIX + SUITE)
    return in_a_row / took >= 4, f"{in_a_row / took:.1f} times faster: {took:.0f} s against {in_a_row:,} s"


def makers(project, model):
    """From the first pass to the last landing, against the makers' model time in a row."""
    plant(project, model, BUGS, slow_maker(THINKING))
    took = fixing_time(project, start(project, marked.CHECK, "--jobs", str(JOBS)), BUGS)
    in_a_row = BUGS * THINKING
    return in_a_row / took >= 5, f"{in_a_row / took:.1f} times faster: {took:.0f} s against {in_a_row:,} s"


def cpu(project, model):
    """The CPU time of the supervisor's own process for each fix, in the second and in the last quarter of a night."""
    used, resident = [], []

    def maker(call):
        process = psutil.Process(running.pid)
        used.append(sum(process.cpu_times()[:2]))
        resident.append(process.memory_info().rss >> 20)
        return marked.good_maker(call)

    plant(project, model, LONG_NIGHT, maker)
    running = start(project, marked.CHECK, "--jobs", str(JOBS))
    fixing_time(project, running, LONG_NIGHT)
    quarter = LONG_NIGHT // 4
    early, late = ((used[end] - used[end - quarter]) / quarter for end in (2 * quarter - 1, LONG_NIGHT - 1))
    return max(early, late) < 0.4 and late / early <= 1.2, (
        f"{late:.2f} s a fix against {early:.2f} s; {resident[-1]} MB resident against {resident[2 * quarter - 1]} MB"
    )


def plant(project, model, count, maker):
    """A hunter reports 20 bugs at most, so they come in batches."""
    project.commit({"shop.py": marked.source(count)})
    bugs = map(marked.bug, range(count))
    batches = [hunt(*itertools.islice(bugs, 20)) for _ in range(0, count, 20)]
    model.script("hunter", *batches, hunt())
    model.script("maker", maker)


def slow_maker(seconds):
    def maker(call):
        edit, claim = marked.good_maker(call)
        return [edit.after(seconds), claim]

    return maker


def start(project, check, *flags):
    return project.python(
        "-m", "supervisor", "sweep", "job", "--check", check, "--sweep", "until-dry", "--json", *flags
    )


def fixing_time(project, running, count, until=FindingFixed):
    summary = project.summary(running, timeout=3600)
    assert ending(summary) == DONE
    assert statuses(summary) == ["fixed"] * count
    with Journal(project.run_folder() / "journal.db") as journal:
        times = [event.time for event in journal.events() if isinstance(event, PassStarted | until)]
    return times[-1] - times[0]
