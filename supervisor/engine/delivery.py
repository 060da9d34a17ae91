"""Pushes a judged commit, and opens or updates its pull request. Nothing here merges."""

import json
import shutil
import subprocess
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import anyio
from anyio.to_thread import run_sync

from gate.errors import SupervisorError
from gate.events import Delivered, Pushed
from gate.git.command import environment
from gate.git.repo import Repo
from gate.rules.decide import Decision
from gate.rules.state import State
from gate.sandbox import MARKER
from gate.store.journal import Journal
from gate.text import one_line
from supervisor import report
from supervisor.engine.run import Run

_TIMEOUT = 300
_NOT_GITHUB = "none of the git remotes"

Call = Callable[..., str]
T = TypeVar("T")


class DeliveryFailed(SupervisorError):
    pass


def deliverable(state: State) -> tuple[str, bool] | None:
    """The commit that `done` judged; or else, as a draft, the newest that was green and inspected clean."""
    if state.ending is None or not state.plan.has_maker:
        return None
    if (state.overruled or state.ending).outcome == "done":
        return state.ending.commit, False
    return (state.green_commit, True) if state.green_commit else None


async def deliver_ending(run: Run, stop: anyio.Event | None) -> None:
    state, plan = run.state, run.state.plan
    if plan.level != "L3" or state.ending is None or (found := deliverable(state)) is None:
        return
    commit, draft = found
    if draft and not (plan.deliver_partial and state.ending.outcome == "halted"):
        return
    stop = None if stop is None or stop.is_set() else stop
    try:
        sent = await deliver(run.journal, run.repo, commit, plan.branch, draft, stop=stop, marker=run.checkouts.token)
        run.journal.append(sent)
    except DeliveryFailed as failure:
        if draft:
            run.warn(f"The partial work was not delivered. {failure}")
        else:
            advice = f"The commit passed the gate. Retry with `supervisor harvest {plan.name} --deliver`."
            run.gate.end(Decision("needs-human", "delivery-failed", f"{failure} {advice}"))


async def _unless_stopped(send: Callable[[], T], stop: anyio.Event | None) -> T:
    """A push can hang. Once it is abandoned, the reaper ends it by its marker."""
    result: T | DeliveryFailed = DeliveryFailed("The run was stopped before its delivery finished.")
    async with anyio.create_task_group() as tasks:

        async def cancel_on_stop() -> None:
            await (stop or anyio.Event()).wait()
            tasks.cancel_scope.cancel()

        tasks.start_soon(cancel_on_stop)
        try:
            result = await run_sync(send, abandon_on_cancel=True)
        except DeliveryFailed as failure:
            result = failure
        tasks.cancel_scope.cancel()
    if isinstance(result, DeliveryFailed):
        raise result
    return result


async def deliver(
    journal: Journal,
    repo: Repo,
    commit: str,
    branch: str,
    draft: bool,
    body: str | None = None,
    stop: anyio.Event | None = None,
    marker: str = "",
) -> Delivered:
    call, state = partial(_call, repo, marker), journal.state
    remote = await run_sync(_remote, repo)
    if remote is None or commit == state.base:
        return Delivered(commit=commit, how="local", note="nothing changed" if remote else "there is no remote")
    await _unless_stopped(partial(_push, repo, call, remote, commit, branch, state.pushed.get(branch)), stop)
    journal.append(Pushed(branch=branch, commit=commit))
    if shutil.which("gh") is None:
        return Delivered(commit=commit, how="pushed", note="gh is not installed, so no pull request was opened")
    body = body or await run_sync(report.pull_request_body, journal, repo, commit)
    try:
        url = await _unless_stopped(partial(_pull_request, state, call, branch, draft, body), stop)
    except DeliveryFailed as failure:
        if _NOT_GITHUB in str(failure):
            return Delivered(commit=commit, how="pushed", note="the remote is not on GitHub")
        raise DeliveryFailed(f"{branch} was pushed, but it has no pull request: {failure}") from None
    return Delivered(commit=commit, how="pull-request", url=url)


def _remote(repo: Repo) -> str | None:
    remotes = repo.text("remote").split()
    preferred = [repo.text("config", "remote.pushDefault", ok=(0, 1)), "origin", *remotes]
    return next((name for name in preferred if name in remotes), None)


def _push(repo: Repo, call: Call, remote: str, commit: str, branch: str, earlier: str | None) -> None:
    """After a rebase or another pick, it replaces our own last push, and never anyone else's."""
    ref, options = f"refs/heads/{branch}", ["--no-verify", "--no-follow-tags", "--recurse-submodules=no"]
    if earlier and not repo.is_ancestor(earlier, commit) and call("git", "ls-remote", "--", remote, ref):
        options.append(f"--force-with-lease={ref}:{earlier}")
    if (repo.common_dir / "lfs/objects").is_dir() and shutil.which("git-lfs"):
        call("git", "lfs", "push", remote, commit)
    call("git", "push", *options, "--", remote, f"{commit}:{ref}")


def _pull_request(state: State, call: Call, branch: str, draft: bool, body: str) -> str:
    plan = state.plan
    text = ["--title", one_line(f"{plan.name}: {plan.goal}", 100), "--body-file", "-"]
    listing = call("gh", "pr", "list", "--head", branch, "--state", "open", "--json", "url,isDraft")
    if existing := _first_listed(listing):
        url = str(existing["url"])
        call("gh", "pr", "edit", url, *text, stdin=body)
        if existing.get("isDraft") and not draft:
            call("gh", "pr", "ready", url)
        return url
    local = plan.base_ref.removeprefix("refs/heads/") if plan.base_ref.startswith("refs/heads/") else None
    tracked = plan.base_ref.split("/", 3)[3] if plan.base_ref.startswith("refs/remotes/") else None
    base = ["--base", name] if (name := plan.pr_base or local or tracked) else []
    created = call("gh", "pr", "create", "--head", branch, *base, *text, *["--draft"] * draft, stdin=body)
    return one_line(created.rpartition("\n")[2])


def _first_listed(listing: str) -> dict[str, object] | None:
    try:
        found = json.loads(listing)
    except ValueError:
        return None
    return found[0] if isinstance(found, list) and found and "url" in found[0] else None


def _call(repo: Repo, marker: str, *argv: str, stdin: str = "") -> str:
    try:
        done = subprocess.run(
            argv,
            cwd=repo.root,
            env=environment() | {"GH_PROMPT_DISABLED": "1", MARKER: marker},
            input=stdin.encode(errors="replace"),
            capture_output=True,
            timeout=_TIMEOUT,
            start_new_session=True,  # no terminal, so a password prompt fails instead of waiting all night
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise DeliveryFailed(f"`{' '.join(argv[:2])}` did not finish: {one_line(str(error))}.") from None
    if done.returncode:
        raise DeliveryFailed(f"`{' '.join(argv[:2])}` failed: {one_line(done.stderr.decode(errors='replace'), 500)}")
    return done.stdout.decode(errors="replace").strip()
