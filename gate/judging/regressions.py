"""The test that lands with a fix, and keeping it there.

The maker may reformat the hunter's reproduction, strengthen it, or move it beside its neighbours. Its version is the
fix's test only if it is seen to fail without the fix. Otherwise the hunter's file lands.
"""

import posixpath
import re
from collections.abc import Iterable
from functools import partial
from pathlib import PurePosixPath

from anyio.to_thread import run_sync

from gate.checkout.checkouts import Checkout, Checkouts
from gate.filekinds import is_source
from gate.git.repo import FILE, Entry, Repo
from gate.judging import proofs
from gate.judging.originals import oracle_diff, undo
from gate.judging.repeating import TO_OVERTURN, repeated
from gate.records import RegressionTest, Reproduction, Trial
from gate.rules.findings import Finding
from gate.survey.roles import roles_of

_CANDIDATES = 4  # each costs up to two runs


async def rerun_cold(checkouts: Checkouts, findings: list[Finding], commit: str) -> list[Trial]:
    """Runs these findings' reproductions on the commit, in a checkout that holds nothing of any earlier run."""
    async with checkouts.reserve("proofs", cold=bool(findings)) as checkout:
        return [await _rerun(checkout, finding, commit) for finding in findings]


async def rerun_twice(checkouts: Checkouts, finding: Finding, commit: str, tree: str | None = None) -> Trial:
    """Runs a finding's reproduction. It has `passed` only if it passes twice, as it had to fail twice."""
    async with checkouts.reserve("proofs") as checkout:
        return await repeated(partial(_rerun, checkout, finding, commit, tree), lambda seen: seen.result == "passed")


async def _rerun(checkout: Checkout, finding: Finding, commit: str, tree: str | None = None) -> Trial:
    """Runs the hunter's own bytes on the commit, or on `tree` in its place.

    In a compiled language a moved test can clash with the original by name. It is then taken out for this run.
    """
    trial = await proofs.trial_in(checkout, commit, finding.repro, finding.red, tree)
    if trial.result == "invalid" and finding.test and finding.test.path != finding.repro.path:
        tree = await run_sync(undo, checkout.shared.repo, finding.seen_on, tree or commit, [finding.test.path])
        trial = await proofs.trial_in(checkout, commit, finding.repro, finding.red, tree)
    return trial


async def is_flaky(checkouts: Checkouts, finding: Finding, has_fix: bool) -> bool:
    """Whether the reproduction also passes on the commit where the bug was seen, so that a later pass shows nothing.

    A race is not lost every time. So where a fix explains the pass, only passes in a row there count against it.
    """
    where_seen = partial(proofs.trial, checkouts, finding.seen_on, finding.repro)
    if has_fix:
        return (await repeated(where_seen, lambda seen: seen.result == "passed", TO_OVERTURN)).result == "passed"
    return (await repeated(where_seen, lambda seen: seen.result == "failed")).result != "failed"


def hunters_test(repo: Repo, finding: Finding) -> RegressionTest:
    repro, failing = finding.repro, finding.red.failing if finding.red else ()
    return RegressionTest(path=repro.path, command=repro.command, blob=repo.store(repro.content).blob, failing=failing)


async def makers_test(checkouts: Checkouts, finding: Finding, parent: str, commit: str) -> RegressionTest | None:
    """The test in this fix that fails without the fix and passes with it, if there is one."""
    repo, original = checkouts.repo, await run_sync(hunters_test, checkouts.repo, finding)
    entries = await run_sync(repo.entries, commit)
    if original.path in entries and entries[original.path].blob == original.blob:
        return original
    changed = [change.path for change in await run_sync(repo.changes, parent, commit)]
    roles = await run_sync(roles_of, repo, checkouts.plan, parent)
    tests = await run_sync(lambda: [path for path in changed if path == original.path or roles.is_test(path)])
    source = [path for path in changed if path not in tests]
    # With no change to the source, an earlier commit mended the bug.
    without_fix = await run_sync(undo, repo, parent, commit, source) if source else finding.seen_on
    earlier = [finding.test.path] if finding.test else []  # where the bug came back, its test is already there
    candidates = [path for path in dict.fromkeys([original.path, *tests, *earlier]) if path in entries]
    runnable = [path for path in candidates if path == original.path or is_source(path)]
    for path in runnable[:_CANDIDATES]:
        content = await run_sync(repo.read, commit, path) or ""
        copy = Reproduction(path=path, content=content, command=command_for(finding.repro, path))
        red = await proofs.trial(checkouts, parent, copy, tree=without_fix)
        if red.result == "failed" and (await proofs.trial(checkouts, commit, copy, red)).result == "passed":
            return RegressionTest(path=path, command=copy.command, blob=entries[path].blob, failing=red.failing)
    return None


def command_for(repro: Reproduction, path: str) -> str:
    """The reproduction's command, made to run another test file whole.

    A command names a file by its path from some folder, or by its module, or else runs the whole folder.
    """
    if path == repro.path:
        return repro.command
    folders = reversed(PurePosixPath(repro.path).parents)  # the longest name first
    paths = [(posixpath.relpath(repro.path, folder), posixpath.relpath(path, folder)) for folder in folders]
    for old, new in [*paths, *((_module(old), _module(new)) for old, new in paths)]:
        mention = rf"(?<![\w-]){re.escape(old)}(?![\w-])(::[^\s'\"]+|(\.\w+)+)?"  # with the test that it may pick
        if re.search(mention, repro.command):
            return re.sub(mention, new.replace("\\", r"\\"), repro.command)
    return repro.command


def _module(path: str) -> str:
    return posixpath.splitext(path)[0].replace("/", ".")


class KeptTests:
    """Finds the tests of earlier fixes that a commit lost or gutted. The oracle knows only the base's tests."""

    def __init__(self, checkouts: Checkouts) -> None:
        self._checkouts, self._repo = checkouts, checkouts.repo
        self._sound: dict[str, str] = {}  # by finding, the latest version of its test's file that still pins it

    async def restorations(
        self, commit: str, tests: Iterable[tuple[Finding, RegressionTest | None]]
    ) -> dict[str, Entry]:
        """The files to put back into the commit. A fix from before tests could move has no recorded test."""
        entries = await run_sync(self._repo.entries, commit)
        only_gained: dict[tuple[str, str], bool] = {}  # many fixes share one file, so it is compared once
        edits = {}
        for finding, recorded in tests:
            test = recorded or await run_sync(hunters_test, self._repo, finding)
            sound, entry = self._sound.get(finding.id, test.blob), entries.get(test.path)
            if entry and entry.blob in (sound, test.blob):
                continue
            was_moved = test.path != finding.repro.path
            if was_moved and finding.repro.path in entries:  # it was lost before, and the hunter's file came back
                continue
            if entry and was_moved and (test.path, sound) not in only_gained:
                only_gained[test.path, sound] = await run_sync(self._only_gained, commit, test.path, sound)
            if entry and (only_gained.get((test.path, sound)) or await self._still_pins(finding, test, commit)):
                self._sound[finding.id] = entry.blob
            elif was_moved:
                edits[finding.repro.path] = await run_sync(self._repo.store, finding.repro.content)
            else:
                edits[test.path] = Entry(FILE, test.blob)
        return edits

    def _only_gained(self, commit: str, path: str, blob: str) -> bool:
        """Whether the oracle would call the edits to this test file free."""
        before = self._repo.edit_tree(commit, {path: Entry(FILE, blob)})
        oracle = oracle_diff(self._repo, self._checkouts.plan, before, commit)
        return not (oracle.changes or oracle.edited or oracle.error)

    async def _still_pins(self, finding: Finding, test: RegressionTest, commit: str) -> bool:
        content = await run_sync(self._repo.read, commit, test.path) or ""
        copy = Reproduction(path=test.path, content=content, command=test.command)
        trial = await proofs.trial(self._checkouts, finding.seen_on, copy)
        has_file_to_itself = test.path == finding.repro.path  # else the tests of other fixes fail there too
        return trial.result == "failed" and (has_file_to_itself or set(trial.failing) >= set(test.failing))
