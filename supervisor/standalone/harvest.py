"""Takes an ended run's work: signs it, builds branches from some of its fixes, and delivers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import anyio
from anyio.to_thread import run_sync

from gate.errors import SupervisorError
from gate.events import Delivered, HeadMoved, Warned
from gate.git import signing
from gate.git.branch import Branch
from gate.git.repo import Repo
from gate.rules import approvals, evidence
from gate.rules.state import State
from gate.store.home import RunFolder, Store
from gate.store.journal import Journal
from gate.store.memory import Memory
from gate.text import listed
from supervisor import report
from supervisor.engine import delivery, policy
from supervisor.engine.forge.commands import DeliveryFailed
from supervisor.planning.journals import open_journal
from supervisor.standalone.branching import Built, build_picked, build_split, parcel_of


@dataclass(frozen=True)
class HarvestedBranch:
    name: str
    commit: str
    fixes: tuple[str, ...]  # the findings' ids
    green: bool
    lines: tuple[str, ...] = ()  # for a person: what was checked, and what they should know
    delivery: Delivered | None = None
    delivery_failure: str | None = None  # only with `split`, where one failure does not stop the others


@dataclass(frozen=True)
class Harvest:
    branches: tuple[HarvestedBranch, ...]
    notes: tuple[str, ...] = ()

    @property
    def green(self) -> bool:
        return all(branch.green for branch in self.branches)


def harvest(
    repo: Repo, name: str | None, *, only: Sequence[str] | None = None, split: bool = False, deliver: bool = False
) -> Harvest:
    """The run's own branch; or `supervisor/NAME-picked` with `only` those fixes; or with `split`, a branch a fix."""
    if split and only is not None:
        raise SupervisorError("--split builds a branch for each fix, and --only one for several. Give one of them.")
    folder = Store(repo).find(name)
    with open_journal(folder, repo) as journal, folder.lock():
        journal.catch_up()
        if split or only is not None:
            return anyio.run(_harvest_fixes, journal, repo, only, deliver)
        return _harvest_whole(journal, repo, folder, deliver)


def awaits_signing(repo: Repo, state: State) -> bool:
    """Whether the run left commits unsigned that git is set to sign, and that are not merged yet."""
    if not state.plan.has_maker or not repo.committer.must_sign or repo.resolve(state.head) is None:
        return False
    merged = repo.is_ancestor(state.head, state.plan.base_ref)
    return not merged and bool(signing.unsigned(repo, state.start, state.head))


def _harvest_whole(journal: Journal, repo: Repo, folder: RunFolder, deliver: bool) -> Harvest:
    state, plan = journal.state, journal.state.plan
    notes = [_sign(journal, repo, folder)] if awaits_signing(repo, state) else []
    parcel = delivery.parcel_of_run(journal, repo)
    if deliver and parcel is None:
        raise SupervisorError(f"{plan.name} has no green, inspected commit, so there is none to deliver.")
    if not plan.has_maker:
        return Harvest(())
    commit = parcel.commit if parcel and deliver else state.head
    checked = parcel.checked if parcel and deliver else state.checked.get(commit)
    objection = approvals.delivery_objection(state, checked) if checked else None
    green = checked is not None and not evidence.refusals(state, checked) and objection is None
    fixes = [f.id for f in state.findings.values() if f.landed and f.commit and repo.is_ancestor(f.commit, commit)]
    lines = [f"red: {objection}"] if objection else []
    if dismissed := listed(f.id for f in state.findings.values() if f.landed and f.dismissed):
        lines.append(f"warning: you dismissed {dismissed}, and this branch holds that fix. --only leaves it out.")
    branch = HarvestedBranch(plan.branch, commit, tuple(fixes), green, tuple(lines))
    if parcel and deliver:
        branch = replace(branch, delivery=journal.append(anyio.run(_deliver, journal, repo, parcel)))
        report.write_all(journal, repo, folder)
    return Harvest((branch,), tuple(notes))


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


async def _harvest_fixes(journal: Journal, repo: Repo, only: Sequence[str] | None, deliver: bool) -> Harvest:
    state = journal.state
    built = await build_split(repo, state) if only is None else [await build_picked(repo, state, only)]
    branches = []
    for each in built:
        branch = _record(each)
        if deliver and branch.green:
            parcel = await run_sync(parcel_of, repo, state, each)
            try:
                branch = replace(branch, delivery=await _deliver(journal, repo, parcel))
            except DeliveryFailed as failure:
                if only is not None or isinstance(failure, delivery.Stopped):
                    raise
                branch = replace(branch, delivery_failure=str(failure))
        branches.append(branch)
    return Harvest(tuple(branches))


def _record(built: Built) -> HarvestedBranch:
    verification = built.verification
    lines = (*verification.lines, *built.notes)
    return HarvestedBranch(built.branch, verification.commit, built.fixes, verification.green, lines)


async def _deliver(journal: Journal, repo: Repo, parcel: delivery.Parcel) -> Delivered:
    async with delivery.unless_stopped(journal):
        return await delivery.deliver(journal, repo, parcel)
