"""node:test, with or without `node --test`. `shims/node_test.cjs` reports from the process of each test file."""

from gate.inventory.builder import InventoryBuilder
from gate.runners.support import javascript
from gate.runners.support.protocol import Launch, Traces


def prepare(launch: Launch) -> None:
    javascript.load_shim(launch)


def read(traces: Traces, tally: InventoryBuilder) -> None:
    javascript.read_reports("node_test", traces, tally)
