"""Moves a resumed review to its branch's new tip. What the hunters have swept stays swept."""

from gate.errors import SupervisorError
from gate.events import HeadMoved
from gate.git.branch import Branch
from gate.git.rebasing import reconcile
from gate.git.replaying import commits, replay
from gate.git.repo import Repo
from gate.rules.state import State
from supervisor.planning.review_order import find_fork_point, upstream_of


def new_tip(repo: Repo, state: State) -> str | None:
    """The commit that the reviewed branch has moved to. None if it has not moved, or is gone."""
    review = state.plan.review
    tip = repo.resolve(review.branch or review.ref) if review else None
    if review is None or tip is None or tip == review.commit:
        return None
    if review.branch is None:  # a name such as HEAD may by now stand for some other work
        return tip if repo.is_ancestor(review.commit, tip) else None
    on_the_remote = upstream_of(repo, review.branch)  # `follow` may have taken the review there, past the local branch
    lags = on_the_remote and repo.is_ancestor(tip, review.commit) and repo.is_ancestor(review.commit, on_the_remote)
    return None if lags else tip


def move_review(repo: Repo, state: State, tip: str) -> HeadMoved | None:
    """The move to `tip`, with any fixes of the run put on top. None if the base has merged it, or nothing is new."""
    plan = state.plan
    if tip == state.start or repo.is_ancestor(tip, plan.base_ref):
        return None
    moved = HeadMoved(commit=tip, base=find_fork_point(repo, tip[:12], tip, plan.base_ref))
    if plan.mode.has_maker:
        moved = _with_the_runs_commits(repo, state, tip).model_copy(update={"base": moved.base})
    return moved.model_copy(update={"reviewed": tip})


def _with_the_runs_commits(repo: Repo, state: State, tip: str) -> HeadMoved:
    branch = Branch(repo, state.plan.name)
    moved = reconcile(branch, state.start, state.head, tip)
    assert moved is not None  # the tip differs from the start
    if not repo.is_ancestor(tip, state.start):
        return moved
    # The author took commits back, and the run's branch must lose them too.
    if branch.checked_out:
        raise SupervisorError(f"{branch.name} is checked out, so it cannot be rebased. Switch to another branch.")
    branch.keep(f"replaced-{moved.commit[:8]}", moved.commit)
    commit, renamed = replay(repo, commits(repo, state.start, moved.commit), tip)
    return moved.model_copy(update={"commit": commit, "renamed": renamed})
