"""Compares a commit's inventory with the base's: every test that ran on the base must still run, and none may fail."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from gate.inventory.model import FAILING, SUBTEST, SUITE, WHOLE_PACKAGE, Gap, Inventory, Problem

_BOUNDARY = re.compile(r"::|\.| \(")
_CASE_NUMBER = re.compile(r"(?<=[A-Za-z_])\d+(?=[-\]])")
# Journals of format 1 may hold tests that a quiet runner only counted, under ids such as "unnamed batch 1::#3".
_COUNTED = "unnamed batch "


def compare(base: Inventory | None, now: Inventory | None, may_skip: bool = True) -> list[Problem]:
    """What fails now, and what the base ran that no longer runs.

    `may_skip` says that the changed source could make a test skip. If so, a skip also counts against a test that the
    base never listed because its package did not load.
    """
    if now is None:
        return [] if base is None else [Problem(kind="no-report")]
    failures = _failures(now)
    if base is None:
        return failures
    losses = _losses(base, now, may_skip)
    if failures:
        # Tests that a failure kept from running are no news, and calling them vanished would mislead the maker.
        losses = [loss for loss in losses if loss.kind == "skipped" or not _kept_from_running(loss.test, now)]
    return list(dict.fromkeys([*failures, *losses]))


def base_tests_problems(base: Inventory, now: Inventory | None, may_skip: bool = True) -> list[Problem]:
    """As `compare`, for the run that has the new source and only the base's test files.

    If the base listed all its tests, the failure of a test that it did not list is ignored.
    """
    if now is None:
        return [Problem(kind="no-report")]
    counted = {*base.tests, *base.uncollected}
    counted.update(group for test in base.tests for group in _groups(test))
    counted.update(test for tests in _mended(base, now).values() for test in tests)
    base_names_all = SUITE not in base.uncollected and not any(map(was_only_counted, base.tests))
    failures = [problem for problem in _failures(now) if problem.test in counted or not base_names_all]
    return list(dict.fromkeys([*failures, *_losses(base, now, may_skip)]))


def was_only_counted(test: str) -> bool:
    """Whether this stored id stands for a test with no name, so that no later run will show it."""
    return test.startswith(_COUNTED)


def _failures(now: Inventory) -> list[Problem]:
    return [
        *(Problem(kind="failing", test=test) for test, outcome in now.tests.items() if outcome in FAILING),
        *(Problem(kind="uncollected", test=name) for name in now.uncollected),
    ]


def _losses(base: Inventory, now: Inventory, may_skip: bool) -> list[Problem]:
    return [
        *_lost_named(base, now),
        *_lost_subtests(base, now),
        *_lost_counted(base, now),
        *_still_uncollected(base, now, may_skip),
    ]


def _kept_from_running(test: str, now: Inventory) -> bool:
    return now.partial or any(group in now.uncollected for group in _groups(test))


def _groups(test: str) -> list[str]:
    """The id itself, and each file, package or class that it lies in."""
    group, separator, _ = test.partition("::")
    return [test, *(test[: match.start()] for match in _BOUNDARY.finditer(group + separator))]


def _lost_named(base: Inventory, now: Inventory) -> Iterator[Problem]:
    """The tests that ran on the base, and are now skipped or gone."""
    packages_run = {test.partition("::")[0] for test, outcome in now.tests.items() if outcome != "skipped"}
    new_tests = (test for test, outcome in now.tests.items() if test not in base.tests and outcome != "skipped")
    renumbered = Counter(map(_without_case_numbers, new_tests))
    for test, before in base.tests.items():
        if before == "skipped" or was_only_counted(test) or now.tests.get(test, "skipped") != "skipped":
            continue
        package = test.partition("::")[0]
        whole = package + WHOLE_PACKAGE
        if test == whole and package in packages_run:
            continue
        if before in FAILING and whole in base.tests and whole in now.tests:
            continue  # plain `go test` stops naming a test once it passes
        if test not in now.tests and renumbered[_without_case_numbers(test)] > 0:
            renumbered[_without_case_numbers(test)] -= 1
            continue
        skipped = any(now.tests.get(group) == "skipped" for group in _groups(test))
        yield Problem(kind="skipped" if skipped else "vanished", test=test)


def _without_case_numbers(test: str) -> str:
    """The id without the numbers that pytest gives to parameters by their place, as in `test_date[1985-expected18]`.

    Such a number changes when a case is added above it, and on every run if the cases come from a set.
    """
    name, bracket, parameters = test.partition("[")
    return name + bracket + _CASE_NUMBER.sub("", parameters)


def _lost_subtests(base: Inventory, now: Inventory) -> Iterator[Problem]:
    """The newly skipped subtests of tests that ran on the base."""
    for test, outcome in now.tests.items():
        ran_on_base = base.tests.get(test.partition(SUBTEST)[0], "skipped") != "skipped"
        if outcome == "skipped" and test not in base.tests and ran_on_base:
            yield Problem(kind="skipped", test=test)


def _lost_counted(base: Inventory, now: Inventory) -> Iterator[Problem]:
    """The tests that an old journal only counted, as far as there are too few newly named tests to stand for them."""
    counted = [test for test, outcome in base.tests.items() if was_only_counted(test) and outcome != "skipped"]
    unlisted = [test for test, outcome in now.tests.items() if test not in base.tests and outcome != "skipped"]
    for test in counted[len(unlisted) :]:
        yield Problem(kind="vanished", test=test)


def _gap(base: Inventory, name: str) -> Gap:
    gap = base.gaps.get(name, Gap(prefix=name))
    return Gap(prefix="", has_tests=gap.has_tests) if was_only_counted(gap.prefix) else gap


def _mended(base: Inventory, now: Inventory) -> dict[str, list[str]]:
    """For each thing that the base could not collect, the tests that it yields now."""
    if not base.uncollected:
        return {}
    by_prefix: dict[str, list[str]] = defaultdict(list)
    for test in now.tests:
        for group in _groups(test):
            by_prefix[group].append(test)
    by_prefix[""] = [test for test in now.tests if test not in base.tests]
    return {name: by_prefix[_gap(base, name).prefix] for name in base.uncollected}


def _still_uncollected(base: Inventory, now: Inventory, may_skip: bool) -> Iterator[Problem]:
    """What did not load on the base, and still yields no tests or yields skipped ones."""
    for name, tests in _mended(base, now).items():
        excused = name in now.empty or (bool(now.tests) and not _gap(base, name).has_tests)
        if not tests and not excused:
            yield Problem(kind="uncollected", test=name)
        # A test file that did not load must now run with no skips. A whole crate or suite may have had some all along.
        if may_skip or name not in base.gaps:
            yield from _new_skips(base, now, tests)


def _new_skips(base: Inventory, now: Inventory, tests: list[str]) -> list[Problem]:
    skipped = [test for test in tests if now.tests[test] == "skipped" and base.tests.get(test) != "skipped"]
    counted_on_base = sum(map(was_only_counted, base.skipped))
    return [Problem(kind="skipped", test=test) for test in skipped[counted_on_base:]]
