"""Compares a commit's oracle with the base's, and builds trees in which the base's tests are put back."""

from collections.abc import Collection, Iterable, Mapping

from gate.git.repo import Entry, Repo, former
from gate.guard.denylist import Denylist
from gate.inventory.model import Inventory
from gate.oracle.diff import diff_oracle
from gate.oracle.inline import graft
from gate.oracle.model import FileChange, OracleDiff
from gate.plan import Plan
from gate.survey.roles import base_files, oracle_rules


def oracle_diff(
    repo: Repo, plan: Plan, base: str, commit: str, baseline: Mapping[str, Inventory] | None = None
) -> OracleDiff:
    """What the commit changes in the oracle. `baseline` has the base's inventories, which say where its tests are."""
    try:
        changes = repo.changes(base, commit)
        if not changes:
            return OracleDiff()
        oracle = diff_oracle(changes, repo.blob, oracle_rules(plan, baseline), base_files(repo, base))
        is_secret = Denylist(plan.denylist).covers
        shown = (c.model_copy(update={"diff": ""}) if is_secret(c.path) else c for c in oracle.changes)
        return oracle.model_copy(update={"changes": tuple(shown)})
    except Exception as error:  # whatever went wrong, an oracle that was not compared is not intact
        return OracleDiff(error=str(error)[:300] or type(error).__name__)


def undo(repo: Repo, base: str, commit: str, paths: Iterable[str], inline: Collection[str] = ()) -> str:
    """The commit's tree with these paths as the base has them. Of those that are `inline`, only the tests go back."""
    wanted = set(paths)
    changes = (change for change in repo.changes(base, commit) if change.path in wanted)
    edits = {c.path: _with_old_tests(repo, c) if c.path in inline else former(c) for c in changes}
    return repo.edit_tree(commit, edits)


def source_alone(repo: Repo, base: str, commit: str, oracle: OracleDiff, also: Iterable[str] = ()) -> str:
    """The commit's tree with its source as it is, and with the base's tests, data and settings."""
    changed = (change.path for change in oracle.changes)
    return undo(repo, base, commit, [*changed, *oracle.added, *oracle.extended, *oracle.inline, *also], oracle.inline)


def _with_old_tests(repo: Repo, change: FileChange) -> Entry:
    old, new = (repo.blob(blob) if blob else b"" for blob in (change.old, change.new))
    content = graft(change.path, source=new, tests=old)
    return Entry(change.new_mode, repo.text("hash-object", "-w", "--stdin", stdin=content))
