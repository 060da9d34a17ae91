"""Chooses what a run delivers: its judged commit, or a copy with repairs folded in and dismissed fixes left out."""

from dataclasses import dataclass, replace

from anyio.to_thread import run_sync

from gate.checkout.checkouts import Checkouts
from gate.events import Checked
from gate.git.branch import Branch
from gate.git.log import read_commits
from gate.git.repo import Repo
from gate.rules import approvals
from gate.rules.state import State
from gate.store.journal import Journal
from gate.text import listed
from supervisor.engine.forge import description
from supervisor.engine.forge.commands import DeliveryFailed
from supervisor.engine.pieces import Work
from supervisor.engine.rebuilding import Progress, Rebuilder, silently, unless_built_before


class RedWithoutDismissed(DeliveryFailed):
    """The run's work does not pass once its dismissed fixes are left out."""


@dataclass(frozen=True)
class Parcel:
    """What is to be delivered."""

    branch: str
    commit: str
    checked: Checked  # the checks' run on that commit's files
    draft: bool
    title: str
    account: str | None = None  # the pull request's text; without one, that is the run's report
    rebuilt_from: str | None = None  # the run's own commit, where `commit` is a tidied copy of it
    left_out: tuple[str, ...] = ()  # the dismissed fixes that the copy lacks


def parcel_of_run(journal: Journal, repo: Repo) -> Parcel | None:
    """What the run can deliver: its sealed commit, or else, as a draft, the newest that was green and inspected."""
    state, plan = journal.state, journal.state.plan
    if state.ending is None or not plan.mode.has_maker:
        return None
    sealed = (state.overruled or state.ending).sealed_commit
    commit = sealed or state.reviews.green_commit
    if commit is None or (checked := _checked(journal, repo, commit)) is None:
        return None
    draft = not sealed or approvals.delivery_objection(state, checked) is not None
    return Parcel(plan.branch, commit, checked, draft, f"{plan.name}: {plan.goal}")


def _checked(journal: Journal, repo: Repo, commit: str) -> Checked | None:
    """The latest run of the checks on the commit's files.

    The state forgets check results at each resume, so the journal is searched too. That search is by tree, since
    signing changes a commit's id.
    """
    if commit in journal.state.shift.checked:
        return journal.state.shift.checked[commit]
    tree = repo.tree_of(commit)
    found = [event for event in journal.events() if isinstance(event, Checked) and event.tree == tree]
    return found[-1] if found else None


async def without_dismissed(
    checkouts: Checkouts, state: State, parcel: Parcel, progress: Progress = silently
) -> Parcel | None:
    """The run's parcel, rebuilt without the fixes that a person dismissed, and checked. None if nothing is left."""
    work = await run_sync(Work, checkouts.repo, state, parcel.commit)
    if not work.dismissed:
        return parcel
    kept, left_out = frozenset(work.available), work.items(work.dismissed)
    if not kept:
        return None
    advice = f"`supervisor harvest {state.plan.name} --split` builds the fixes that stand alone."
    if not await work.applies(kept):
        reasons = [why for name in work.available if (why := await work.why_it_cannot_apply(name))]
        why = listed(reasons, 5) or f"The other commits conflict without {listed(left_out)}, which you dismissed"
        raise DeliveryFailed(f"{why}. Nothing was pushed. {advice}")
    verification = await Rebuilder(checkouts, state, work, progress).verify(kept)
    if not verification.green:
        red = [line for line in verification.lines if line.startswith("red:")]
        why = f"Without {listed(left_out)}, which you dismissed, the branch is red. Nothing was pushed. {advice}"
        raise RedWithoutDismissed("\n".join([why, *red]))
    commits = await run_sync(read_commits, checkouts.repo, f"{state.start}..{verification.commit}")
    account = (
        f"{description.changes(commits)}\n\nThe work of the run {state.plan.name}, without {listed(left_out, 50)}, "
        "which a person dismissed. The project's checks and the other fixes' tests passed on this commit."
    )
    parcel = replace(parcel, checked=verification.checked, account=account, left_out=tuple(left_out))
    return await run_sync(_as_copy, checkouts.repo, state, parcel, verification.commit)


def with_repairs_folded(repo: Repo, state: State, parcel: Parcel) -> Parcel:
    """The run's parcel, with one commit for each fix. Its files are the same, so what was judged still holds."""
    work = Work(repo, state, parcel.commit)
    everything = frozenset(work.pieces)
    has_merges = repo.text("rev-list", "--merges", f"{state.start}..{parcel.commit}")  # a copy would flatten them
    if has_merges or not work.repairs(everything):
        return parcel
    return _as_copy(repo, state, parcel, work.copy(everything).tip)


def _as_copy(repo: Repo, state: State, parcel: Parcel, copy: str) -> Parcel:
    """The parcel with `copy` as its commit, kept on a private ref. The run's branch stays as it is, for a resume."""
    commit = unless_built_before(repo, state.start, copy, state.pushed.get(parcel.branch))
    Branch(repo, state.plan.name).keep("delivered", commit)
    return replace(parcel, commit=commit, rebuilt_from=parcel.commit)
