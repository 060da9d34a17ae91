"""Finds the tests that a change brings and that no check runs, as when a check names its test files one by one."""

from collections.abc import Mapping

from gate.events import Checked
from gate.filekinds import has_test_name, is_source
from gate.git.blobs import contents
from gate.git.repo import SUBMODULE, Repo
from gate.inventory.model import Inventory
from gate.oracle.markers import count_tests
from gate.records import CheckResult


def unrun_tests(repo: Repo, checked: Checked, on_base: Mapping[str, Inventory]) -> list[str]:
    """The new or extended test files in which no check reported a test.

    There are none if some new test's file is unknown, since it may be any of them.
    """
    if not all(_locates_its_new_tests(result, on_base.get(result.id)) for result in checked.results):
        return []
    seen = {path for result in checked.results for path in result.gained.values()}
    seen.update(path for inventory in on_base.values() for path in inventory.files.values())
    knows_old_files = bool(on_base) and all(each.tests.keys() <= each.files.keys() for each in on_base.values())
    changed = [*checked.oracle.added, *(checked.oracle.extended if knows_old_files else ())]
    blobs = {path: entry.blob for path, entry in repo.entries(checked.commit).items() if entry.mode != SUBMODULE}
    unseen = {path: blobs[path] for path in changed if path not in seen and path in blobs and is_source(path)}
    sources = zip(unseen, contents(repo, unseen.values()), strict=True)
    return [path for path, source in sources if has_test_name(path) or count_tests(source)]  # and not just a helper


def _locates_its_new_tests(result: CheckResult, base: Inventory | None) -> bool:
    """Whether the result names every new test with its file. It holds only so many, and a runner may not say."""
    more_than_on_base = (result.passed or 0) - len(base.passed if base else ())
    return len(result.gained) >= more_than_on_base and all(result.gained.values())
