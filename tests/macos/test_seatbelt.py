"""The real Seatbelt. Only a Mac can run these, and the macOS job of the CI workflow does."""

import socket
import sys

import pytest
from confined import Confined, empty_virtualenv
from harness import DONE, FIX, ending

from supervisor.testing import bash

pytestmark = pytest.mark.skipif(sys.platform != "darwin", reason="Seatbelt is part of macOS")


def test_a_command_writes_in_its_checkout_and_not_in_the_users(project):
    Confined(project).attempt(f'touch own "$(dirname {project.folder}/x)"/shop/planted {project.folder}/planted')
    assert list(project.folder.rglob("own"))
    assert not list(project.folder.rglob("planted"))


def test_credentials_are_hidden(project):
    (project.home / ".netrc").write_text("marker")
    assert "marker" not in Confined(project).attempt(f"cat ~/.netrc {project.home}/.netrc")[1]


def test_git_works(project):
    assert Confined(project).output("git log --format=%s && git commit -q --allow-empty -m Mine").endswith("Change")


def test_a_service_of_the_machine_is_reached_only_once_it_is_named(project):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"import socket; socket.create_connection({server.getsockname()})"
        command, reach = f'{sys.executable} -c "{connect}"', [f"localhost:{server.getsockname()[1]}"]
        assert Confined(project).attempt(command)[0] == 1
        assert Confined(project, reach=reach).attempt(command) == (0, "")


def test_an_editable_install_tests_the_checkout(project):
    project.commit({"src/whose.py": "print('commit')\n"})
    project.write({"src/whose.py": "print('user')\n"})
    (empty_virtualenv(project, project.root / ".venv") / "_whose.pth").write_text(f"{project.root}/src\n")
    assert Confined(project).output("python -c 'import whose'") == "commit"


@pytest.mark.real_sdk
def test_a_whole_run(project, model):
    model.script("maker", [bash("git rev-parse HEAD && echo ran-$((1+1))"), *FIX])
    assert ending(project.run("--sandbox", "required")) == DONE
    assert any("ran-2" in call.text for call in model.calls)
