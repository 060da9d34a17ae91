"""The oldest git that works."""

import re
from pathlib import Path

from gate.errors import SupervisorError
from gate.git.command import git

OLDEST = (2, 32)  # the first with both `rev-parse --path-format` and GIT_CONFIG_GLOBAL


def require_recent_git(cwd: Path) -> str:
    """Returns what `git version` says."""
    found = git(cwd, "version").decode(errors="replace").strip()
    if tuple(map(int, re.findall(r"\d+", found)[:2])) < OLDEST:
        raise SupervisorError(f"{found} is too old. Install git {OLDEST[0]}.{OLDEST[1]} or later.")
    return found
