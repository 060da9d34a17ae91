"""Where a branch is pushed, and which repository and branch its pull request is for. In a fork, those differ."""

import re
from dataclasses import dataclass, replace

from gate.git.repo import Repo
from gate.plan import Plan

_URL = re.compile(r"(?P<scheme>[\w+]+)://(?:[^/]*@)?(?P<host>\w[\w.-]*)(?::\d*)?/(?P<path>.+)")
_SCP_LIKE = re.compile(r"(?:[^/@]+@)?(?P<host>\w[\w.-]*):(?!//)(?P<path>.+)")


@dataclass(frozen=True)
class Address:
    """A repository on a forge."""

    host: str
    owner: str
    name: str
    over_ssh: bool  # then `host` may be an alias from ssh's configuration


@dataclass(frozen=True)
class Remote:
    name: str
    address: Address | None  # None for a plain path


@dataclass(frozen=True)
class Destination:
    head: Remote  # gets the push
    target: Remote  # gets the pull request
    base: str | None  # the branch of `target` to merge into; None leaves that to the forge
    only_paths: bool  # no remote of this repository has an address


def parse_address(url: str) -> Address | None:
    found = _URL.fullmatch(url) or _SCP_LIKE.fullmatch(url)
    if found is None:
        return None
    owner, _, name = found["path"].strip("/").removesuffix(".git").rpartition("/")
    over_ssh = "ssh" in found.groupdict().get("scheme", "ssh")
    return Address(found["host"].lower(), owner, name, over_ssh)


def find_destination(repo: Repo, plan: Plan) -> Destination | None:
    """By git's own settings, and gh's. None if the repository has no remote."""
    names = repo.text("remote").split()
    if not names:
        return None

    def first(*preferred: str) -> str:
        return next(name for name in preferred if name in names)

    local = plan.base_ref.removeprefix("refs/heads/")
    tracked_remote, tracked_branch = _tracked(repo, plan.base_ref)
    head = first(repo.setting(f"branch.{local}.pushRemote"), repo.setting("remote.pushDefault"), "origin", *names)
    defaults = {name: value for name in names if (value := repo.setting(f"remote.{name}.gh-resolved"))}
    target = _remote(repo, first(*defaults, "upstream", tracked_remote, head), pushing=False)
    if target.address and "/" in defaults.get(target.name, ""):  # `gh repo set-default` named one that is no remote
        owner, name = defaults[target.name].split("/")[-2:]
        target = Remote(target.name, replace(target.address, owner=owner, name=name))
    only_paths = all(_remote(repo, name, pushing=False).address is None for name in names)
    return Destination(_remote(repo, head, pushing=True), target, plan.pr_base or tracked_branch, only_paths)


def _tracked(repo: Repo, ref: str) -> tuple[str, str | None]:
    """The remote that a base follows, and the base's name there."""
    if ref.startswith("refs/remotes/"):
        remote, _, branch = ref.removeprefix("refs/remotes/").partition("/")
        return remote, branch
    if ref.startswith("refs/heads/"):
        local = ref.removeprefix("refs/heads/")
        return repo.setting(f"branch.{local}.remote"), local
    return "", None


def _remote(repo: Repo, name: str, pushing: bool) -> Remote:
    """git expands `insteadOf` in a URL. Where that leads to a mirror on disk, the URL as written names the forge."""
    urls = [repo.text("remote", "get-url", "--", name, ok=(0, 2, 128)), repo.setting(f"remote.{name}.url")]
    if pushing:
        push_url = repo.text("remote", "get-url", "--push", "--", name, ok=(0, 2, 128))
        urls = [push_url, repo.setting(f"remote.{name}.pushurl"), *urls]
    return Remote(name, next(filter(None, map(parse_address, urls)), None))
