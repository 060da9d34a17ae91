"""Gate rule 2: what the base's inventory demands of a later one."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from gate.inventory.model import FAILING, SUBTEST, SUITE, UNNAMED, WHOLE_PACKAGE, Gap, Inventory, Problem

_BOUNDARY = re.compile(r"::|\.| \(")


def compare(base: Inventory | None, now: Inventory | None, may_skip: bool = True) -> list[Problem]:
    """`may_skip`: the changed source could cause a skip, so one that the base could not show may be new."""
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
    """For the run on the base's test files alone. Where the base listed every test, one that it lacked may fail."""
    if now is None:
        return [Problem(kind="no-report")]
    counted = {*base.tests, *base.uncollected}
    counted.update(group for test in base.tests for group in _groups(test))
    counted.update(test for tests in _mended(base, now).values() for test in tests)
    failures = [p for p in _failures(now) if p.test in counted or UNNAMED.match(p.test) or SUITE in base.uncollected]
    return list(dict.fromkeys([*failures, *_losses(base, now, may_skip)]))


def _failures(now: Inventory) -> list[Problem]:
    return [
        *(Problem(kind="failing", test=test) for test, outcome in now.tests.items() if outcome in FAILING),
        *(Problem(kind="uncollected", test=name) for name in now.uncollected),
    ]


def _losses(base: Inventory, now: Inventory, may_skip: bool) -> list[Problem]:
    return [
        *_lost_named(base, now),
        *_lost_subtests(base, now),
        *_lost_unnamed(base, now),
        *_still_uncollected(base, now, may_skip),
    ]


def _kept_from_running(test: str, now: Inventory) -> bool:
    return now.partial or any(group in now.uncollected for group in _groups(test))


def _groups(test: str) -> list[str]:
    """The id itself, and each file, package or class that it lies in."""
    group, separator, _ = test.partition("::")
    return [test, *(test[: match.start()] for match in _BOUNDARY.finditer(group + separator))]


def _lost_named(base: Inventory, now: Inventory) -> Iterator[Problem]:
    packages_run = {test.partition("::")[0] for test, outcome in now.tests.items() if outcome != "skipped"}
    for test, before in base.tests.items():
        if before == "skipped" or UNNAMED.match(test) or now.tests.get(test, "skipped") != "skipped":
            continue
        package = test.partition("::")[0]
        whole = package + WHOLE_PACKAGE
        if test == whole and package in packages_run:
            continue
        if before in FAILING and whole in base.tests and whole in now.tests:
            continue  # plain `go test` stops naming a test once it passes
        skipped = any(now.tests.get(group) == "skipped" for group in _groups(test))
        yield Problem(kind="skipped" if skipped else "vanished", test=test)


def _lost_subtests(base: Inventory, now: Inventory) -> Iterator[Problem]:
    for test, outcome in now.tests.items():
        if outcome == "skipped" and test not in base.tests and test.partition(SUBTEST)[0] in base.tests:
            yield Problem(kind="skipped", test=test)


@dataclass
class _Batch:
    ran: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)


def _batches(inventory: Inventory, pooled: bool) -> list[_Batch]:
    batches = [_Batch()]
    for test, outcome in inventory.tests.items():
        if match := UNNAMED.fullmatch(test):
            index = 0 if pooled else int(match[1]) - 1
            batches.extend(_Batch() for _ in range(index + 1 - len(batches)))
            (batches[index].skipped if outcome == "skipped" else batches[index].ran).append(test)
    return batches


def _shortfall(before: _Batch, after: _Batch) -> list[Problem]:
    skipped = [Problem(kind="skipped", test=test) for test in after.skipped[len(before.skipped) :]]
    return skipped + [Problem(kind="vanished", test=test) for test in before.ran[len(after.ran) + len(skipped) :]]


def _lost_unnamed(base: Inventory, now: Inventory) -> Iterator[Problem]:
    """Compares counts: in total, or batch by batch if the base stopped before its last one.

    The first batch holds the unit tests and keeps its place. A new test file may push the later ones down.
    """
    if not any(map(UNNAMED.match, base.tests)):
        return
    later = _batches(now, pooled=not base.partial)
    for number, before in enumerate(_batches(base, pooled=not base.partial)):
        if number and not before.ran:
            continue
        fits = (index for index, after in enumerate(later) if not _shortfall(before, after))
        index = next(fits, 0) if number else 0
        yield from _shortfall(before, later[index] if later else _Batch())
        del later[: index + 1]


def _gap(base: Inventory, name: str) -> Gap:
    return base.gaps.get(name, Gap(prefix=name))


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
    for name, tests in _mended(base, now).items():
        excused = name in now.empty or (bool(now.tests) and not _gap(base, name).has_tests)
        if not tests and not excused:
            yield Problem(kind="uncollected", test=name)
        # A test file that did not load must now run whole. A whole crate or suite may always have had its skips.
        for test in tests if may_skip or name not in base.gaps else ():
            # Unnamed ids shift as tests are added, so where the base has some, only their counts can be compared.
            counted = UNNAMED.match(test) and f"{test.partition('::')[0]}::#1" in base.tests
            if now.tests[test] == "skipped" and base.tests.get(test) != "skipped" and not counted:
                yield Problem(kind="skipped", test=test)
