"""Builds the branches of `harvest`: one with some of a run's fixes and tasks, or one for each. Each is checked."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

import anyio
from anyio.to_thread import run_sync

from gate.checkout.checkouts import Checkouts
from gate.errors import SupervisorError
from gate.git import signing
from gate.git.branch import Branch, require_commit
from gate.git.log import FINDING, TASK, read_commits
from gate.git.repo import Repo
from gate.records import SEVERITIES, Severity
from gate.rules import landed
from gate.rules.state import State
from gate.text import counted, listed
from supervisor.engine.forge.description import changes
from supervisor.engine.parcels import Parcel
from supervisor.engine.pieces import Pieces, Work, with_needs
from supervisor.engine.rebuilding import Progress, Rebuilder, unless_built_before
from supervisor.engine.recheck import Verification
from supervisor.standalone.recheck import scratch

_PICKED = "picked"


@dataclass(frozen=True)
class Built:
    branch: str
    fixes: tuple[str, ...]  # the ids of its findings and tasks
    verification: Verification


@dataclass(frozen=True)
class Branches:
    built: list[Built]  # the most severe first, and tasks in their list's order
    notes: tuple[str, ...] = ()  # on the fixes that are on none of them


async def build_named(repo: Repo, state: State, only: Sequence[str], progress: Progress) -> Branches:
    """Builds `supervisor/NAME-picked` from exactly the fixes and tasks that `only` names."""
    work = await run_sync(_work_of, repo, state)
    wanted = _named(state, work, only)
    await run_sync(_require_ours, repo, state, _PICKED)
    if not await work.applies(wanted):
        raise SupervisorError(await _why_it_conflicts(work, wanted))
    async with scratch(state.plan, repo) as checkouts:
        return Branches([await _BranchBuilder(checkouts, state, work, progress).branch(_PICKED, wanted, wanted)])


async def build_by_severity(repo: Repo, state: State, least: Severity, progress: Progress) -> Branches:
    """Builds `supervisor/NAME-picked` from every fix of that grade or worse, and the lesser ones that those need."""
    work = await run_sync(_work_of, repo, state)
    fixes = _graded(state, work, least)
    await run_sync(_require_ours, repo, state, _PICKED)
    wanted, notes = await _those_that_apply(work, fixes)
    async with scratch(state.plan, repo) as checkouts:
        builder = _BranchBuilder(checkouts, state, work, progress)
        pieces = await builder.made_green(await builder.made_to_apply(wanted))
        return Branches([await builder.branch(_PICKED, pieces, wanted)], notes)


async def build_split(repo: Repo, state: State, least: Severity | None, progress: Progress) -> Branches:
    """Builds a branch for each fix or task: `supervisor/NAME-F1`, `-T1` and so on.

    Two share a branch if one conflicts, or is red, without the other.
    """
    work = await run_sync(_work_of, repo, state)
    items = _graded(state, work, least) if least else work.items(work.available)
    if not items:
        dismissed = f", apart from {listed(work.items(work.dismissed))}, which you dismissed" if work.dismissed else ""
        raise SupervisorError(
            f"{state.plan.name} has no fix or task with a commit{dismissed}, so there is nothing to split."
        )
    progress(f"Finding which of {counted(len(items), 'change')} need each other…")
    wanted, notes = await _those_that_apply(work, items)
    async with scratch(state.plan, repo) as checkouts:
        builder = _BranchBuilder(checkouts, state, work, progress)
        groups = _joined(work, [work.sharing_a_repair(name) & wanted for name in work.items(wanted)])
        groups = await builder.grown(groups, builder.made_to_apply)
        groups = await builder.grown(groups, builder.made_green, shown=True)
        by_name = {work.items(group)[0]: group for group in groups}
        for name in by_name:
            await run_sync(_require_ours, repo, state, name)
        built = [await builder.branch(name, by_name[name], wanted) for name in work.items(by_name)]
    worst_first = sorted(landed.fixes(state), key=lambda fix: SEVERITIES.index(landed.grade(state, fix)))
    order = [*(fix.id for fix in worst_first), *state.task_list]
    return Branches(sorted(built, key=lambda each: min(map(order.index, each.fixes))), notes)


def parcel_of(repo: Repo, state: State, built: Built) -> Parcel:
    """A built branch made ready for delivery, with the title and the text of its pull request."""
    commit = built.verification.commit
    commits = read_commits(repo, f"{state.start}..{commit}")
    title = next((each for each in commits if each.trailers(FINDING) or each.trailers(TASK)), commits[0]).subject
    has_tasks = any(name in state.task_list for name in built.fixes)
    if len(built.fixes) > 1:
        title += f", and {counted(len(built.fixes) - 1, 'more change' if has_tasks else 'more fix')}"
    if has_tasks:
        evidence = "Each change had a review of its own. The project's checks were"
    else:
        evidence = "Each bug had a test that failed before its fix. Those tests and the project's checks were"
    origin = f"From the run {state.plan.name} ({listed(built.fixes, 50)})."
    account = f"{changes(commits)}\n\n{origin} {evidence} run again on this commit, and passed."
    return Parcel(built.branch, commit, built.verification.checked, False, title, account)


class _BranchBuilder:
    def __init__(self, checkouts: Checkouts, state: State, work: Work, progress: Progress) -> None:
        self._repo, self._state, self._work, self._progress = checkouts.repo, state, work, progress
        self._rebuilder = Rebuilder(checkouts, state, work, progress)
        self._at_once = anyio.CapacityLimiter(checkouts.check_jobs)

    async def made_to_apply(self, wanted: Pieces) -> Pieces:
        """`wanted`, and the pieces without which it has a conflict."""
        applying = await with_needs(wanted, self._work.available, self._work.applies)
        if applying is None:
            names = listed(self._work.in_order(wanted))
            raise SupervisorError(f"{names} cannot be copied onto the base together. Pick them with git yourself.")
        return applying

    async def made_green(self, wanted: Pieces) -> Pieces:
        """`wanted`, and the pieces without which it is red. If none helps, `wanted` alone, to be reported as red."""
        wanted = await self.made_to_apply(wanted)
        return await with_needs(wanted, self._work.available, self._rebuilder.is_green) or wanted

    async def grown(
        self, groups: list[Pieces], grow: Callable[[Pieces], Awaitable[Pieces]], shown: bool = False
    ) -> list[Pieces]:
        """Lets `grow` add to each group the pieces that it needs, several groups at a time.

        Groups that come to share a fix are joined, and grown again. With `shown`, progress is reported.
        """
        finished: dict[Pieces, Pieces] = {}

        async def grow_one(group: Pieces) -> None:
            async with self._at_once:
                finished[group] = await grow(group)
            if shown:
                self._progress(f"{sum(each in finished for each in groups)} of {len(groups)} branches checked.")

        while True:
            async with anyio.create_task_group() as tasks:
                for group in groups:
                    if group not in finished:
                        tasks.start_soon(grow_one, group)
            joined = _joined(self._work, [finished[group] for group in groups])
            if len(joined) == len(groups):
                return joined
            groups = joined

    async def branch(self, suffix: str, pieces: Pieces, asked_for: Pieces) -> Built:
        """Checks the pieces together and puts them on `supervisor/NAME-SUFFIX`, noting any that were not asked for."""
        work, verification = self._work, await self._rebuilder.verify(pieces)
        commit = await run_sync(_publish, self._repo, self._state, suffix, verification.commit)
        notes = [f"note: it needs {piece}, and holds that too" for piece in work.in_order(pieces - asked_for)]
        for piece in await run_sync(work.later_edits, pieces):
            notes.append(f"warning: {piece} changes the same files later, and is left out")
        verification = replace(verification, commit=commit, lines=(*verification.lines, *notes))
        return Built(_branch(self._repo, self._state, suffix).name, tuple(work.items(pieces)), verification)


def _work_of(repo: Repo, state: State) -> Work:
    require_commit(repo, state.head)
    return Work(repo, state, state.head)


def _graded(state: State, work: Work, least: Severity) -> list[str]:
    if fixes := work.items(fix.id for fix in landed.fixes_from(state, least)):
        return fixes
    grades = sorted({landed.grade(state, fix) for fix in landed.fixes(state)}, key=SEVERITIES.index)
    advice = f" Its worst is {grades[0]}." if grades else ""
    raise SupervisorError(f"{state.plan.name} has no fix that is graded {least} or worse.{advice}")


def _joined(work: Work, groups: list[Pieces]) -> list[Pieces]:
    """The groups, with those that have a fix in common made one."""
    joined: list[Pieces] = []
    for group in groups:
        touched = [other for other in joined if work.items(other & group)]
        joined = [*(other for other in joined if other not in touched), group.union(*touched)]
    return joined


async def _those_that_apply(work: Work, names: list[str]) -> tuple[Pieces, tuple[str, ...]]:
    """The named fixes that can be copied onto the base, and a warning for each that cannot.

    So a fix that builds on a dismissed one is left out, and does not hold up the others.
    """
    if await work.applies(frozenset(work.available)):
        return frozenset(names), ()
    reasons = {name: why for name in names if (why := await work.why_it_cannot_apply(name))}
    if len(reasons) == len(names):
        raise SupervisorError(f"{'; '.join(reasons.values())}. Nothing was changed.")
    return frozenset(names - reasons.keys()), tuple(f"warning: {why}, so it is left out." for why in reasons.values())


def _named(state: State, work: Work, only: Sequence[str]) -> Pieces:
    """The pieces that `--only` names. A bug that another fix mends stands for that fix."""
    names = dict.fromkeys(name for each in only for name in each.upper().replace(",", " ").split())
    if dismissed := work.items(work.dismissed & names.keys()):
        raise SupervisorError(
            f"--only: you dismissed {listed(dismissed)}, and no branch is built with a dismissed fix."
        )
    if lost := [bug for bug in landed.lost_with_dismissed_fixes(state) if bug.id in names]:
        raise SupervisorError(f"--only: {lost[0].id} has no fix but that for {lost[0].same_as}, which you dismissed.")
    mender = {bug.id: fix.id for fix in landed.fixes(state) for bug in landed.mended_by(state, fix)}
    wanted, known = [mender.get(name, name) for name in names], work.items(work.available)
    unknown = [name for name in wanted if name not in known]
    if unknown or not names:
        what = listed(unknown) or "an empty list"
        raise SupervisorError(
            f"--only: {what} has no commit of its own on the run's branch. These have: {listed(known, 50) or 'none'}."
        )
    return frozenset(wanted)


async def _why_it_conflicts(work: Work, wanted: Pieces) -> str:
    """The error for fixes that do not apply together. It says which needs which, as in "F2 needs F1"."""
    complete = await with_needs(wanted, work.available, work.applies)
    if complete is None:
        causes = [why for name in work.items(wanted) if (why := await work.why_it_cannot_apply(name))]
        return f"{'; '.join(causes) or 'Those fixes cannot be copied onto the base together'}. Nothing was changed."
    reasons = []
    for fix in work.items(wanted):
        with_its_needs = await with_needs(frozenset([fix]), work.available, work.applies) or frozenset()
        if missing := work.in_order(with_its_needs - wanted):
            reasons.append(f"{fix} needs {listed(missing)}")
    why = "; ".join(reasons) or f"Together, they need {listed(work.in_order(complete - wanted))}"
    if all(piece.is_item for piece in work.in_order(complete)):
        advice = f"Use --only {','.join(work.items(complete))}."
    else:
        advice = "Use --split, which takes such commits along."
    return f"{why}: they change the same lines. Nothing was changed. {advice}"


def _branch(repo: Repo, state: State, suffix: str) -> Branch:
    return Branch(repo, f"{state.plan.name}-{suffix}")


def _our_copy(suffix: str) -> str:
    """The name of the run's private ref that records what we last put on that branch."""
    return _PICKED if suffix == _PICKED else f"{_PICKED}-{suffix}"


def _require_ours(repo: Repo, state: State, suffix: str) -> None:
    """Refuses to move a branch that is checked out, or that holds anything but what `harvest` last put there."""
    branch = _branch(repo, state, suffix)
    ours = repo.resolve(f"{Branch(repo, state.plan.name).private}/{_our_copy(suffix)}")
    if branch.checked_out or branch.tip not in (None, ours):
        raise SupervisorError(f"{branch.name} is checked out, or holds other work. Rename or delete that branch first.")


def _publish(repo: Repo, state: State, suffix: str, commit: str) -> str:
    """Puts the commit on the branch, signed if git is set to sign, and returns its id there."""
    _require_ours(repo, state, suffix)  # again, since the checks took a while
    branch = _branch(repo, state, suffix)
    tip = branch.tip
    commit = unless_built_before(repo, state.start, commit, tip)
    commit = signing.sign(repo, state.start, commit).get(commit, commit)
    repo.raw("update-ref", branch.ref, commit, tip or "")
    Branch(repo, state.plan.name).keep(_our_copy(suffix), commit)
    return commit
