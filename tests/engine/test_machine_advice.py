"""What the user is told when the machine's git or bubblewrap will not do."""

import shutil

import pytest

from gate import sandbox
from gate.git.repo import Repo
from supervisor import SupervisorError


def test_apparmors_refusal_prints_the_profile_for_this_bubblewrap(inside, monkeypatch):
    bwrap = inside.program("bwrap", "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2\nexit 1\n")
    monkeypatch.setenv("PATH", inside.env["PATH"])
    _, warning = sandbox.choose("auto")
    assert f"profile bwrap {bwrap} flags=(unconfined) {{\n      userns,\n    }}" in warning
    assert "Install bubblewrap" not in warning


def test_a_git_that_is_too_old_is_refused_by_its_version(inside, monkeypatch):
    real = shutil.which("git")
    script = f'#!/bin/sh\ncase "$*" in *" version") echo git version 2.25.1; exit ;; esac\nexec {real} "$@"\n'
    inside.program("git", script)
    monkeypatch.setenv("PATH", inside.env["PATH"])
    with pytest.raises(SupervisorError, match=r"2\.25\.1 is too old\. Install git 2\.32"):
        Repo.find(inside.root)
