"""Where a branch is pushed, and which repository and branch its pull request is for. In a fork, those differ."""

from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from gate.git.repo import Repo
from gate.plan import Plan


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
    """The address in a git URL, or None for a path on disk. git reads `host:path` as an address over ssh."""
    host, colon, path = url.partition(":")
    if colon and "/" not in host and not path.startswith("//"):
        url = f"ssh://{host}/{path}"
    try:
        parts = urlsplit(url)
    except ValueError:
        return None
    if not parts.hostname or parts.hostname.startswith("-"):  # it is passed to ssh and gh as an argument
        return None
    owner, _, name = parts.path.strip("/").removesuffix(".git").rpartition("/")
    return Address(parts.hostname, owner, name, over_ssh="ssh" in parts.scheme)


def find_destination(repo: Repo, plan: Plan, push_to: str = "") -> Destination | None:
    """Where to push and to open the pull request, by git's and gh's settings. None if there is no remote.

    `push_to` names a remote that overrides those settings for the push.
    """
    names = repo.text("remote").split()
    if not names:
        return None

    def first(*preferred: str) -> str:
        return next(name for name in preferred if name in names)

    local = plan.base_ref.removeprefix("refs/heads/")
    tracked_remote, tracked_branch = _tracked(repo, plan.base_ref)
    configured = repo.setting(f"branch.{local}.pushRemote"), repo.setting("remote.pushDefault")
    head = first(push_to, *configured, "origin", *names)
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
    """The remote, with its address on a forge.

    git expands `insteadOf` in a URL. Where that leads to a mirror on disk, the URL as written names the forge.
    """
    urls = [repo.text("remote", "get-url", "--", name, ok=(0, 2, 128)), repo.setting(f"remote.{name}.url")]
    if pushing:
        push_url = repo.text("remote", "get-url", "--push", "--", name, ok=(0, 2, 128))
        urls = [push_url, repo.setting(f"remote.{name}.pushurl"), *urls]
    return Remote(name, next(filter(None, map(parse_address, urls)), None))
