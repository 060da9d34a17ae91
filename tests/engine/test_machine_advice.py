"""What the user is told when the machine's git or bubblewrap will not do."""

import shutil

import pytest

from gate import sandbox
from gate.git.repo import Repo
from gate.sandbox import cures
from supervisor import SupervisorError
from supervisor.cli import demo


def test_apparmors_refusal_prints_the_profile_for_this_bubblewrap(inside, monkeypatch):
    bwrap = inside.program("bwrap", "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2\nexit 1\n")
    monkeypatch.setenv("PATH", inside.env["PATH"])
    with pytest.raises(SupervisorError) as refusal:
        sandbox.choose("auto")
    assert f"profile bwrap {bwrap} flags=(unconfined) {{\n      userns,\n    }}" in str(refusal.value)


def test_a_missing_bubblewrap_is_a_refusal_that_names_this_machines_installer(inside, monkeypatch):
    monkeypatch.setenv("PATH", str(inside.program("dnf", "#!/bin/sh\n").parent))
    with pytest.raises(SupervisorError, match="dnf install bubblewrap"):
        sandbox.choose("auto")


@pytest.mark.parametrize(
    ("files", "cure"),
    [
        ({"proc/sys/kernel/unprivileged_userns_clone": "0"}, "sysctl -w kernel.unprivileged_userns_clone=1"),
        ({"proc/sys/user/max_user_namespaces": "0"}, "sysctl -w user.max_user_namespaces="),
        ({"proc/sys/kernel/apparmor_restrict_unprivileged_userns": "1"}, "apparmor_parser"),
        ({"proc/sys/kernel/apparmor_restrict_unprivileged_userns": "1", ".dockerenv": ""}, "seccomp=unconfined"),
        ({"proc/sys/kernel/osrelease": "4.4.0-19041-Microsoft"}, "WSL 2"),
        ({}, "unprivileged user namespaces"),
    ],
)
def test_the_cure_fits_the_machine(tmp_path, files, cure):
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    assert cure in cures.for_failing_bubblewrap("/usr/bin/bwrap", "No permissions to create new namespace", tmp_path)


def test_only_the_demo_goes_on_with_no_sandbox(inside, monkeypatch, capsys):
    inside.program("bwrap", "#!/bin/sh\necho 'No permissions to create a namespace' >&2; exit 1\n")
    monkeypatch.setenv("PATH", inside.env["PATH"])
    monkeypatch.setattr(demo, "SCENES", demo.SCENES[1:2])
    assert demo.demo.callback() == 0
    assert "The demo goes on with no sandbox" in capsys.readouterr().out


def test_a_git_that_is_too_old_is_refused_by_its_version(inside, monkeypatch):
    real = shutil.which("git")
    script = f'#!/bin/sh\ncase "$*" in *" version") echo git version 2.25.1; exit ;; esac\nexec {real} "$@"\n'
    inside.program("git", script)
    monkeypatch.setenv("PATH", inside.env["PATH"])
    with pytest.raises(SupervisorError, match=r"2\.25\.1 is too old\. Install git 2\.32"):
        Repo.find(inside.root)
