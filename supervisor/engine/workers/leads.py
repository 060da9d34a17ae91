"""Finds leads just before a reviewer needs them, and only once. If the search fails, the review goes on without."""

from collections.abc import Awaitable, Callable

from gate.events import LeadsFound
from gate.judging.leads.search import leads_of_change, leads_of_fix
from gate.records import Leads, WorkKind
from gate.rules import leads
from gate.rules.train import Fix
from gate.text import one_line
from supervisor.engine.run import Run


async def find_for_change(run: Run, commit: str) -> None:
    """Finds the whole change's leads. The verifier and the seeker both ask, and the second waits for the first."""
    state = run.state
    async with run.seeking_leads:
        checked, base = state.shift.checked.get(commit), state.base
        if checked and leads.of_change(state, commit) is None:
            with run.gate.working(WorkKind.LEADS, commit):
                found = await _or_a_note(lambda: leads_of_change(run.checkouts, state, checked))
                run.journal.append(LeadsFound(commit=commit, since=base, leads=found))


async def find_for_fix(run: Run, fix: Fix, lines: int) -> None:
    """Finds one fix's leads, which it keeps if it is replayed. `lines` is the size of its diff."""
    parent, commit, test = fix.parent, fix.commit, fix.test
    if fix.leads is None and test:
        with run.gate.working(WorkKind.FIX_LEADS, commit, fix.finding):
            found = await _or_a_note(lambda: leads_of_fix(run.checkouts, run.state, parent, commit, test))
            found = found.model_copy(update={"lines": lines})
            if run.state.train.find(fix.finding) is fix:
                run.journal.append(LeadsFound(commit=commit, since=parent, finding=fix.finding, leads=found))


async def _or_a_note(search: Callable[[], Awaitable[Leads]]) -> Leads:
    try:
        return await search()
    except Exception as error:
        why = one_line(f"{type(error).__name__}: {error}", 300)
        return Leads(untried=(f"The search for leads failed, so nothing was tried ({why}).",), failed=True)
