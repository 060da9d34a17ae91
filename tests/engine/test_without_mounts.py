"""With no sandbox, and under Seatbelt, nothing can be shown at the user's path.

Seatbelt cannot run here. A stand-in program takes its place, so these tests show what we ask of it and do around it.
"""

import sys
from unittest import mock

import pytest
from confined import Confined, empty_virtualenv

from gate import sandbox
from gate.sandbox.base import Unavailable
from gate.sandbox.seatbelt import Seatbelt
from supervisor import SupervisorError

# It is given: -p PROFILE COMMAND…, and the probe's last word is the file that it tries.
SANDBOX_EXEC = """#!/bin/sh
shift 2
for last; do :; done
case "$last" in {refused}) exit 1 ;; esac
exec "$@"
"""
WHICH_SHOP = "python -c 'import shop; print(shop.WHOSE)'"


def sandbox_exec(project, refused="*/outside|*/hidden"):
    project.program("sandbox-exec", SANDBOX_EXEC.format(refused=refused))
    return mock.patch.dict("os.environ", project.env)


@pytest.fixture
def mac(project):
    with sandbox_exec(project), mock.patch("gate.sandbox.sys", platform="darwin"):
        yield project


@pytest.fixture
def editable(project):
    """The user's own files differ from the commit's, and the run's folder has a Mac's long path."""
    project.env["SUPERVISOR_HOME"] = str(project.home / "Library/Application Support/gated-supervisor")
    project.commit({"shop.py": None, "src/shop.py": "WHOSE = 'commit'\n"})
    project.write({"src/shop.py": "WHOSE = 'user'\n"})

    def install_into(folder):
        (empty_virtualenv(project, folder) / "_shop.pth").write_text(f"{project.root}/src\n")
        script = folder / "bin/whose"
        script.write_text(f"#!{folder}/bin/python\nimport shop\nprint(shop.WHOSE)\n")
        script.chmod(0o755)

    return install_into


@pytest.mark.parametrize("command", [WHICH_SHOP, "whose", f". .venv/bin/activate && {WHICH_SHOP}"])
def test_an_editable_install_tests_the_checkout(project, editable, command):
    editable(project.root / ".venv")
    assert Confined(project, sandbox="off").output(command) == "commit"


def test_an_editable_install_outside_the_repository_tests_the_checkout(project, editable):
    elsewhere = project.folder / "elsewhere"
    editable(elsewhere)
    project.env |= {"VIRTUAL_ENV": str(elsewhere), "PATH": f"{elsewhere}/bin:{project.env['PATH']}"}
    assert Confined(project, sandbox="off").output(f"whose; {elsewhere}/bin/whose").split() == ["commit", "commit"]
    assert project.sh("whose") == "user\n"


def test_a_temporary_folder_is_short_enough_for_a_socket(project, editable):
    address = "os.path.realpath(os.environ['TMPDIR']) + '/' + 60 * 'x'"
    bind = f"import os, socket; socket.socket(socket.AF_UNIX).bind({address})"
    assert Confined(project, sandbox="off").attempt(f'{sys.executable} -S -c "{bind}"') == (0, "")


def test_git_works_in_the_checkout(mac):
    assert Confined(mac).output("git log --format=%s && git status --short") == "Change"


def test_seatbelt_sends_writes_under_the_home_folder_to_a_stand_in_that_each_commit_gets_afresh(mac):
    (mac.home / ".rustup").mkdir()
    (mac.home / ".rustup/settings.toml").write_text("old\n")
    confined = Confined(mac)
    assert confined.output("echo new >> ~/.rustup/settings.toml; cat ~/.rustup/settings.toml") == "old\nnew"
    assert (mac.home / ".rustup/settings.toml").read_text() == "old\n"
    confined.sync(mac.git("rev-parse", "HEAD"))
    assert confined.output("cat ~/.rustup/settings.toml") == "old"


def test_a_mac_chooses_seatbelt(mac):
    chosen, warning = sandbox.choose("auto")
    assert (chosen.name, warning) == ("seatbelt", None)


@pytest.mark.parametrize(
    ("refused", "cause"),
    [("*/hidden", "write outside"), ("*/outside", "read a hidden file"), ("*", "did not start")],
)
def test_seatbelt_is_not_trusted_unless_its_probe_sees_it_refuse(project, refused, cause):
    with sandbox_exec(project, refused), pytest.raises(Unavailable, match=cause):
        Seatbelt.probe()


def test_a_seatbelt_that_confines_nothing_is_refused_where_a_sandbox_is_required(mac):
    with sandbox_exec(mac, refused="nothing"), pytest.raises(SupervisorError, match="A sandbox is required"):
        sandbox.choose("required")
