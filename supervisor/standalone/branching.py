"""Builds a branch from the base with some of a run's fixes, and checks it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from anyio.to_thread import run_sync

from gate.checkout.checkouts import Checkouts
from gate.errors import SupervisorError
from gate.git import signing
from gate.git.branch import Branch, replay, require_commit
from gate.git.log import FINDING, read_commits
from gate.git.repo import Repo
from gate.rules.state import State
from gate.text import counted, listed
from supervisor.engine.delivery import Parcel
from supervisor.engine.forge.description import changes
from supervisor.engine.recheck import Verification, recheck
from supervisor.standalone.picking import Pieces, Work, with_needs
from supervisor.standalone.recheck import scratch


@dataclass(frozen=True)
class Built:
    branch: str
    fixes: tuple[str, ...]
    verification: Verification
    notes: tuple[str, ...]


async def build_picked(repo: Repo, state: State, only: Sequence[str]) -> Built:
    """`supervisor/NAME-picked`, with those fixes and their repairs."""
    work = await run_sync(_work_of, repo, state)
    wanted = _named(work, only)
    await run_sync(_require_ours, repo, state, "picked")
    if not await work.applies(wanted):
        raise SupervisorError(await _why_it_conflicts(work, wanted))
    async with scratch(state.plan, repo) as checkouts:
        return await _Builder(checkouts, state, work).branch("picked", wanted)


async def build_split(repo: Repo, state: State) -> list[Built]:
    """`supervisor/NAME-F1` and so on. Fixes share a branch if one does not apply, or is not green, without another."""
    work = await run_sync(_work_of, repo, state)
    fixes = work.fixes(work.pieces)
    if not fixes:
        raise SupervisorError(f"{state.plan.name} has fixed no bug, so there is nothing to split.")
    async with scratch(state.plan, repo) as checkouts:
        builder = _Builder(checkouts, state, work)
        groups: list[Pieces] = []
        for fix in fixes:
            if not any(fix in group for group in groups):
                groups = await builder.add_group(work.sharing_a_repair(fix), groups)
        by_first_fix = {work.fixes(group)[0]: group for group in groups}
        for suffix in by_first_fix:
            await run_sync(_require_ours, repo, state, suffix)
        return [await builder.branch(fix, by_first_fix[fix]) for fix in fixes if fix in by_first_fix]


def parcel_of(repo: Repo, state: State, built: Built) -> Parcel:
    commit = built.verification.commit
    commits = read_commits(repo, f"{state.start}..{commit}")
    first_fix = next((each for each in commits if each.trailers(FINDING)), commits[0])
    title = first_fix.subject
    if len(built.fixes) > 1:
        title += f", and {counted(len(built.fixes) - 1, 'more fix')}"
    account = (
        f"{changes(commits)}\n\nFrom the sweep {state.plan.name} ({listed(built.fixes, 50)}). Each bug had a test that "
        "failed before its fix. Those tests and the project's checks were run again on this commit, and passed."
    )
    return Parcel(built.branch, commit, built.verification.checked, False, title, account)


class _Builder:
    def __init__(self, checkouts: Checkouts, state: State, work: Work) -> None:
        self._checkouts, self._repo, self._state, self._work = checkouts, checkouts.repo, state, work
        self._verified: dict[Pieces, Verification] = {}

    async def add_group(self, wanted: Pieces, groups: list[Pieces]) -> list[Pieces]:
        """The groups, with one more for `wanted` and what it needs. Those that have a fix in common become one."""
        while True:
            group = await self._with_needs(wanted)
            touched = [other for other in groups if self._work.fixes(other & group)]
            if not touched:
                return [*groups, group]
            groups = [other for other in groups if other not in touched]
            wanted = group.union(*touched)

    async def _with_needs(self, wanted: Pieces) -> Pieces:
        """Where nothing makes it green, it still gets what it needs to apply, and is reported as red."""
        everything = list(self._work.pieces)
        applying = await with_needs(wanted, everything, self._work.applies)
        if applying is None:
            raise SupervisorError(_cannot_be_picked(self._work, wanted))
        return await with_needs(applying, everything, self._is_green) or applying

    async def _is_green(self, pieces: Pieces) -> bool:
        return await self._work.applies(pieces) and (await self._verify(pieces)).green

    async def _verify(self, pieces: Pieces) -> Verification:
        if pieces not in self._verified:
            picks = [commit.id for commit in self._work.commits(pieces)]
            commit, _ = await run_sync(replay, self._repo, picks, self._state.start)
            findings = [self._state.findings[fix] for fix in self._work.fixes(pieces)]
            self._verified[pieces] = await recheck(self._checkouts, self._state, commit, findings)
        return self._verified[pieces]

    async def branch(self, suffix: str, pieces: Pieces) -> Built:
        work, verification = self._work, await self._verify(pieces)
        commit = await run_sync(_publish, self._repo, self._state, suffix, verification.commit)
        notes = [f"note: it needs {piece}, and holds that too" for piece in work.in_order(pieces) if not piece.is_fix]
        for piece in await run_sync(work.later_edits, pieces):
            notes.append(f"warning: {piece} changes the same files later, and is left out")
        name = _branch(self._repo, self._state, suffix).name
        return Built(name, tuple(work.fixes(pieces)), replace(verification, commit=commit), tuple(notes))


def _work_of(repo: Repo, state: State) -> Work:
    require_commit(repo, state.head)
    return Work(repo, state)


def _named(work: Work, only: Sequence[str]) -> Pieces:
    names = dict.fromkeys(name for each in only for name in each.upper().replace(",", " ").split())
    fixes = work.fixes(work.pieces)
    unknown = [name for name in names if name not in fixes]
    if unknown or not names:
        what = listed(unknown) or "an empty list"
        raise SupervisorError(
            f"--only: {what} has no commit of its own on the run's branch. These have: {listed(fixes, 50) or 'none'}."
        )
    return frozenset(names)


async def _why_it_conflicts(work: Work, wanted: Pieces) -> str:
    """Says which fix needs which, as in "F2 needs F1"."""
    everything = list(work.pieces)
    complete = await with_needs(wanted, everything, work.applies)
    if complete is None:
        return _cannot_be_picked(work, wanted)
    reasons = []
    for fix in work.fixes(wanted):
        with_its_needs = await with_needs(frozenset([fix]), everything, work.applies) or frozenset()
        if missing := work.in_order(with_its_needs - wanted):
            reasons.append(f"{fix} needs {listed(missing)}")
    why = "; ".join(reasons) or f"Together, they need {listed(work.in_order(complete - wanted))}"
    if all(piece.is_fix for piece in work.in_order(complete)):
        advice = f"Use --only {','.join(work.fixes(complete))}."
    else:
        advice = "Use --split, which takes such commits along."
    return f"{why}: they change the same lines. Nothing was changed. {advice}"


def _cannot_be_picked(work: Work, wanted: Pieces) -> str:
    what = listed(work.in_order(wanted))
    return f"{what} cannot be copied onto the base, even with all the run's commits. Pick with git yourself."


def _branch(repo: Repo, state: State, suffix: str) -> Branch:
    return Branch(repo, f"{state.plan.name}-{suffix}")


def _our_copy(suffix: str) -> str:
    """The name of the run's private ref that records what we last put on that branch."""
    return "picked" if suffix == "picked" else f"picked-{suffix}"


def _require_ours(repo: Repo, state: State, suffix: str) -> None:
    branch = _branch(repo, state, suffix)
    ours = repo.resolve(f"{Branch(repo, state.plan.name).private}/{_our_copy(suffix)}")
    if branch.checked_out or branch.tip not in (None, ours):
        raise SupervisorError(f"{branch.name} is checked out, or holds other work. Rename or delete that branch first.")


def _publish(repo: Repo, state: State, suffix: str, commit: str) -> str:
    """Puts the commit on the branch, signed if that is due. A branch that already holds the same commits stays."""
    _require_ours(repo, state, suffix)  # again, since the checks took a while
    branch = _branch(repo, state, suffix)
    tip = branch.tip
    if tip and _content(repo, state.start, tip) == _content(repo, state.start, commit):
        commit = tip
    commit = signing.sign(repo, state.start, commit).get(commit, commit)
    repo.raw("update-ref", branch.ref, commit, tip or "")
    Branch(repo, state.plan.name).keep(_our_copy(suffix), commit)
    return commit


def _content(repo: Repo, base: str, tip: str) -> list[tuple[str, str]] | None:
    if not repo.is_ancestor(base, tip):
        return None
    return [(commit.tree, commit.message) for commit in read_commits(repo, f"{base}..{tip}")]
