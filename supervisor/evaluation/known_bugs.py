"""The bugs that an old commit is known to have had, because later commits fixed them and added tests."""

import tempfile
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from anyio.to_thread import run_sync

from gate import filekinds
from gate.checkout.checkouts import Checkouts
from gate.checkout.setup import SetupFailed
from gate.errors import SupervisorError
from gate.git import log
from gate.git.command import GitError
from gate.git.repo import Entry, Repo
from gate.judging.attempts import Attempts
from gate.judging.runner import CommandResult
from gate.oracle import inline
from gate.oracle.model import FileChange
from gate.survey.past_fixes import READS_AS_A_FIX
from gate.survey.roles import roles_of
from gate.text import counted, one_line

Tests = frozenset[tuple[str, str]]  # each is a check's id and a test's; the test's is empty where the check names none


@dataclass(frozen=True)
class KnownBug:
    commit: str  # the later commit that fixed it
    subject: str
    source: Mapping[str, Entry | None]  # the files that the fix changes, as they would be on the old commit
    test_files: Mapping[str, Entry | None]  # the same for its tests and their data
    tests: Tests = frozenset()  # they fail on the old commit, and pass with `source`

    def with_its_fix(self, repo: Repo, tree: str) -> str:
        return repo.edit_tree(tree, self.source)

    def with_its_tests(self, repo: Repo, tree: str) -> str:
        """The tree with the fix's tests in it, those that lie inside source files too."""
        edits = dict(self.test_files)
        for path, entry in self.source.items():
            if entry and (own := repo.blob_id(tree, path)) and inline.has_tests(path, fixed := repo.blob(entry.blob)):
                edits[path] = Entry(entry.mode, _store(repo, inline.graft(path, source=repo.blob(own), tests=fixed)))
        return repo.edit_tree(tree, edits)


async def find_known_bugs(checkouts: Checkouts, say: Callable[[str], None]) -> list[KnownBug]:
    """Tries each commit between the plan's base and HEAD that reads as a fix. No model is asked."""
    repo, base = checkouts.repo, checkouts.plan.base
    if not (await _run_checks(checkouts, base)).passed:
        raise SupervisorError(
            f"No test passes on {base[:12]}, so none could show a bug. To see why, run `supervisor check` with "
            f"--base {base[:12]} and the same checks."
        )
    fixes = await run_sync(partial(log.read_commits, repo, *READS_AS_A_FIX, f"{base}..HEAD"))
    say(f"Trying {counted(len(fixes), 'later commit')} whose message reads as a fix, on {base[:12]}.")
    bugs: list[KnownBug] = []
    for number, fix in enumerate(fixes, 1):
        bug, verdict = await _try(checkouts, fix)
        if bug and any(other.tests == bug.tests for other in bugs):
            verdict = "an earlier commit fixed the same tests"
        elif bug:
            bugs.append(bug)
        say(f"  {number}/{len(fixes)} {fix.id[:8]} {one_line(fix.subject, 60)}: {verdict}")
    return bugs


async def is_fixed(checkouts: Checkouts, bug: KnownBug, commit: str) -> bool:
    tree = await run_sync(bug.with_its_tests, checkouts.repo, commit)
    return bug.tests <= (await _run_checks(checkouts, commit, tree, bug.tests)).passed


async def _try(checkouts: Checkouts, fix: log.Commit) -> tuple[KnownBug | None, str]:
    """The bug that this commit shows the base to have, and a few words on why there is one or none."""
    repo, base = checkouts.repo, checkouts.plan.base
    source, tests = await run_sync(_source_and_tests, checkouts, fix)
    if not source or not tests:
        return None, "it does not change both source and tests"
    bug = await run_sync(_moved_back, repo, base, fix, source, tests)
    if not bug.source:
        return None, "it does not apply"
    before = await run_sync(bug.with_its_tests, repo, base)
    if not (failing := (await _run_checks(checkouts, base, before)).failed):
        return None, "no test of it runs and fails"
    after = await run_sync(bug.with_its_fix, repo, before)
    mended = failing & (await _run_checks(checkouts, base, after, failing)).passed
    if not mended:
        return None, "its tests fail with its source too"
    steady = mended & (await _run_checks(checkouts, base, before, mended)).failed
    steady &= (await _run_checks(checkouts, base, after, mended)).passed
    return (replace(bug, tests=steady), "a known bug") if steady else (None, "its tests are flaky")


def _source_and_tests(checkouts: Checkouts, fix: log.Commit) -> tuple[list[FileChange], list[FileChange]]:
    """The commit's changes to source, and those to tests. A source file whose inline tests changed is in both."""
    repo, is_test = checkouts.repo, roles_of(checkouts.repo, checkouts.plan, checkouts.plan.base).is_test
    source, tests = [], []
    for change in repo.changes(fix.parents[0], fix.id):
        path = change.path
        if not change.regular or filekinds.is_dependency_file(path):
            continue
        if is_test(path) or filekinds.name_of(path) == "conftest.py":
            tests.append(change)
        elif not filekinds.is_document(path) and not filekinds.is_config_file(path):
            source.append(change)
            tests += [change] if _changes_inline_tests(repo, change) else []
    return source, tests


def _changes_inline_tests(repo: Repo, change: FileChange) -> bool:
    if not filekinds.is_source(change.path) or not (change.old and change.new):
        return False
    old, new = repo.blob(change.old), repo.blob(change.new)
    return inline.has_tests(change.path, new) and inline.tests_in(change.path, old) != inline.tests_in(change.path, new)


def _moved_back(repo: Repo, base: str, fix: log.Commit, source: list[FileChange], tests: list[FileChange]) -> KnownBug:
    """Makes each of the commit's changes on the base, file by file.

    A fix often touches a line that has changed since the base, such as the version number. So a source file that
    conflicts is left out, and a test file that conflicts is taken whole. Running the tests shows if that was enough.
    """
    applied: dict[str, Entry | None] = {}
    for change in source:
        if change.new is None:
            applied[change.path] = None
        elif merged := _merged(repo, base, change):
            applied[change.path] = Entry(change.new_mode, merged)
    test_files = {
        change.path: Entry(change.new_mode, _merged(repo, base, change) or change.new) if change.new else None
        for change in tests
        if change not in source
    }
    return KnownBug(fix.id, one_line(fix.subject), applied, test_files)


def _merged(repo: Repo, base: str, change: FileChange) -> str | None:
    """The blob of the base's file with the change made in it, or None if the two conflict."""
    ours = repo.blob_id(base, change.path)
    if ours == change.old:
        return change.new
    if not (ours and change.old and change.new):
        return None
    with tempfile.TemporaryDirectory(prefix="supervisor-") as folder:
        files = [Path(folder, name) for name in ("ours", "old", "new")]
        for file, blob in zip(files, (ours, change.old, change.new), strict=True):
            file.write_bytes(repo.blob(blob))
        try:
            return _store(repo, repo.raw("merge-file", "--stdout", *map(str, files)))
        except GitError:
            return None


def _store(repo: Repo, content: bytes) -> str:
    return repo.text("hash-object", "-w", "--stdin", stdin=content)


@dataclass(frozen=True)
class _Outcomes:
    passed: Tests = frozenset()
    failed: Tests = frozenset()


async def _run_checks(
    checkouts: Checkouts, commit: str, tree: str | None = None, only: Collection[tuple[str, str]] = ()
) -> _Outcomes:
    """Runs the checks in order, since one may build what the next needs. `only` narrows them to those tests."""
    results: dict[str, CommandResult] = {}
    async with checkouts.reserve("checks") as checkout:
        try:
            await checkout.load(commit, tree)
        except SetupFailed:
            return _Outcomes()
        for check in checkouts.plan.runnable:
            chosen = [test for check_id, test in only if check_id == check.id and test]
            results[check.id] = await Attempts(checkout, check).run(chosen)
    inventories = {name: result.inventory for name, result in results.items() if result.inventory}
    if inventories:  # the other checks are then linters and the like, which show no bug
        return _Outcomes(
            frozenset((name, test) for name, inventory in inventories.items() for test in inventory.passed),
            frozenset((name, test) for name, inventory in inventories.items() for test in inventory.failed),
        )
    return _Outcomes(
        frozenset((name, "") for name, result in results.items() if not result.why),
        frozenset((name, "") for name, result in results.items() if result.why),
    )
