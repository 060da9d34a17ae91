"""Takes an ended run's work: signs it, builds branches from some of its fixes, and delivers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import anyio
from anyio.to_thread import run_sync

from gate.errors import SupervisorError
from gate.events import Checked, Delivered, HeadMoved, Warned
from gate.git import signing
from gate.git.branch import Branch
from gate.git.repo import Repo
from gate.records import SEVERITIES, Severity
from gate.rules import approvals, evidence, landed
from gate.rules.state import State
from gate.store import dismissals
from gate.store.home import RunFolder, Store
from gate.store.journal import Journal
from gate.store.memory import Memory
from gate.text import counted, listed
from supervisor import report
from supervisor.engine import delivery, parcels, policy
from supervisor.engine.forge.commands import DeliveryFailed
from supervisor.engine.parcels import Parcel
from supervisor.engine.rebuilding import Progress, silently
from supervisor.planning.journals import open_journal
from supervisor.standalone.branching import Branches, Built, build_by_severity, build_named, build_split, parcel_of
from supervisor.standalone.recheck import recheck_apart, scratch

OPEN_PULL_REQUESTS = 5  # how many `--split --deliver` keeps open at once, by default


@dataclass(frozen=True)
class HarvestedBranch:
    name: str
    commit: str
    fixes: tuple[str, ...]  # the ids of its findings and tasks
    green: bool
    lines: tuple[str, ...] = ()  # for a person: what was checked, and what they should know
    delivery: Delivered | None = None
    delivery_failure: str | None = None  # only with `split`, where one failure does not stop the others
    not_delivered: str | None = None  # only with `split`: why it was held back on purpose


@dataclass(frozen=True)
class Harvest:
    branches: tuple[HarvestedBranch, ...]
    notes: tuple[str, ...] = ()

    @property
    def green(self) -> bool:
        return all(branch.green for branch in self.branches)


def harvest(
    repo: Repo,
    name: str | None,
    *,
    only: Sequence[str] | None = None,
    min_severity: str | None = None,
    split: bool = False,
    deliver: bool = False,
    limit: int | None = None,
    progress: Progress = silently,
) -> Harvest:
    """Takes the run's own branch, or builds the branches that `only`, `min_severity` or `split` ask for."""
    if only is not None and (split or min_severity is not None):
        other = "--split builds a branch for each fix" if split else "--min-severity chooses fixes by their grade"
        raise SupervisorError(f"{other}, and --only builds one branch from those that you name. Give one of them.")
    if limit is not None and not (split and deliver):
        raise SupervisorError("--limit counts the pull requests of --split --deliver. Give those too, or drop it.")
    if limit is not None and limit < 1:
        raise SupervisorError(f"--limit must be 1 or more, and is {limit}.")
    least = None if min_severity is None else _severity(min_severity)
    folder = Store(repo).find(name)
    with open_journal(folder, repo) as journal, folder.lock():
        journal.catch_up()
        _follow_shared_dismissals(journal, repo, folder, progress)
        if split:
            built = anyio.run(build_split, repo, journal.state, least, progress)
        elif least:
            built = anyio.run(build_by_severity, repo, journal.state, least, progress)
        elif only is not None:
            built = anyio.run(build_named, repo, journal.state, only, progress)
        else:
            return _harvest_whole(journal, repo, folder, deliver, progress)
        built = replace(built, notes=(*built.notes, *_left_unfixed(journal.state)))
        if deliver and split:
            return anyio.run(_deliver_in_turn, journal, repo, built, limit or OPEN_PULL_REQUESTS, progress)
        if deliver and built.built[0].verification.green:
            return Harvest((anyio.run(_deliver_built, journal, repo, built.built[0], progress),), built.notes)
        return Harvest(tuple(map(_record, built.built)), built.notes)


def _follow_shared_dismissals(journal: Journal, repo: Repo, folder: RunFolder, progress: Progress) -> None:
    """Dismisses what the team has listed since the run, so that those fixes are left out like any dismissed one."""
    due = dismissals.due(repo, journal.state)
    for dismissal in due:
        journal.append(dismissal)
        progress(f"{dismissal.finding} is dismissed in {dismissals.PATH}: {dismissal.reason}")
    if due and journal.state.ending:
        report.write_all(journal, repo, folder)


def _left_unfixed(state: State) -> list[str]:
    """A warning for each bug that stays because the only fix that mends it was dismissed."""
    return [
        f"warning: {bug.id} stays unfixed. Only the fix for {bug.same_as} mends it, and you dismissed that."
        for bug in landed.lost_with_dismissed_fixes(state)
    ]


def _severity(word: str) -> Severity:
    found = next((severity for severity in SEVERITIES if severity == word.strip().upper()), None)
    if found is None:
        raise SupervisorError(f"--min-severity: {word!r} is not a severity. Choose from {listed(SEVERITIES)}.")
    return found


def awaits_signing(repo: Repo, state: State) -> bool:
    """Whether the run left commits unsigned that git is set to sign, and that are not merged yet."""
    if not state.plan.mode.has_maker or not repo.committer.must_sign or repo.resolve(state.head) is None:
        return False
    merged = repo.is_ancestor(state.head, state.plan.base_ref)
    return not merged and bool(signing.unsigned(repo, state.start, state.head))


def _harvest_whole(journal: Journal, repo: Repo, folder: RunFolder, deliver: bool, progress: Progress) -> Harvest:
    """Signs the run's own branch if that is due. With `deliver`, pushes a tidied copy of it."""
    state, plan = journal.state, journal.state.plan
    notes = (_sign(journal, repo, folder),) if awaits_signing(repo, state) else ()
    if not deliver:
        if not plan.mode.has_maker:
            return Harvest(())
        branch = _run_branch(repo, state, state.head, state.shift.checked.get(state.head))
        if dismissed := listed(fix.id for fix in landed.dismissed_fixes(state)):
            warning = f"warning: you dismissed {dismissed}, which this branch holds. A delivery leaves that out."
            branch = replace(branch, lines=(*branch.lines, warning))
        return Harvest((branch,), notes)
    parcel = parcels.parcel_of_run(journal, repo)
    if parcel is None:
        raise SupervisorError(f"{plan.name} has no green, inspected commit, so there is none to deliver.")
    branch = _run_branch(repo, state, parcel.commit, parcel.checked)
    if state.is_unjudged_here:  # a file's verdict proves nothing, and with no reviewers this can be only a draft
        progress(f"Checking {parcel.commit[:12]} on this machine…")
        bugs = [bug for fix in landed.fixes(state) if fix.id in branch.fixes for bug in landed.mended_by(state, fix)]
        seen = anyio.run(recheck_apart, repo, state, parcel.commit, bugs)
        branch = replace(branch, green=seen.green, lines=seen.lines)
        if not seen.green:
            return Harvest((branch,), notes)
        parcel = replace(parcel, checked=seen.checked, draft=True)
    try:
        parcel = anyio.run(_tidied, repo, state, parcel, progress)
    except parcels.RedWithoutDismissed as red:
        return Harvest((replace(branch, green=False, lines=(str(red),)),), notes)
    lines = [f"note: {listed(parcel.left_out)}, which you dismissed, is left out"] if parcel.left_out else []
    lines += _left_unfixed(state)
    sent = journal.append(anyio.run(_deliver, journal, repo, parcel, progress))
    report.write_all(journal, repo, folder)
    return Harvest((replace(branch, commit=parcel.commit, lines=(*branch.lines, *lines), delivery=sent),), notes)


def _run_branch(repo: Repo, state: State, commit: str, checked: Checked | None) -> HarvestedBranch:
    objection = approvals.delivery_objection(state, checked) if checked else None
    green = checked is not None and not evidence.refusals(state, checked) and objection is None
    made = {fix.id: fix.commit for fix in landed.fixes(state)} | {task.id: task.commit for task in landed.tasks(state)}
    fixes = tuple(name for name, its_commit in made.items() if its_commit and repo.is_ancestor(its_commit, commit))
    return HarvestedBranch(state.plan.branch, commit, fixes, green, (f"red: {objection}",) if objection else ())


async def _tidied(repo: Repo, state: State, parcel: Parcel, progress: Progress) -> Parcel:
    """The run's parcel without its dismissed fixes, and with each repair folded into its fix."""
    if landed.dismissed_fixes(state):
        async with scratch(state.plan, repo) as checkouts:
            kept = await parcels.without_dismissed(checkouts, state, parcel, progress)
        if kept is None:
            advice = " Close its pull request." if state.delivery and state.delivery.url else ""
            raise SupervisorError(f"You dismissed every fix of {state.plan.name}, so nothing was pushed.{advice}")
        parcel = kept
    if parcel.rebuilt_from is None:
        parcel = await run_sync(parcels.with_repairs_folded, repo, state, parcel)
    signed = await run_sync(signing.sign, repo, state.start, parcel.commit)
    return replace(parcel, commit=signed.get(parcel.commit, parcel.commit))


def _sign(journal: Journal, repo: Repo, folder: RunFolder) -> str:
    """Replaces the run's commits with signed copies, in the journal, on the branch and in the memory."""
    state, branch = journal.state, Branch(repo, folder.name)
    if branch.checked_out:
        raise signing.SigningFailed(f"{branch.name} is checked out, so it cannot be signed. Switch to another branch.")
    if branch.tip != state.head and not branch.behind:
        raise signing.SigningFailed(f"{branch.name} has moved, so it cannot be signed yet. Resume the run first.")
    head = state.head
    renamed = signing.sign(repo, state.start, head)
    branch.keep(f"replaced-{head[:8]}", head)
    expected = branch.reserve(renamed[head], head)
    journal.append(HeadMoved(commit=renamed[head], base=state.base, renamed=renamed, signed=True))
    journal.append(Warned(text="", topic=policy.SIGNING))
    left_behind = branch.advance(renamed[head], expected)
    memory = Memory(Store(repo).memory)
    for known in memory.findings():
        if known.commit in renamed:
            memory.note_finding(known.model_copy(update={"commit": renamed[known.commit]}))
    if state.ending:
        report.write_all(journal, repo, folder)
    return left_behind or f"Signed the run's commits. {branch.name} is now at {state.head[:12]}, with the same files."


async def _deliver_in_turn(journal: Journal, repo: Repo, built: Branches, limit: int, progress: Progress) -> Harvest:
    """Updates the pull requests that are open, and opens more until there are `limit`. A closed one stays closed."""
    state, branches = journal.state, []
    earlier = await delivery.earlier_deliveries(repo, state)
    room = limit - list(earlier.values()).count("open")
    for each in built.built:
        branch, standing = _record(each), earlier.get(each.branch)
        if standing == "closed":
            branch = replace(branch, not_delivered="its pull request was merged or closed")
        elif branch.green and standing is None and room <= 0:
            why = f"--limit allows {counted(limit, 'open pull request')}. Run this again when one is merged or closed"
            branch = replace(branch, not_delivered=why)
        elif branch.green:
            try:
                branch = await _deliver_built(journal, repo, each, progress)
                room -= standing is None
            except delivery.Stopped:
                raise
            except DeliveryFailed as failure:
                branch = replace(branch, delivery_failure=str(failure))
        branches.append(branch)
    outdated = [f"{state.plan.branch}-{fix.id}" for fix in landed.dismissed_fixes(state)]
    close = "warning: {} was delivered before you dismissed its fix. Close its pull request."
    notes = [close.format(name) for name in outdated if earlier.get(name) == "open"]
    return Harvest(tuple(branches), (*built.notes, *notes))


def _record(built: Built) -> HarvestedBranch:
    verification = built.verification
    return HarvestedBranch(built.branch, verification.commit, built.fixes, verification.green, verification.lines)


async def _deliver_built(journal: Journal, repo: Repo, built: Built, progress: Progress) -> HarvestedBranch:
    parcel = await run_sync(parcel_of, repo, journal.state, built)
    return replace(_record(built), delivery=await _deliver(journal, repo, parcel, progress))


async def _deliver(journal: Journal, repo: Repo, parcel: Parcel, progress: Progress) -> Delivered:
    progress(f"Delivering {parcel.branch}…")
    async with delivery.unless_stopped(journal):
        return await delivery.deliver(journal, repo, parcel)
