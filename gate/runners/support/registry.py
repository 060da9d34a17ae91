"""All the runners, and the sum of what they read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from gate.inventory.model import Cause, Inventory, InventoryBuilder
from gate.runners import (
    cargo,
    go,
    jest,
    maven,
    mocha,
    named_report,
    nextest,
    node_test,
    pytest,
    script,
    unittest,
    vitest,
)
from gate.runners.support.protocol import Runner, Traces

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
)


@dataclass(frozen=True)
class Reading:
    inventory: Inventory | None = None  # None if no framework reported
    causes: tuple[Cause, ...] = ()  # of the failures


def read_all(traces: Traces, roots: Sequence[str]) -> Reading:
    """`roots` are the paths at which the command saw the tree."""
    inventories, causes = [], []
    for runner in RUNNERS:
        tally = InventoryBuilder(roots, traces.site.tracked)
        runner.read(traces, tally)
        causes += tally.causes
        if inventory := tally.inventory():
            inventories.append(inventory)
    if traces.code and not inventories and not causes:
        causes = script.causes(traces.text)
    if script.died_of_a_crash(traces.code):
        causes.append(Cause("crash"))
    return Reading(reduce(Inventory.joined, inventories) if inventories else None, tuple(causes))
