"""Replays a fix whose test stands next to another fix's.

Fixes add their tests to the same files, most often at the end. git calls changes to neighbouring lines a conflict,
so taking one fix off the train would otherwise send every later one back to the maker.
"""

from difflib import SequenceMatcher

from gate.filekinds import is_test_file
from gate.git.branch import Conflict, picked_trees, replay
from gate.git.log import read_commit
from gate.git.repo import Entry, Repo, former

_LONGEST = 20_000  # lines; comparing more would hold up the train


def replay_fix(repo: Repo, commit: str, onto: str) -> str:
    """The commit's copy on another parent. Raises `Conflict`, as git would for anything but a test file."""
    try:
        return replay(repo, [commit], onto)[0]
    except Conflict:
        parent = repo.resolve(f"{commit}^") or onto
        changes = (change for change in repo.changes(parent, commit) if is_test_file(change.path) and change.regular)
        merged, undone = {}, {}
        for change in changes:
            theirs = repo.blob_id(onto, change.path)
            if not (change.old and change.new and theirs) or theirs == change.old:
                continue
            text = merge(repo.blob(change.old), repo.blob(change.new), repo.blob(theirs))
            if text is None:
                raise
            blob = repo.text("hash-object", "-w", "--stdin", stdin=text)
            merged[change.path], undone[change.path] = Entry(change.new_mode, blob), former(change)
        if not merged:
            raise
    original = read_commit(repo, commit)
    the_rest = repo.commit(repo.edit_tree(commit, undone), parent, "All but the tests\n")
    tree = repo.edit_tree(picked_trees(repo, [the_rest], onto)[0], merged)
    return repo.committer.commit(tree, [onto], original.message, original.author)


def merge(before: bytes, after: bytes, other: bytes) -> bytes | None:
    """`other` with the edits that lead from `before` to `after`, or None if it lacks a line that they change."""
    old, new, lines = (text.splitlines(keepends=True) for text in (before, after, other))
    if max(len(old), len(new), len(lines)) > _LONGEST:
        return None
    position: dict[int, int] = {}  # of each old line that `other` still has
    for was, now, size in SequenceMatcher(None, old, lines).get_matching_blocks():
        position.update((was + step, now + step) for step in range(size))
    for kind, start, end, new_start, new_end in reversed(SequenceMatcher(None, old, new).get_opcodes()):
        if kind == "insert":  # in front of the next line that is still there
            at = next((position[line] for line in range(start, len(old)) if line in position), len(other.splitlines()))
            lines[at:at] = new[new_start:new_end]
        elif kind != "equal":
            places = [position.get(line, -1) for line in range(start, end)]
            if -1 in places or places[-1] - places[0] != end - start - 1:
                return None
            lines[places[0] : places[-1] + 1] = new[new_start:new_end]
    return b"".join(lines)
