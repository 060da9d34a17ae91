"""What the JavaScript runners share: loading the shim, and telling from an error whether a test reached the code."""

import json
import re

from gate.inventory.builder import InventoryBuilder, without_volatile_values
from gate.inventory.model import Cause
from gate.runners.support import shim_reports
from gate.runners.support.protocol import Launch, Traces

_KEEP_SHIM = """case $NODE_OPTIONS in
  *"$SUPERVISOR_NODE_OPTIONS"*) ;;
  *) export NODE_OPTIONS="$SUPERVISOR_NODE_OPTIONS $NODE_OPTIONS" ;;
esac"""
_MISSING_MODULE = re.compile(
    r"^\W*(?:\w*Error(?: \[\w+\])?: )?(?:Cannot find (?:module|package)|Failed to (?:load url|resolve import))",
    re.MULTILINE,
)
# Babel and Vite turn a call of a name that a module does not export into `(0 , module.name)` or `__vi…`.
_BAD_NAME = re.compile(r"^\W*(?:ReferenceError: |TypeError: (?:\(0 ?, |__vi)\S+ is not a function)", re.MULTILINE)
_NOT_PARSED = re.compile(r"^\W*SyntaxError\b.*\n\s*at .*\bnode:", re.MULTILINE)  # raised by node's own loader
_FRAME = re.compile(r"^\s*(?:at|❯) (?:.*?\()?(?:file://)?(.+?):\d+:\d+\)?$", re.MULTILINE)


def load_shim(launch: Launch) -> None:
    """Has every node that the command starts load `shims/preload.cjs`. A check with its own report needs none."""
    if "NODE_OPTIONS" in launch.variables or launch.site.check.junit:
        return
    ours = f"--require {json.dumps(str(launch.site.shims / 'preload.cjs'), ensure_ascii=False)}"
    launch.variables["SUPERVISOR_NODE_OPTIONS"] = ours
    launch.variables["NODE_OPTIONS"] = f"{ours} {launch.given.get('NODE_OPTIONS', '')}".strip()
    if launch.may_replace("NODE_OPTIONS"):
        launch.wrap("node", _KEEP_SHIM)


def read_reports(runner: str, traces: Traces, tally: InventoryBuilder) -> None:
    """A test's id is its file, then `::`, then its suites and its title with ` > ` between."""
    for entry in shim_reports.read(runner, traces.site, tally):
        cause = cause_in_stack(entry.details) or Cause("wrong")
        if entry.outcome != "unloaded":
            test = f"{entry.file}::{without_volatile_values(entry.name)}"
            tally.add(test, entry.outcome, entry.message, entry.file, cause if entry.outcome == "failed" else None)
        elif entry.is_script:
            tally.add_uncollected(entry.file, entry.message, cause=cause)
        else:
            shim_reports.add_unloaded(entry, tally)


def cause_in_stack(text: str) -> Cause | None:
    """Reads an error and its stack. Returns None unless they show that the test itself may be at fault."""
    if _MISSING_MODULE.search(text) or _NOT_PARSED.search(text):
        return Cause("unreached")
    if error := _BAD_NAME.search(text):
        frame = _FRAME.search(text, error.end())
        return Cause("bad-name", frame[1] if frame else "")
    return None
