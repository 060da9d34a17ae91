"""Whether a run of a reproduction reached the code under test, and so says anything about the bug."""

from pathlib import PurePosixPath

from gate.inventory.comparison import was_only_counted
from gate.inventory.model import WHOLE_PACKAGE, Cause, Inventory
from gate.judging.runner import CommandResult
from gate.records import Reproduction, Trial

_CANNOT_RUN = (126, 127)  # a shell's exit codes for a program that is not executable, or not found


def doubt_about_pass(result: CommandResult, repro: Reproduction, red: Trial | None) -> str | None:
    """Why this pass does not show that the bug is absent. `red` is the trial in which it failed, if it has."""
    inventory = result.inventory
    passed = set(inventory.passed) if inventory else set()
    owed = {test for test in red.failing if _is_one_test(test)} if red else set()
    if not owed <= passed:
        return "it exited 0, but the tests that failed before did not run and pass"
    if inventory is None or owed:
        return None
    if not passed:
        return "it ran no test"
    return "its command ran only other tests" if _ran_only_others(inventory, repro) else None


def doubt_about_failure(result: CommandResult, repro: Reproduction) -> str | None:
    """Why this failure does not show that the bug is there."""
    if result.code is None or result.code in _CANNOT_RUN:
        return result.why
    kinds = {cause.kind for cause in result.causes}
    if any(_is_error_in_reproduction(cause, repro) for cause in result.causes):
        return "it has a mistake of its own"
    if "crash" in kinds:
        return None
    if "unloaded" in kinds or not kinds & {"wrong", "bad-name"}:
        return "it failed before it reached the code"
    return None


def _is_one_test(test: str) -> bool:
    return not test.endswith(WHOLE_PACKAGE) and not was_only_counted(test)


def _ran_only_others(inventory: Inventory, repro: Reproduction) -> bool:
    """Whether no test of the reproduction's file ran. If the command names that file, it may be a script for others."""
    files = {inventory.files.get(test) for test in inventory.passed}
    all_located = None not in files
    return all_located and repro.path not in files and PurePosixPath(repro.path).name not in repro.command


def _is_error_in_reproduction(cause: Cause, repro: Reproduction) -> bool:
    """Whether an undefined name is the hunter's slip: in the reproduction or in no known file, and not in source."""
    return cause.kind == "bad-name" and PurePosixPath(cause.origin).name in ("", PurePosixPath(repro.path).name)
