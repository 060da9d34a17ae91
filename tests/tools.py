"""Real programs that a test needs."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest


def needs(project, *programs):
    """Puts them on the project's PATH. A missing one skips the test, or fails it in CI."""
    for program in programs:
        found = shutil.which(program)
        if found is None:
            assert not os.environ.get("CI"), f"CI must have {program}"
            pytest.skip(f"{program} is not installed")
        project.env["PATH"] += f"{os.pathsep}{Path(found).parent}"


def needs_current_gh(project):
    """Debian's gh cannot list checks as JSON. The one on this PATH goes first on the project's."""
    needs(project, "gh")
    if "--json" not in subprocess.check_output(["gh", "pr", "checks", "--help"], text=True):
        assert not os.environ.get("CI"), "CI must have gh 2.50 or later"
        pytest.skip("gh is older than 2.50")
    project.program("gh", f'#!/bin/sh\nexec {shutil.which("gh")} "$@"\n')
