"""On a resume, brings the run's head in line with what people have done to its branch and to its base."""

from contextlib import suppress

from gate.errors import SupervisorError
from gate.events import HeadMoved
from gate.filekinds import is_document, is_test_file
from gate.git.branch import Branch
from gate.git.command import git
from gate.git.replaying import Conflict, commits, picked_trees, replay
from gate.git.repo import Repo, former
from gate.oracle.model import FileChange


def reconcile(branch: Branch, base: str, head: str, new_base: str) -> HeadMoved | None:
    """Adopts a person's commits on the branch, and rebases it if there is a new base. None if nothing changes.

    A rebase drops the commits whose changes the new base has, as it does after a squash merge.
    """
    repo, tip, commit, renamed = branch.repo, branch.tip, head, dict[str, str]()
    if tip and tip != head:
        if repo.is_ancestor(head, tip):
            commit = tip
        elif not branch.behind:  # they rewrote the branch, and that stands
            branch.keep(f"replaced-{head[:8]}", head)
            commit = tip
        elif not repo.is_ancestor(tip, head):
            commit, renamed = replay(repo, commits(repo, tip, head), tip)
    before_rebase = commits(repo, base, commit) if new_base != base else []
    if new_base != base and not repo.is_ancestor(new_base, commit):
        if branch.checked_out:
            raise SupervisorError(f"{branch.name} is checked out, so it cannot be rebased. Switch to another branch.")
        branch.keep(f"replaced-{commit[:8]}", commit)
        picks = _unmerged_picks(repo, commits(repo, base, commit, new_base), base, new_base)
        commit, again = replay(repo, picks, new_base)
        renamed = again | {old: again.get(new, new) for old, new in renamed.items()}
    remaining = set(commits(repo, new_base, commit))
    merged = tuple(old for old in before_rebase if renamed.get(old, old) not in remaining)
    moved = HeadMoved(commit=commit, base=new_base, renamed=renamed, merged=merged)
    return moved if (commit, new_base) != (head, base) else None


def _unmerged_picks(repo: Repo, picks: list[str], old_base: str, new_base: str) -> list[str]:
    """The picks whose changes the new base lacks.

    Each pick's change is looked for in the new base, newest first. One that is found is undone there before the search
    goes on. That way a fix is found even if a later commit changed its lines and the two were squashed.
    """
    found, rest = set(), new_base
    for pick in reversed(picks):
        if _has_change(repo, rest, pick):
            found.add(pick)
            rest = _undone(repo, rest, pick)
    needed: list[str] = []
    for pick in picks:
        # A pick that only takes back part of an earlier one changes nothing on either base, and is still needed.
        if pick not in found or (needed and _has_change(repo, old_base, pick)):
            needed.append(pick)
    return needed


def _has_change(repo: Repo, commit: str, pick: str) -> bool:
    """Whether the commit already has all that the pick changes.

    In test files and documents it is enough that the added lines are somewhere in the file. Fixes append to those one
    after another, so if only some fixes were merged, their lines have other neighbours now.
    """
    for change in _additions(repo, pick):
        old, new = _lines(repo, change.old), _lines(repo, change.new)
        now = _lines(repo, repo.blob_id(commit, change.path))
        if not new - old <= now or (old - new) & now:
            return False
    try:
        return picked_trees(repo, [_without_additions(repo, pick)], commit) == [repo.tree_of(commit)]
    except Conflict:
        return False


def _undone(repo: Repo, commit: str, pick: str) -> str:
    """The commit with the pick's change taken out, as far as that causes no conflict."""
    for change in (pick, _without_additions(repo, pick)):
        with suppress(Conflict):
            undo = _scratch_commit(repo, repo.tree_of(f"{pick}^"), parent=change)
            return _scratch_commit(repo, picked_trees(repo, [undo], commit)[0], parent=commit)
    return commit


def _additions(repo: Repo, pick: str) -> list[FileChange]:
    """The pick's changes that add new lines to a test file or a document."""
    changes = (each for each in repo.changes(f"{pick}^", pick) if is_test_file(each.path) or is_document(each.path))
    return [change for change in changes if _lines(repo, change.new) - _lines(repo, change.old)]


def _without_additions(repo: Repo, pick: str) -> str:
    """A scratch commit that is the pick, less the files that `_additions` lists."""
    tree = repo.edit_tree(pick, {change.path: former(change) for change in _additions(repo, pick)})
    return _scratch_commit(repo, tree, parent=f"{pick}^")


def _lines(repo: Repo, blob: str | None) -> set[bytes]:
    return set(repo.raw("cat-file", "blob", blob, ok=(0, 128)).splitlines()) if blob else set()


def _scratch_commit(repo: Repo, tree: str, parent: str) -> str:
    """A commit that no branch will ever hold, so it is not signed."""
    arguments = "commit-tree", "--no-gpg-sign", "-m", "scratch", "-p", parent, tree
    return git(repo.root, *arguments, env=repo.committer.identity).decode().strip()
