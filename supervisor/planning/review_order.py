"""From `supervisor review` to a plan: which commits are judged, against what, and under whose settings."""

from dataclasses import dataclass
from typing import Any

from gate.errors import SupervisorError
from gate.git.repo import Repo
from gate.plan import Plan, Review
from supervisor.planning import config, trust
from supervisor.planning.base_config import base_config
from supervisor.planning.launch import Order
from supervisor.planning.plans import resolve_base

# The branch's name and its commit messages are its author's words, so the goal holds neither.
GOAL = "review a proposed change: it must be sound, and break nothing that worked"
_USUAL_DEFAULTS = ("main", "master", "trunk")


@dataclass(frozen=True)
class ReviewOrder(Order):
    """A request for a new review. It is resumed like any run."""

    ref: str = "HEAD"
    fix: bool = False

    def creates(self, repo: Repo) -> bool:
        return True

    def stored(self, repo: Repo) -> dict[str, Any]:
        """The config at the base's tip. The merge base would not do, since the branch's author chooses that commit."""
        return base_config(repo, resolve_base(repo, self._base(repo)), self._folder(repo))

    def require_trust(self, repo: Repo) -> None:
        trust.require(repo, self.stored(repo), self.flags(repo), [], self.consent)

    def settings(self, repo: Repo, proposal: dict[str, Any] | None = None) -> config.Settings:
        usual = {"goal": GOAL, "sweep": "until-dry"}
        fixed = {"base": self._base(repo), "level": self._level(), "hunts_only": True}
        return config.Settings.model_validate(config.merge(usual | self.stored(repo), self.flags(repo)) | fixed)

    def _make_plan(self, repo: Repo, name: str, settings: config.Settings) -> Plan:
        commit = repo.resolve(self.ref)
        if commit is None:
            raise SupervisorError(f"{self.ref!r} is not a commit in this repository. Fetch it, or check its spelling.")
        fork_point = find_fork_point(repo, self.ref, commit, self._base(repo))
        if not settings.checks:
            raise SupervisorError(
                'There is no check. Add one, as in --check "pytest -q". A review reads supervisor.toml only as it is '
                f"committed on {_short(self._base(repo))}."
            )
        plan = super()._make_plan(repo, name, settings)
        review = Review(ref=self.ref, commit=commit, branch=_whole_ref(repo, self.ref))
        changes: dict[str, Any] = {"base": fork_point, "review": review}
        if plan.spec and (on_the_base := repo.read(plan.base, plan.spec)) is not None:
            changes["spec_text"] = on_the_base
        return plan.model_copy(update=changes)

    def _base(self, repo: Repo) -> str:
        return str(self.given.get("base") or default_branch(repo))

    def _level(self) -> str:
        level = self.given.get("level", "L2" if self.fix else "L1")
        if self.fix and level == "L1":
            raise SupervisorError("--fix makes commits, and --level L1 only reports. Drop one of them.")
        if not self.fix and level != "L1":
            raise SupervisorError(f"--level {level} makes commits. Add --fix, or drop it.")
        return str(level)


def default_branch(repo: Repo) -> str:
    """The repository's default branch. As a whole ref, so that no tag of the same name can stand in for it."""
    candidates = [repo.text("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD", ok=(0, 1, 128))]
    names = [repo.text("config", "init.defaultBranch", ok=(0, 1)), *_USUAL_DEFAULTS]
    candidates += [prefix + name for name in names if name for prefix in ("refs/heads/", "refs/remotes/origin/")]
    for ref in candidates:
        if ref and repo.resolve(ref):
            return ref
    raise SupervisorError("This repository's default branch is not known. Name it with --base.")


def find_fork_point(repo: Repo, ref: str, commit: str, base: str) -> str:
    """The commit at which the reviewed branch left the base."""
    fork_point = repo.text("merge-base", resolve_base(repo, base), commit, ok=(0, 1))
    if not fork_point:
        raise SupervisorError(
            f"{ref} and {_short(base)} share no commit. In a shallow clone, run `git fetch --unshallow` first."
        )
    if fork_point == commit:
        raise SupervisorError(
            f"{ref} has no commit that {_short(base)} lacks, so there is nothing to review. Commit your work, name "
            "the branch, or give another --base."
        )
    # A local `main` that lags behind its remote would make other people's commits look like the branch's own.
    if upstream := upstream_of(repo, base):
        later = repo.text("merge-base", commit, fork_point, upstream, ok=(0, 1))
        if later not in ("", commit):
            return later
    return fork_point


def upstream_of(repo: Repo, base: str) -> str | None:
    """The commit of the remote branch that this local branch follows, as last fetched."""
    ref = _whole_ref(repo, base)
    if ref is None or not ref.startswith("refs/heads/"):
        return None
    followed = repo.text("for-each-ref", "--format=%(upstream)", ref)
    return repo.resolve(followed if followed.startswith("refs/remotes/") else f"refs/remotes/origin/{_short(ref)}")


def _whole_ref(repo: Repo, name: str) -> str | None:
    """Such as `refs/heads/main` for `main`. None for a commit's id, a detached HEAD, or a name like `feature~1`."""
    ref = repo.text("rev-parse", "--verify", "--quiet", "--symbolic-full-name", "--end-of-options", name, ok=(0, 1))
    return ref if ref.startswith("refs/") else None


def _short(ref: str) -> str:
    return ref.removeprefix("refs/heads/").removeprefix("refs/remotes/")
