"""mocha, in one process or several. `shims/mocha.cjs` reports its results and chooses test files."""

from gate.inventory.builder import InventoryBuilder
from gate.runners.support import javascript
from gate.runners.support.protocol import Launch, Traces


def prepare(launch: Launch) -> None:
    javascript.load_shim(launch)


def read(traces: Traces, tally: InventoryBuilder) -> None:
    javascript.read_reports("mocha", traces, tally)
