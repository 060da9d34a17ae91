"""What the Python runners share: loading the shim, and telling from an exception whether a test reached the code."""

import os
import re

from gate.inventory.builder import InventoryBuilder
from gate.inventory.model import SUBTEST, Cause, TestOutcome
from gate.runners.support.protocol import Launch, Site
from gate.runners.support.shim_reports import read_rows

_QUOTED = r"""'[^']*'|"(?:\\.|[^"\\])*"|\\."""
_SETS_PYTHONPATH = r"(?:^|[;&|(\n{]|\b(?:export|env) )\s*(?:\w+=[^\s'\"]* +)*PYTHONPATH=(?=[^\s;&|])"
_KEEP_SHIM = """case :$PYTHONPATH: in
  *:"$SUPERVISOR_SHIM":*) ;;
  *) [ -n "$SUPERVISOR_SHIM" ] && export PYTHONPATH=$SUPERVISOR_SHIM${PYTHONPATH:+:$PYTHONPATH} ;;
esac"""
# A traceback's frame, the indented lines under it, and the exception that follows the last frame.
_LAST_FRAME = re.compile(r'^  File "(.+)", line \d+.*\n(?:(?:    .*|  \[.*)\n)*(\w.*)', re.MULTILINE)
_PYTEST_FRAME = re.compile(r'^(?:(\S.*?\.py):\d+: |  File "(.+)", line \d+)', re.MULTILINE)
_MISSING_MODULE = ("ModuleNotFoundError", "ImportError")
_BAD_SYNTAX = ("SyntaxError", "IndentationError", "TabError")


def load_shim(launch: Launch) -> None:
    """Has every Python that the command starts load `shims/sitecustomize.py`."""
    if "PYTHONPATH" in launch.variables:
        return
    folders = [str(launch.site.shims), launch.given.get("PYTHONPATH")]
    launch.variables["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
    launch.command = keeping_shim(launch.command)
    if launch.may_replace("PYTHONPATH"):
        for program in ("python", "python3", "pytest", "coverage"):
            launch.wrap(program, _KEEP_SHIM)


def keeping_shim(command: str) -> str:
    """The command, with the shim's folder first in each PYTHONPATH that it sets."""

    def adapted(found: re.Match[str]) -> str:
        return found[0] + '"$SUPERVISOR_SHIM":' if found["assignment"] else found[0]

    return re.sub(f"(?P<assignment>{_SETS_PYTHONPATH})|{_QUOTED}", adapted, command)


def separate_skipped_subtests(site: Site, tally: InventoryBuilder) -> None:
    """pytest's report calls a test skipped if one subtest was. This lists such a subtest apart from its test."""
    for test, subtest in read_rows(site, "pytest-skipped-subtests"):
        if tally.unskip(test):
            tally.add(test + SUBTEST + subtest, "skipped")


def cause_in_traceback(text: str) -> Cause | None:
    """Reads the last traceback in the text. Returns None if there is none."""
    tracebacks = _LAST_FRAME.findall(text + "\n")
    if not tracebacks:
        return None
    origin, error = tracebacks[-1]
    in_a_file = not origin.startswith("<")  # and not in a string that the code under test was given to parse
    if error.startswith(_BAD_SYNTAX) and in_a_file:
        return Cause("unreached")
    return _cause(error, origin)


def cause_in_junit(outcome: TestOutcome, message: str, details: str) -> Cause:
    """Reads a failure in pytest's report, where an "error" is a failure in a fixture."""
    if outcome == "error":
        return Cause("unreached")
    frames = _PYTEST_FRAME.findall(details)
    return _cause(message.lstrip(), "".join(frames[-1]) if frames else "")


def _cause(error: str, origin: str) -> Cause:
    if error.startswith(_MISSING_MODULE):
        return Cause("unreached")
    return Cause("bad-name", origin) if error.startswith("NameError") else Cause("wrong")
