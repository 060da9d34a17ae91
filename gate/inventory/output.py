"""Inventories from what a runner prints. One check may run several runners, so each reads every line."""

import re
from collections.abc import Iterable, Sequence

from gate.inventory.cargo import CargoReader
from gate.inventory.go import GoReader
from gate.inventory.model import Inventory, Tally
from gate.inventory.pyunit import UnittestReader

MAX_LINE = 8000

_COLOUR = re.compile(r"\x1b(?:\[[0-9;?]*[A-Za-z]|\(B|\]8;[^\x07\x1b]*(?:\x07|\x1b\\))|\x0f")


def read_output(lines: Iterable[str], roots: Sequence[str]) -> Inventory | None:
    """Reads `cargo test`, `go test` and `unittest`; None for anything else. Give stdout and stderr as one stream."""
    tally = Tally(roots)
    readers = (CargoReader(tally), GoReader(tally), UnittestReader(tally))
    for line in lines:
        plain = _COLOUR.sub("", line[:MAX_LINE]).rstrip("\r\n")
        for reader in readers:
            reader.feed(plain)
    for reader in readers:
        reader.close()
    return tally.inventory()
