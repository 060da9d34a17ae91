"""Tries the remote, the base branch and gh's login when an L3 run starts, while the person can still mend them."""

from anyio.to_thread import run_sync

from gate.errors import SupervisorError
from gate.git.repo import Repo
from gate.plan import Plan
from supervisor.engine.forge import github
from supervisor.engine.forge.commands import DeliveryFailed, ForgeCommands
from supervisor.engine.forge.remotes import Destination, find_destination

_TIMEOUT = 30
_OR_KEEP_IT_LOCAL = "Or use --level L2, and deliver later with `supervisor harvest --deliver`."


async def doubts_about_delivery(repo: Repo, plan: Plan, marker: str) -> list[str]:
    """Warnings about what may keep the work from being delivered. What is sure to raises `SupervisorError`."""
    destination = await run_sync(find_destination, repo, plan)
    if destination is None:
        return ["This repository has no remote, so nothing will be pushed. Add one with `git remote add`."]
    commands = ForgeCommands(repo, marker, _TIMEOUT)
    doubts = [await _try_gh(commands, destination, plan.branch)]
    try:
        await _try_push(commands, destination, plan)
        doubts.append(await _find_base_branch(commands, destination))
    except DeliveryFailed as failure:
        doubts.append(f"Delivery will fail unless this is mended before the run ends. {failure}")
    return [doubt for doubt in doubts if doubt]


async def _try_push(commands: ForgeCommands, destination: Destination, plan: Plan) -> None:
    """Tries the login with a dry run, which sends nothing. It names a new branch, so no earlier push hinders it."""
    refspec = f"{plan.base}:refs/heads/{plan.branch}-dry-run"
    options = ["--dry-run", "--no-verify", "--no-follow-tags", "--recurse-submodules=no"]
    await commands.run("git", "push", *options, "--", destination.head.name, refspec)


async def _find_base_branch(commands: ForgeCommands, destination: Destination) -> str | None:
    target, base = destination.target, destination.base
    if base is None or target.address is None:
        return None
    listing = (await commands.run("git", "ls-remote", "--heads", "--", target.name)).out
    branches = [line.partition("refs/heads/")[2] for line in listing.split("\n") if line]
    if base in branches:
        return None
    missing = f"The pull request would go into {base}, and the remote {target.name} has no such branch."
    if all(branch.startswith("supervisor/") for branch in branches):  # a new repository, yet to get its first push
        return f"{missing} Push it before the run ends."
    raise SupervisorError(f"{missing} Push it, or name another with --pr-base. {_OR_KEEP_IT_LOCAL}")


async def _try_gh(commands: ForgeCommands, destination: Destination, branch: str) -> str | None:
    forge = await github.find_github(commands, destination)
    if forge is None or forge.repository is None:
        return None
    if not github.is_installed():
        return "gh is not installed, so the branch will be pushed with no pull request. Install gh, and log in."
    try:
        await forge.open_pull_request(branch)
    except DeliveryFailed as failure:
        if github.lacks_access(failure):
            advice = f"Run `gh auth login`. {_OR_KEEP_IT_LOCAL}"
            raise SupervisorError(f"gh cannot open a pull request on {forge.repository}. {failure} {advice}") from None
        return f"No pull request can be opened unless this is mended before the run ends. {failure}"
    return None
