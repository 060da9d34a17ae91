"""Pushes a judged commit, and opens or updates its pull request. Nothing here merges."""

import shutil
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Literal

import anyio
from anyio.to_thread import run_sync

from gate.events import Delivered, Pushed, StopRequested
from gate.git import signing
from gate.git.log import read_commits
from gate.git.repo import Repo
from gate.rules import landed
from gate.rules.decide import Decision
from gate.rules.state import State
from gate.store.journal import Journal
from gate.task import POLL
from supervisor import report
from supervisor.engine.forge import description, github, gitlab
from supervisor.engine.forge.commands import CommandFailed, DeliveryFailed, ForgeCommands
from supervisor.engine.forge.description import Description
from supervisor.engine.forge.remotes import Destination, find_destination
from supervisor.engine.parcels import Parcel, parcel_of_run, without_dismissed
from supervisor.engine.run import Run

GRACE_AFTER_STOP = 30.0  # seconds for the draft of a run that a person has just stopped
_SECURITY_LENSES = ("security", "input-trust", "dependency-supply", "change", "other")  # the last two may find anything


class Stopped(DeliveryFailed):
    pass


async def deliver_ending(run: Run, stop: anyio.Event | None) -> None:
    """Delivers the work of an L3 run that has ended: if it is done, or if it halted and `deliver_partial` is set."""
    state, plan = run.state, run.state.plan
    if plan.level != "L3" or state.ending is None:
        return
    parcel = await run_sync(parcel_of_run, run.journal, run.repo)
    partial = parcel is None or parcel.draft or state.ending.outcome != "done"
    if parcel is None or (partial and not (plan.deliver_partial and state.ending.outcome == "halted")):
        return
    grace = GRACE_AFTER_STOP if state.shift.streaks.stop else None
    try:
        async with unless_stopped(run.journal, stop, grace):
            if landed.dismissed_fixes(state):
                parcel = await without_dismissed(run.checkouts, state, parcel)
            if parcel is None:
                run.warn("Nothing was delivered: you dismissed every fix.")
            else:
                run.journal.append(await deliver(run.journal, run.repo, parcel, run.checkouts.token))
    except DeliveryFailed as failure:
        if partial:
            run.warn(f"The partial work was not delivered. {failure}")
        else:
            advice = f"The commit passed the gate. Retry with `supervisor harvest {plan.name} --deliver`."
            run.gate.end(Decision("needs-human", "delivery-failed", f"{failure} {advice}"))


@asynccontextmanager
async def unless_stopped(
    journal: Journal, signal: anyio.Event | None = None, seconds: float | None = None
) -> AsyncIterator[None]:
    """Cancels its body and raises `Stopped` on `supervisor stop`, a new signal or the time limit. A push can hang."""
    failure: DeliveryFailed | None = Stopped("The run was stopped before its delivery finished.")
    signal = None if signal is None or signal.is_set() else signal
    began_at = journal.state.seq

    def is_stopped() -> bool:
        journal.catch_up()
        requested = any(isinstance(event, StopRequested) for event in journal.events(after=began_at))
        return requested or (signal is not None and signal.is_set())

    async def cancel_on_stop(scope: anyio.CancelScope) -> None:
        with anyio.move_on_after(seconds):
            while not is_stopped():  # noqa: ASYNC110 (another process writes the request)
                await anyio.sleep(POLL)
        scope.cancel()

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(cancel_on_stop, tasks.cancel_scope)
        try:
            yield
            failure = None
        except DeliveryFailed as error:  # raised below, outside the task group's wrapping
            failure = error
        tasks.cancel_scope.cancel()
    if failure:
        raise failure


async def deliver(journal: Journal, repo: Repo, parcel: Parcel, marker: str = "") -> Delivered:
    """Pushes the parcel, and opens or updates its pull request. Raises `DeliveryFailed`.

    A remote that is neither GitHub nor GitLab is only pushed to, and that is no failure.
    """
    sent = await _send(journal, repo, parcel, marker)
    return sent.model_copy(update={"rebuilt_from": parcel.rebuilt_from, "left_out": parcel.left_out})


async def earlier_deliveries(repo: Repo, state: State) -> dict[str, Literal["open", "closed"]]:
    """What became of each branch that this run has pushed. One whose pull request was never opened is not listed.

    Where gh cannot be asked, a branch counts as open for as long as the remote has it.
    """
    destination = await run_sync(find_destination, repo, state.plan)
    if destination is None or not state.pushed:
        return {}
    commands = ForgeCommands(repo)
    forge = await github.find_github(commands, destination)
    if forge and github.is_installed():
        with suppress(github.UnknownToGh):
            return {branch: found for branch in state.pushed if (found := await forge.standing(branch))}
    refs = {branch: f"refs/heads/{branch}" for branch in state.pushed}
    there = (await commands.run("git", "ls-remote", "--", destination.head.name, *refs.values())).out.split()
    return {branch: "open" if ref in there else "closed" for branch, ref in refs.items()}


async def _send(journal: Journal, repo: Repo, parcel: Parcel, marker: str) -> Delivered:
    state, commit, commands = journal.state, parcel.commit, ForgeCommands(repo, marker)
    destination = await run_sync(find_destination, repo, state.plan)
    if destination is None or commit == state.start:
        return Delivered(commit=commit, how="local", note="nothing changed" if destination else "there is no remote")
    if await run_sync(signing.unsigned, repo, state.start, commit):
        raise DeliveryFailed("git is set to sign commits, and the signer needs you, so nothing was pushed.")
    forge = await github.find_github(commands, destination)
    text = await _description(journal, repo, parcel, forge)
    on_github = forge is not None and forge.repository is not None
    options = [] if on_github else gitlab.push_options(destination.base, text, parcel.draft)
    remote_said = await push(commands, destination, parcel, state.pushed.get(parcel.branch), options)
    journal.append(Pushed(branch=parcel.branch, commit=commit))

    if url := gitlab.merge_request_in(remote_said):
        return Delivered(commit=commit, how="pull-request", url=url)
    if forge is None and state.delivery and state.delivery.commit == commit:  # GitLab is silent on an empty push
        return state.delivery
    only_pushed = Delivered(commit=commit, how="pushed", note="gh does not know the remote, so open the request there")
    if forge is None:
        return only_pushed
    if not github.is_installed():
        return Delivered(commit=commit, how="pushed", note="gh is not installed, so no pull request was opened")
    try:
        url = await forge.propose(parcel.branch, destination.base, text, parcel.draft)
    except github.UnknownToGh:
        return only_pushed
    except DeliveryFailed as failure:
        raise DeliveryFailed(f"{parcel.branch} was pushed, but it has no pull request: {failure}") from None
    return Delivered(commit=commit, how="pull-request", url=url)


async def _description(journal: Journal, repo: Repo, parcel: Parcel, forge: github.GitHub | None) -> Description:
    state = journal.state
    commits = await run_sync(read_commits, repo, f"{state.start}..{parcel.commit}")
    if parcel.account is not None:
        account = parcel.account
    elif await _report_must_stay_private(state, forge):
        standing = "This is a draft: the gate has not passed it." if parcel.draft else "The gate passed this work."
        account = f"{description.changes(commits)}\n\n{standing} Its report is not published here."
    else:
        account = await run_sync(report.pull_request_body, journal, repo, parcel.rebuilt_from or parcel.commit)
    notices = description.oracle_notice(state, parcel.checked), description.closed_issues(state, commits)
    account = "\n\n".join(filter(None, [*notices, account]))
    return await run_sync(description.describe, repo, state, parcel.title, journal.redact(account), commits)


async def _report_must_stay_private(state: State, forge: github.GitHub | None) -> bool:
    """Whether to keep the run's report out of the pull request, since an unfixed bug in it may be a security hole.

    The report stays out of a public repository. Where gh cannot tell if it is public, the bugs' lenses decide.
    """
    unfixed = [finding for finding in state.listed_findings if finding.stage != "fixed" and finding.by != "person"]
    if not unfixed:
        return False
    private = await forge.is_private() if forge else None
    if private is None:
        return any(finding.report.lens.startswith(_SECURITY_LENSES) for finding in unfixed)
    return not private


async def push(
    commands: ForgeCommands,
    destination: Destination,
    parcel: Parcel,
    earlier: str | None = None,
    push_options: Sequence[str] = (),
) -> str:
    """Pushes the parcel's commit, and returns what the remote said.

    `earlier` is the commit that this run last pushed. If the work has been rewritten since, the push replaces that
    commit, and nobody else's.
    """
    repo, remote, ref = commands.repo, destination.head.name, f"refs/heads/{parcel.branch}"
    command = ["git", "push", "--no-verify", "--no-follow-tags", "--recurse-submodules=no"]
    fetched = await run_sync(repo.resolve, f"refs/remotes/{remote}/{parcel.branch}")
    is_built_on = fetched and fetched != parcel.commit and await run_sync(repo.is_ancestor, parcel.commit, fetched)
    if is_built_on and earlier == parcel.commit:
        return ""  # it is there already, under the commits of `follow` or of a person
    rewritten = earlier and not await run_sync(repo.is_ancestor, earlier, parcel.commit)
    if rewritten and (await commands.run("git", "ls-remote", "--", remote, ref)).out:
        command.append(f"--force-with-lease={ref}:{earlier}")
    if (repo.common_dir / "lfs/objects").is_dir() and shutil.which("git-lfs"):
        await commands.run("git", "lfs", "push", remote, parcel.commit)
    what = ["--", remote, f"{parcel.commit}:{ref}"]
    try:
        return (await commands.run(*command, *push_options, *what)).err
    except CommandFailed as failure:
        if gitlab.NOT_SUPPORTED not in failure.said:
            raise
    return (await commands.run(*command, *what)).err
