"""Copies a run's commits onto a base, with each repair folded into the commit that it repairs."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from gate.git.log import Commit
from gate.git.replaying import Conflict, picked_trees
from gate.git.repo import Repo

Group = tuple[Commit, ...]  # becomes one commit: a commit, and then the repairs that are folded into it


@dataclass(frozen=True)
class Copy:
    tip: str
    unfolded: tuple[Commit, ...]  # repairs that stay apart, because they also build on a commit in between


def copy_folded(repo: Repo, commits: Sequence[Commit], repaired: Mapping[str, str], onto: str) -> Copy:
    """Copies the commits onto `onto`, folding in each repair that can be. Raises `Conflict`.

    `repaired` maps a repair's id to the id of the earlier commit that it repairs. Folding never changes the files at
    the tip. Leading commits that need no change keep their ids.
    """
    groups: list[Group] = [(commit,) for commit in commits]
    trees = _trees(repo, groups, onto)
    repairs = [commit for commit in commits if commit.id in repaired]

    def adopt(other: list[Group]) -> bool:
        with suppress(Conflict):
            other_trees = _trees(repo, other, onto)
            if other_trees[-1] == trees[-1]:
                groups[:], trees[:] = other, other_trees
                return True
        return False

    all_folded = list(groups)
    for repair in repairs:
        all_folded, _ = _ways_to_fold(all_folded, repair, repaired[repair.id])
    unfolded = []
    if repairs and not adopt(all_folded):  # each attempt is slow, so all repairs are first tried together
        unfolded = [each for each in repairs if not any(map(adopt, _ways_to_fold(groups, each, repaired[each.id])))]
    return Copy(_commit(repo, groups, trees, onto), tuple(unfolded))


def _ways_to_fold(groups: list[Group], repair: Commit, fix: str) -> tuple[list[Group], list[Group]]:
    """The two orders that join a repair to its fix: the repair moves back, or the fix moves forward."""
    first, last = [group[0].id for group in groups].index(fix), groups.index((repair,))
    before, between, after = groups[:first], groups[first + 1 : last], groups[last + 1 :]
    joined = (*groups[first], repair)
    return [*before, joined, *between, *after], [*before, *between, joined, *after]


def _trees(repo: Repo, groups: list[Group], onto: str) -> list[str]:
    """The tree after each group."""
    picks = [commit.id for group in groups for commit in group]
    after = dict(zip(picks, picked_trees(repo, picks, onto), strict=True))
    return [after[group[-1].id] for group in groups]


def _commit(repo: Repo, groups: list[Group], trees: list[str], onto: str) -> str:
    tip = onto
    for (first, *repairs), tree in zip(groups, trees, strict=True):
        if not repairs and first.parents == (tip,):
            tip = first.id
        else:
            tip = repo.committer.commit(tree, [tip], _message(first, repairs), first.author)
    return tip


def _message(fix: Commit, repairs: Sequence[Commit]) -> str:
    """The fix's message, with each repair's words added to its body: they may say how the behaviour changed."""
    if not repairs:
        return fix.message
    words = [part for commit in (fix, *repairs) for part in (commit.subject, commit.body) if part]
    return "\n\n".join(filter(None, [*words, fix.our_trailers])) + "\n"
