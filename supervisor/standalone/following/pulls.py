"""Finds a run's open pull requests, and fetches their branches."""

from dataclasses import dataclass

from anyio.to_thread import run_sync

from gate.errors import SupervisorError
from gate.git.repo import Repo
from gate.plan import Plan
from gate.rules.state import State
from supervisor.engine.forge import github
from supervisor.engine.forge.commands import ForgeCommands
from supervisor.engine.forge.feedback import PullRequest
from supervisor.engine.forge.remotes import Destination, find_destination


@dataclass(frozen=True)
class FollowedBranch:
    name: str
    destination: Destination
    pull: PullRequest

    @property
    def tracking_ref(self) -> str:
        return f"refs/remotes/{self.destination.head.name}/{self.name}"

    async def fetch(self) -> str:
        """Fetches the branch, and returns its tip on the remote."""
        commands, refspec = self.pull.commands, f"+refs/heads/{self.name}:{self.tracking_ref}"
        options = ("--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")
        await commands.run("git", "fetch", *options, "--", self.destination.head.name, refspec)
        return await run_sync(commands.repo.text, "rev-parse", self.tracking_ref)


async def open_pull_requests(repo: Repo, state: State) -> list[FollowedBranch]:
    """The branches that the run delivered whose pull requests are open. For a review, the reviewed branch."""
    plan = state.plan
    if not plan.mode.has_maker:
        advice = "Start a review with --fix." if plan.review else "Follow a run that makes commits."
        raise SupervisorError(f"{plan.name} only reports, so it has nothing to push. {advice}")
    if plan.review:
        remote, reviewed = await run_sync(_reviewed_branch, repo, plan)
        names = [reviewed]
    else:
        remote, names = "", [plan.branch, *(name for name in state.pushed if name.startswith(f"{plan.branch}-"))]
    destination = await run_sync(find_destination, repo, plan, remote)
    if destination is None:
        raise SupervisorError("This repository has no remote, so it has no pull request to follow.")
    if not github.is_installed():
        raise SupervisorError("`follow` reads pull requests through gh, which is not installed.")
    commands = ForgeCommands(repo)
    forge = await github.find_github(commands, destination)
    if forge is None:
        raise SupervisorError(f"`follow` works on GitHub, and gh does not know the remote {destination.head.name}.")
    found = {name: await forge.open_pull_request(name) for name in names}
    urls = {name: str(pull["url"]) for name, pull in found.items() if pull}
    return [FollowedBranch(name, destination, PullRequest(commands, url)) for name, url in urls.items()]


def _reviewed_branch(repo: Repo, plan: Plan) -> tuple[str, str]:
    """The reviewed branch's remote, which is empty if git names none, and the branch's name there."""
    assert plan.review is not None
    ref = plan.review.branch or ""
    if ref.startswith("refs/remotes/"):
        remote, _, name = ref.removeprefix("refs/remotes/").partition("/")
        return remote, name
    if ref.startswith("refs/heads/"):
        name = ref.removeprefix("refs/heads/")
        return repo.setting(f"branch.{name}.pushRemote") or repo.setting(f"branch.{name}.remote"), name
    raise SupervisorError(
        f"{plan.name} reviews {plan.review.ref}, which is no branch to push to. Review the pull request's branch by "
        "name, as in `supervisor review origin/feature --fix`."
    )
