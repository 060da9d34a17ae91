"""Real programs that a test needs."""

import os
import shutil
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
