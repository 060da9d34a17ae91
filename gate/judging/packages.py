"""Where a reproduction's command runs, in a run that is about one sub-package."""

import re

from gate.files import inside
from gate.plan import Check, Plan
from gate.records import Reproduction


def as_check(plan: Plan, repro: Reproduction, timeout: float) -> Check:
    return Check(id="reproduction", cmd=repro.command, timeout=timeout, at_root=_starts_at_root(plan.dir, repro))


def _starts_at_root(package: str, repro: Reproduction) -> bool:
    """Whether a reproduction's command was written for the repository's root.

    A hunter's shell starts at the root while the checks run in the package, so it may have written for either.
    """
    if not inside(repro.path, [package]) or repro.path in repro.command:
        return True
    folder = rf"""['"]?(?:\./)?{re.escape(package)}(?![\w.-])"""
    if re.search(rf"\bcd +{folder}", repro.command):
        return True
    names_the_package = re.search(rf"[\s=]{folder}", repro.command) is not None
    return names_the_package and repro.path.removeprefix(f"{package}/") not in repro.command
