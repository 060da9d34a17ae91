"""Judges a shell command."""

import re
from collections.abc import Sequence

from gate.guard.paths import Paths
from gate.guard.verdict import Denied


class Shell:
    def __init__(self, paths: Paths, *, may_commit: bool) -> None:
        self._strict = False

    def restrict(self, checks: Sequence[str], allow: Sequence[str]) -> None:
        self._strict = True

    def check(self, command: str, cwd: str) -> None:
        if self._strict:
            raise Denied("strict")
        if re.search(r"(^|[;&|(]\s*)git (push|merge|rebase|pull)( |$)", command):
            raise Denied("git-push")
