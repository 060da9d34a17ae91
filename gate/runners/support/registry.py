"""The list of runners, and the two calls that put a command through all of them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, reduce
from pathlib import Path

from gate.inventory.builder import InventoryBuilder
from gate.inventory.model import Cause, Inventory
from gate.runners import (
    cargo,
    ctest,
    go,
    gradle,
    jest,
    maven,
    mocha,
    named_report,
    nextest,
    node_test,
    phpunit,
    pytest,
    rspec,
    script,
    unittest,
    vitest,
)
from gate.runners.support.protocol import PAST_FAILURES, WENT_ON, Launch, Runner, Traces

RUNNERS: tuple[Runner, ...] = (
    named_report,
    pytest,
    unittest,
    cargo,
    nextest,
    go,
    jest,
    vitest,
    mocha,
    node_test,
    maven,
    gradle,
    ctest,
    rspec,
    phpunit,
)
_SHIMS = Path(__file__).parents[1] / "shims"


@dataclass(frozen=True)
class Reading:
    """What the runners together made of one run of a command."""

    inventory: Inventory | None = None  # None if no framework reported
    causes: tuple[Cause, ...] = ()  # of the failures
    went_on: bool = False  # a framework exited 0 in spite of failed tests, because `past_failures` asked it to


def prepare_all(launch: Launch, roots: Sequence[str]) -> None:
    """Copies the shims to where the command can see them, tells them what is wanted, and lets each runner prepare."""
    shims = launch.site.shims
    shims.mkdir()
    for name, content in _shim_files().items():
        (shims / name).write_bytes(content)
    if launch.only:
        (shims / "chosen.json").write_text(json.dumps({"tests": sorted(launch.only), "roots": roots}))
    if launch.site.past_failures:
        (shims / PAST_FAILURES).touch()
    launch.variables["SUPERVISOR_SHIM"] = str(shims)
    for runner in RUNNERS:
        runner.prepare(launch)


@cache
def _shim_files() -> dict[str, bytes]:
    return {shim.name: shim.read_bytes() for shim in _SHIMS.iterdir() if shim.is_file()}


def read_all(traces: Traces, roots: Sequence[str]) -> Reading:
    """Joins what all the runners read. `roots` are the paths at which the command saw the tree."""
    inventories, causes = [], []
    went_on = traces.site.was_noted(WENT_ON)
    for runner in RUNNERS:
        tally = InventoryBuilder(roots, traces.site.tracked)
        runner.read(traces, tally)
        causes += tally.causes
        went_on |= tally.went_on
        if inventory := tally.inventory():
            inventories.append(inventory)
    if traces.code and not inventories and not causes:
        causes = script.causes(traces.text)
    if script.died_of_a_crash(traces.code):
        causes.append(Cause("crash"))
    return Reading(reduce(Inventory.joined, inventories) if inventories else None, tuple(causes), went_on)
