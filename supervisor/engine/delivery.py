"""Pushes a judged commit, and opens or updates its pull request. Nothing here merges."""

import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

import anyio
from anyio.to_thread import run_sync

from gate.events import Checked, Delivered, Pushed, StopRequested
from gate.git import signing
from gate.git.log import read_commits
from gate.git.repo import Repo
from gate.rules import approvals
from gate.rules.decide import Decision
from gate.rules.state import State
from gate.store.journal import Journal
from gate.task import POLL
from supervisor import report
from supervisor.engine.forge import description, github, gitlab
from supervisor.engine.forge.commands import CommandFailed, DeliveryFailed, ForgeCommands
from supervisor.engine.forge.description import Description
from supervisor.engine.forge.remotes import Destination, find_destination
from supervisor.engine.run import Run

GRACE_AFTER_STOP = 30.0  # seconds for the draft of a run that a person has just stopped
_SECURITY_LENSES = ("security", "input-trust", "dependency-supply", "change", "other")  # the last two hold every lens


class Stopped(DeliveryFailed):
    pass


@dataclass(frozen=True)
class Parcel:
    """What is to be delivered."""

    branch: str
    commit: str
    checked: Checked  # the checks' run on that commit's files
    draft: bool
    title: str
    account: str | None = None  # the pull request's text; without one, that is the run's report


def parcel_of_run(journal: Journal, repo: Repo) -> Parcel | None:
    """The commit that `done` judged; or else, as a draft, the newest that was green and inspected clean."""
    state, plan = journal.state, journal.state.plan
    if state.ending is None or not plan.has_maker:
        return None
    done = (state.overruled or state.ending).outcome == "done"
    commit = state.ending.commit if done else state.green_commit
    if commit is None or (checked := _checked(journal, repo, commit)) is None:
        return None
    draft = not done or approvals.delivery_objection(state, checked) is not None
    return Parcel(plan.branch, commit, checked, draft, f"{plan.name}: {plan.goal}")


def _checked(journal: Journal, repo: Repo, commit: str) -> Checked | None:
    """The state holds only what the latest driver saw. The search is by tree, since signing changes a commit's id."""
    if commit in journal.state.checked:
        return journal.state.checked[commit]
    tree = repo.tree_of(commit)
    found = [event for event in journal.events() if isinstance(event, Checked) and event.tree == tree]
    return found[-1] if found else None


async def deliver_ending(run: Run, stop: anyio.Event | None) -> None:
    """What an L3 run does once it has ended."""
    state, plan = run.state, run.state.plan
    if plan.level != "L3" or state.ending is None:
        return
    parcel = await run_sync(parcel_of_run, run.journal, run.repo)
    if parcel is None or (parcel.draft and not (plan.deliver_partial and state.ending.outcome == "halted")):
        return
    grace = GRACE_AFTER_STOP if state.streaks.stop else None
    try:
        async with unless_stopped(run.journal, stop, grace):
            run.journal.append(await deliver(run.journal, run.repo, parcel, run.checkouts.token))
    except DeliveryFailed as failure:
        if parcel.draft:
            run.warn(f"The partial work was not delivered. {failure}")
        else:
            advice = f"The commit passed the gate. Retry with `supervisor harvest {plan.name} --deliver`."
            run.gate.end(Decision("needs-human", "delivery-failed", f"{failure} {advice}"))


@asynccontextmanager
async def unless_stopped(
    journal: Journal, signal: anyio.Event | None = None, seconds: float | None = None
) -> AsyncIterator[None]:
    """A push can hang. `supervisor stop`, a new signal or the time limit ends what is inside, as `DeliveryFailed`."""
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
    """Raises `DeliveryFailed`. A remote that is neither GitHub nor GitLab is only pushed to, and that is no failure."""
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
    remote_said = await _push(commands, destination, parcel, state.pushed.get(parcel.branch), options)
    journal.append(Pushed(branch=parcel.branch, commit=commit))

    if url := gitlab.merge_request_in(remote_said):
        return Delivered(commit=commit, how="pull-request", url=url)
    if forge is None and state.delivery and state.delivery.commit == commit:  # GitLab answers no push that is empty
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
        standing = "This is a draft: the run did not end done." if parcel.draft else "The run ended done."
        account = f"{description.changes(commits)}\n\n{standing} Its report is not published here."
    else:
        account = await run_sync(report.pull_request_body, journal, repo, parcel.commit)
    account = "\n\n".join(filter(None, [description.oracle_notice(state, parcel.checked), account]))
    return await run_sync(description.describe, repo, state, parcel.title, journal.redact(account), commits)


async def _report_must_stay_private(state: State, forge: github.GitHub | None) -> bool:
    """The report describes bugs that are not fixed, and any of those may be a way in.

    So it stays out of a public repository. Where that is unknown, the lens that found the bug decides.
    """
    unfixed = [finding for finding in state.listed_findings if finding.stage != "fixed" and finding.by != "person"]
    if not unfixed:
        return False
    private = await forge.is_private() if forge else None
    if private is None:
        return any(finding.claim.lens.startswith(_SECURITY_LENSES) for finding in unfixed)
    return not private


async def _push(
    commands: ForgeCommands, destination: Destination, parcel: Parcel, earlier: str | None, push_options: list[str]
) -> str:
    """Returns what the remote said. After a rebase or another pick, it replaces our last push, and nobody else's."""
    repo, remote, ref = commands.repo, destination.head.name, f"refs/heads/{parcel.branch}"
    push = ["git", "push", "--no-verify", "--no-follow-tags", "--recurse-submodules=no"]
    rewritten = earlier and not await run_sync(repo.is_ancestor, earlier, parcel.commit)
    if rewritten and (await commands.run("git", "ls-remote", "--", remote, ref)).out:
        push.append(f"--force-with-lease={ref}:{earlier}")
    if (repo.common_dir / "lfs/objects").is_dir() and shutil.which("git-lfs"):
        await commands.run("git", "lfs", "push", remote, parcel.commit)
    what = ["--", remote, f"{parcel.commit}:{ref}"]
    try:
        return (await commands.run(*push, *push_options, *what)).err
    except CommandFailed as failure:
        if gitlab.NOT_SUPPORTED not in failure.said:
            raise
    return (await commands.run(*push, *what)).err
