"""Runs one check once, and reads what it left: exit code, output and test inventory."""

import os
import re
import time
from collections.abc import Collection
from dataclasses import dataclass, field

from anyio.to_thread import run_sync

from gate.checkout.checkouts import Checkout
from gate.checkout.process import Output, excerpt
from gate.files import remove
from gate.inventory.model import Cause, Inventory
from gate.judging.functions import run_function
from gate.judging.tracebacks import without_library_frames
from gate.plan import Check, Mode, Plan
from gate.runners import pytest
from gate.runners.support.protocol import Launch, Site, Traces
from gate.runners.support.registry import Reading, prepare_all, read_all
from gate.runners.support.shim_reports import read_table
from gate.text import duration, each_string, listed

_COVERAGE_FLOOR = re.compile(
    r"^(?:FAIL Required test coverage of \S+ not reached|(?:ERROR: )?Coverage failure: total of"  # Python
    r'|(?:ERROR|Jest): (?:Coverage for \w+ \S+ does not meet|"\S+" coverage threshold for)).*',  # JavaScript
    re.MULTILINE,
)
_ANY_FAILURE = re.compile(r"\b[1-9]\d* (?:failed|failing|errors?)\b|^\W*(?:FAIL|not ok\b|fail [1-9])", re.MULTILINE)
_ENDING = 20_000


@dataclass(frozen=True)
class CommandResult:
    """What one run of a check or a reproduction left behind."""

    code: int | None
    why: str  # empty if the check passed
    excerpt: str
    log: str
    inventory: Inventory | None
    imports: dict[str, str] = field(default_factory=dict)  # module to file; on the base only
    started_pytest: bool = False
    lost_shim: bool = False  # pytest reported, but did not load our plugin
    # By its output, nothing failed but a coverage floor, which part of a suite cannot meet.
    short_of_coverage: bool = False
    causes: tuple[Cause, ...] = ()  # of its failures, as the runners saw them
    seconds: float = 0
    # Named tests failed, and the rest of the command was seen to run and pass. Only then can the failures be excused.
    only_tests_failed: bool = False

    @property
    def failing(self) -> list[str]:
        return self.inventory.failing if self.inventory else []


async def run_once(
    checkout: Checkout, check: Check, on_base: bool = False, only: Collection[str] = ()
) -> CommandResult:
    """Runs the check, or just the tests with the ids in `only` where the runner can choose tests.

    Other tests may run as well, so with `only` read the outcomes from the inventory, and not from `why`.
    """
    started, shared = time.monotonic(), checkout.shared
    if check.function:
        code, why, text = await run_function(checkout, check)
        log = shared.keep_log("function", text := shared.redact(text))
        return CommandResult(code, why, excerpt(text), log, inventory=None, seconds=time.monotonic() - started)
    launch = await run_sync(_prepare, checkout, check, on_base, only)
    command, variables = launch.full_command(), launch.variables
    code, output = await checkout.run(command, check.timeout, variables, check.expect_output, at_root=check.at_root)
    result = await run_sync(_read, checkout, launch.site, code, output, time.monotonic() - started)
    # If a chosen test did not show, and no failure to load explains that, then choosing went wrong.
    missed_some = result.inventory and not result.inventory.uncollected and set(only) - result.inventory.tests.keys()
    return await run_once(checkout, check, on_base) if missed_some else result


def _prepare(checkout: Checkout, check: Check, on_base: bool, only: Collection[str]) -> Launch:
    assert check.cmd is not None
    shared = checkout.shared
    tracked = shared.repo.entries(checkout.tree) if checkout.tree else {}
    folder = "" if check.at_root else shared.plan.dir
    site = Site(check, checkout.path, folder, checkout.tmp, checkout.exchange, tracked, may_excuse(shared.plan, check))
    for stale in site.exchange.iterdir():
        remove(stale)  # a report must come from this very run
    given = (dict(os.environ) if shared.sandbox.host_tools else {}) | shared.passed
    launch = Launch(site, shared.unmasked.get(check.cmd, check.cmd), given, only)
    prepare_all(launch, checkout.roots)
    if on_base:
        (site.shims / "imports").touch()  # asks Python's shim to note where each module came from
    return launch


def may_excuse(plan: Plan, check: Check) -> bool:
    """Whether this run may come to excuse tests that fail on the base, and so must see what follows them."""
    is_a_check = any(check.id == own.id for own in plan.checks)  # and not a reproduction
    return is_a_check and check.expect == 0 and (plan.known_failures or plan.mode is not Mode.TASK)


def _read(checkout: Checkout, site: Site, code: int | None, output: Output, seconds: float) -> CommandResult:
    check, redact = site.check, checkout.shared.redact
    text = redact(output.text())
    reading = Reading() if code is None else read_all(Traces(site, code, text, output.lines), checkout.roots)
    inventory = reading.inventory
    if inventory and redact.knows(inventory.model_dump_json()):  # a parameter's value is part of a test's id
        inventory = Inventory.model_validate(each_string(inventory.model_dump(), redact))
    ran_to_its_end = code == 0 and output.matched and not _COVERAGE_FLOOR.search(text)
    if code == 0 and reading.went_on:
        code = 1  # as it would have been, had we not asked the framework to exit 0
    output.path.unlink()
    log = checkout.shared.keep_log(re.sub(r"\W+", "-", check.id)[:40], text)
    for root in checkout.roots:
        text = text.replace(f"{root}/", "")
    return CommandResult(
        code,
        _why(check, code, output.matched, inventory),
        excerpt(without_library_frames(text)),
        log,
        inventory,
        imports=read_table(site, "imports"),
        started_pytest=pytest.started(site),
        lost_shim=pytest.ran_without_shim(site),
        short_of_coverage=bool(code) and not (inventory and inventory.failing) and _short_of_coverage(text),
        causes=reading.causes,
        seconds=seconds,
        only_tests_failed=bool(ran_to_its_end and inventory and inventory.failing and not inventory.partial),
    )


def _short_of_coverage(text: str) -> bool:
    rest, floors = _COVERAGE_FLOOR.subn("", text[-_ENDING:])
    return floors > 0 and not _ANY_FAILURE.search(rest)


def _why(check: Check, code: int | None, matched: bool, inventory: Inventory | None) -> str:
    failing = listed(inventory.failing) if inventory else ""
    if code is None:
        return f"it timed out after {duration(check.timeout)}"
    if code != check.expect:
        expected = f", not {check.expect}" if check.expect else ""
        return f"it exited {code}{expected}" + (f"; failing: {failing}" if failing else "")
    if failing and check.expect == 0:
        return f"it exited 0, but its report shows failures: {failing}"
    return "" if matched else f"its output does not match /{check.expect_output}/"
