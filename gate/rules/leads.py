"""Which leads describe the head, and how long the gate may look for them. No rule of `done` reads any of this."""

from collections.abc import Collection

from gate.records import Lead, Leads
from gate.rules.state import State

LEAST_SECONDS = 60  # so that a quick suite still has its hunks tried

_READ_FROM_THE_TEXT = ("suppression", "knows-the-tests")


def seconds_allowed(state: State) -> float:
    """How long a search for leads may take: about one run of the checks, and no time once time is short."""
    if state.shift.winding_down == "time-budget":
        return 0
    if state.plan.limits.leads is not None:
        return state.plan.limits.leads
    results = state.last_checked.results if state.last_checked else ()
    return max(LEAST_SECONDS, sum(result.seconds for result in results))


def has_work_besides_fixes(state: State) -> bool:
    return state.plan.mode.builds or bool(state.tasks or state.task_list) or state.plan.review is not None


def of_change(state: State, commit: str) -> Leads | None:
    """The leads of everything between the base and this commit, if they have been sought."""
    found = state.change_leads
    return found.leads if found and (found.since, found.commit) == (state.base, commit) else None


def of_commits(state: State, commits: Collection[str]) -> Leads:
    """The leads of the fixes among these commits. Other commits have none of their own."""
    return combined([*_of_fixes(state, commits), _other_work(state, commits)])


def of_head(state: State) -> Leads:
    """The leads of the whole change, and those that running tests showed for each fix.

    A fix's leads that were read from its text are left out, since its lines may have changed after it landed. The
    search of the whole change finds those that still hold.
    """
    whole, fixes = of_change(state, state.head), _of_fixes(state)
    if whole is None:
        return combined([*fixes, _other_work(state)])
    from_runs = [fix.model_copy(update={"found": tuple(filter(_took_a_run, fix.found))}) for fix in fixes]
    return combined([whole, *from_runs, Leads() if has_work_besides_fixes(state) else _other_work(state)])


def _of_fixes(state: State, commits: Collection[str] | None = None) -> list[Leads]:
    """The leads of each fix that landed; with `commits`, only of those that landed as one of them."""
    landed = (finding for finding in state.findings.values() if finding.landed and finding.green)
    wanted = (f for f in landed if commits is None or (f.green and f.green.commit in commits))
    return [finding.leads for finding in wanted if finding.leads]


def _other_work(state: State, commits: Collection[str] | None = None) -> Leads:
    """Leads that hold only a note, if fixes share the branch with other commits, whose hunks were never undone."""
    passes = (each for each in state.passes if each.changed and not each.side_ref and not state.stands_alone(each.item))
    if _of_fixes(state, commits) and any(commits is None or each.commit in commits for each in passes):
        return Leads(untried=("Only the fixes' hunks were tried, and not those of the other commits.",))
    return Leads()


def combined(parts: Collection[Leads]) -> Leads:
    found: dict[tuple[str, str, str], list[Lead]] = {}
    for part in parts:
        earlier = set(found)  # a lead that an earlier part has too is the same one, though its line may have moved
        for lead in part.found:
            key = (lead.kind, lead.location.partition(":")[0], lead.detail)
            if key not in earlier:
                found.setdefault(key, []).append(lead)
    return Leads(
        found=tuple(lead for same in found.values() for lead in same),
        hunks=sum(part.hunks for part in parts),
        hunks_tried=sum(part.hunks_tried for part in parts),
        untried=tuple(dict.fromkeys(note for part in parts for note in part.untried)),
        failed=any(part.failed for part in parts),
    )


def pinning(leads: Leads) -> str:
    """One sentence on what undoing the hunks showed; empty if none was undone."""
    unpinned = sum(lead.kind == "unpinned" for lead in leads.found)
    if unpinned:
        return "1 change is not pinned by a test." if unpinned == 1 else f"{unpinned} changes are not pinned by a test."
    if not leads.hunks_tried:
        return ""
    if leads.hunks_tried < leads.hunks or leads.untried:
        return "The changes that were tried are pinned by a test."
    return "Each hunk of source was undone in turn: every change is pinned by a test."


def _took_a_run(lead: Lead) -> bool:
    return lead.kind not in _READ_FROM_THE_TEXT
