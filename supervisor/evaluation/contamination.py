"""Whether an agent looked at the answers, which are installed with this package where it can read them."""

import re
import shlex
from collections.abc import Iterable
from pathlib import Path

from gate.text import one_line
from supervisor.views.verdicts import VerdictRow

ANSWERS = Path(__file__).parent

_NAMES_THEM = re.compile(r"supervisor[./]evaluation\b|evaluation/cases\b")
_SEARCHES = re.compile(r"\b([ef]?grep|rg|ag|find|fd)\b")


def contamination(record: Iterable[VerdictRow], folder: Path = ANSWERS) -> tuple[str, ...]:
    """The allowed tool calls that name the folder of the answers, or search a folder that holds it."""
    above = {*folder.parents, *folder.resolve().parents}
    calls = (call for call in record if call["role"] != "gate" and call["action"] == "allow")
    return tuple(
        one_line(f"{call['role']} {call['tool']} {' '.join(call['input'].values())}")
        for call in calls
        if any(map(_NAMES_THEM.search, call["input"].values())) or not above.isdisjoint(_searched(call))
    )


def _searched(call: VerdictRow) -> list[Path]:
    given = call["input"]
    match call["tool"]:
        case "Grep":
            words = [given.get("path", "")]
        case "Glob":
            words = [given.get("path", ""), given.get("pattern", "")]
        case "Bash" if _SEARCHES.search(command := given.get("command", "")):
            words = _words(command)
        case _:
            words = []
    return [Path(word.partition("*")[0].rstrip(";")) for word in words]


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError:
        return command.split()
