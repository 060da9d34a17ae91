"""Opens and updates pull requests through gh."""

import json
import os
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from gate.text import one_line
from supervisor.engine.forge.commands import CommandFailed, DeliveryFailed, ForgeCommands
from supervisor.engine.forge.description import Description
from supervisor.engine.forge.remotes import Address, Destination

_GITHUB = "github.com"
_NEEDS_LOGIN = 4  # gh's exit code
_NO_KNOWN_REMOTE = "none of the git remotes"
PULL_REQUEST = re.compile(r"https?://(?P<host>[^/\s]+)/(?P<repository>[^/\s]+/[^/\s]+)/pull/(?P<number>\d+)")


class UnknownToGh(DeliveryFailed):
    pass


def is_installed() -> bool:
    return shutil.which("gh") is not None


def lacks_access(failure: DeliveryFailed) -> bool:
    """Whether gh has no login, or one that cannot see the repository. Trying later would not help."""
    if not isinstance(failure, CommandFailed):
        return False
    signs = ("HTTP 401", "Could not resolve to a Repository")
    return failure.code == _NEEDS_LOGIN or any(sign in failure.said for sign in signs)


@dataclass(frozen=True)
class GitHub:
    commands: ForgeCommands
    repository: str | None  # HOST/OWNER/NAME. None where the remotes are paths: gh may then know it by GH_REPO
    head_owner: str | None = None
    from_fork: bool = False

    async def open_pull_request(self, branch: str) -> dict[str, Any] | None:
        """The branch's open pull request. Another person's fork may have a branch of the same name."""
        fields = "url,isDraft,body,headRepositoryOwner"
        listed = _parsed(await self._pr("list", "--head", branch, "--state", "open", "--json", fields))
        candidates = listed if isinstance(listed, list) else []
        return next((found for found in candidates if self._is_ours(found)), None)

    async def standing(self, branch: str) -> Literal["open", "closed"] | None:
        """Whether the branch's pull request is open, or was merged or closed. None if it never had one."""
        fields = "url,state,headRepositoryOwner"
        listed = _parsed(await self._pr("list", "--head", branch, "--state", "all", "--json", fields))
        ours = [found for found in (listed if isinstance(listed, list) else []) if self._is_ours(found)]
        if not ours:
            return None
        return "closed" if all(found.get("state") in ("MERGED", "CLOSED") for found in ours) else "open"

    async def propose(self, branch: str, base: str | None, description: Description, draft: bool) -> str:
        """Opens the branch's pull request, or updates the one that is open. Returns its address."""
        if existing := await self.open_pull_request(branch):
            await self._update(existing, description, draft)
            return str(existing["url"])
        options = ["--head", f"{self.head_owner}:{branch}" if self.from_fork else branch]
        if base:
            options += ["--base", base]
        if draft:
            options.append("--draft")
        text = ["--title", description.title, "--body-file", "-"]
        printed = await self._pr("create", *options, *text, stdin=description.body)
        return one_line(printed.rpartition("\n")[2])

    async def is_private(self) -> bool | None:
        """None where gh cannot tell."""
        if self.repository is None:
            return None
        try:
            printed = await self.commands.run("gh", "repo", "view", self.repository, "--json", "isPrivate")
        except DeliveryFailed:
            return None
        answer = _parsed(printed.out)
        return answer.get("isPrivate") if isinstance(answer, dict) else None

    async def _update(self, existing: dict[str, Any], description: Description, draft: bool) -> None:
        """Updates the pull request's text, and whether it is a draft.

        This uses the REST API: before gh 2.82, `gh pr edit` asks for classic projects, which GitHub has removed.
        """
        url = str(existing["url"])
        if (parts := PULL_REQUEST.fullmatch(url)) is None:
            raise DeliveryFailed(f"gh listed {one_line(url)}, which is not the address of a pull request.")
        if draft and existing.get("isDraft") is False:
            with suppress(CommandFailed):  # some plans have no drafts; the description says that this is one
                await self.commands.run("gh", "pr", "ready", url, "--undo")
        change = {"title": description.title, "body": description.replacing(str(existing.get("body") or ""))}
        path = f"repos/{parts['repository']}/pulls/{parts['number']}"
        request = ["--method", "PATCH", "--hostname", parts["host"], "--input", "-"]
        await self.commands.run("gh", "api", path, *request, stdin=json.dumps(change))
        if existing.get("isDraft") and not draft:
            await self.commands.run("gh", "pr", "ready", url)

    def _is_ours(self, found: object) -> bool:
        if not isinstance(found, dict) or "url" not in found:
            return False
        owner = (found.get("headRepositoryOwner") or {}).get("login")
        return not owner or not self.head_owner or str(owner).lower() == self.head_owner.lower()

    async def _pr(self, verb: str, *options: str, stdin: str = "") -> str:
        where = ["--repo", self.repository] if self.repository else []
        try:
            return (await self.commands.run("gh", "pr", verb, *where, *options, stdin=stdin)).out
        except CommandFailed as failure:
            if self.repository is None and (failure.code == _NEEDS_LOGIN or _NO_KNOWN_REMOTE in failure.said):
                raise UnknownToGh(str(failure)) from None
            raise


async def find_github(commands: ForgeCommands, destination: Destination) -> GitHub | None:
    """The GitHub repository that the pull request is for.

    None if the push goes to a host that is neither github.com nor one that gh is set up for. gh is never sent there.
    """
    head, target = destination.head.address, destination.target.address
    if head is None:
        return GitHub(commands, None) if destination.only_paths else None
    if (host := await _known_host(commands, head)) is None:
        return None
    if target is None or await _known_host(commands, target) != host:
        target = head
    from_fork = target.owner.lower() != head.owner.lower()
    return GitHub(commands, f"{host}/{target.owner}/{target.name}", head.owner, from_fork)


async def _known_host(commands: ForgeCommands, address: Address) -> str | None:
    if await _is_known(commands, address.host):
        return address.host
    host = await _behind_ssh_alias(commands, address.host) if address.over_ssh else address.host
    if host in (f"ssh.{_GITHUB}", f"www.{_GITHUB}"):
        return _GITHUB
    return host if host != address.host and await _is_known(commands, host) else None


async def _is_known(commands: ForgeCommands, host: str) -> bool:
    if host in (_GITHUB, os.environ.get("GH_HOST", "").lower()):
        return True
    try:  # this reads gh's own files, and sends nothing
        return bool((await commands.run("gh", "config", "get", "user", "--host", host)).out)
    except DeliveryFailed:
        return False


async def _behind_ssh_alias(commands: ForgeCommands, alias: str) -> str:
    try:  # `-G` prints the configuration, and connects to nothing
        printed = await commands.run("ssh", "-G", alias)
    except DeliveryFailed:
        return alias
    found = re.search(r"^hostname (\S+)$", printed.out, re.MULTILINE)
    return found[1].lower() if found else alias


def _parsed(printed: str) -> Any:
    try:
        return json.loads(printed)
    except ValueError:
        return None
