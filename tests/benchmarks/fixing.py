"""The pace of fixes on a slow suite."""

import marked
from harness import DONE, ending, statuses

from gate.events import FindingFixed, PassStarted
from gate.store.journal import Journal
from supervisor.testing import hunt

FIXES, FIX, SUITE = 20, 5, 60


def train(project, model):
    """From the maker's first pass to the last landing, against the least that one fix at a time could take."""

    def maker(call):
        edit, claim = marked.good_maker(call)
        return [edit.after(FIX), claim]

    project.commit({"shop.py": marked.source(FIXES)})
    model.script("hunter", hunt(*map(marked.bug, range(FIXES))), hunt())
    model.script("maker", maker)
    flags = "--check", f"sleep {SUITE}", "--sweep", "until-dry", "--json"
    summary = project.summary(project.python("-m", "supervisor", "sweep", "job", *flags), timeout=1800)
    assert ending(summary) == DONE
    assert statuses(summary) == ["fixed"] * FIXES
    with Journal(project.run_folder() / "journal.db") as journal:
        times = [event.time for event in journal.events() if isinstance(event, PassStarted | FindingFixed)]
    took, in_a_row = times[-1] - times[0], FIXES * (FIX + SUITE)
    return in_a_row / took >= 4, f"{in_a_row / took:.1f} times faster: {took:.0f} s against {in_a_row:,} s"
