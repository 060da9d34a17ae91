"""Commands can use the user's home folder, toolchains and what they lend, and can change none of them."""

import socket
import sys

import pytest
from confined import Confined, use_bubblewrap_without_overlays

from supervisor import SupervisorError

CONNECT = f"{sys.executable} -S -c 'import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])'"


@pytest.fixture(params=["overlays", "no overlays"])
def machine(request, project):
    if request.param == "no overlays":
        use_bubblewrap_without_overlays(project)
    return project


def fill(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_toolchain_writes_beside_its_large_files_and_the_writes_are_thrown_away(machine):
    rustup = machine.home / ".rustup"
    fill(rustup, {"settings.toml": "old\n", "tmp/kept": "", "toolchains/stable/lib/large": "x" * 3_000_000})
    before, confined = contents(rustup), Confined(machine)
    writes = "echo new >> settings.toml && touch tmp/lock toolchains/lock ~/.new && mkdir -p ~/.nvm/alias"
    shown = confined.output(f"cd ~/.rustup && {writes} && cat settings.toml && wc -c < toolchains/stable/lib/large")
    assert shown.split() == ["old", "new", "3000000"]
    assert confined.output("cat ~/.rustup/settings.toml") == "old"
    assert contents(rustup) == before
    assert not (machine.home / ".nvm").exists()


def test_a_toolchain_outside_the_home_folder_can_write_too(machine):
    fill(machine.folder / "rustup", {"settings.toml": "old\n"})
    machine.env["RUSTUP_HOME"] = str(machine.folder / "rustup")
    Confined(machine).output('echo new > "$RUSTUP_HOME/settings.toml"')
    assert (machine.folder / "rustup/settings.toml").read_text() == "old\n"


def test_credentials_stay_hidden_and_are_never_copied(machine):
    secrets = dict.fromkeys([".ssh/id_rsa", ".cargo/credentials.toml", ".config/gh/hosts.yml", ".netrc"], "marker")
    fill(machine.home, secrets | {".cargo/config.toml": "plain"})
    confined = Confined(machine)
    assert confined.output("grep -rsh -e marker -e plain ~ | sort -u") == "plain"
    assert b"marker" not in contents(confined.checkouts.folder.work).values()


def test_a_repository_under_the_home_folder_shows_the_commit_and_not_the_users_edits(machine):
    machine.root = machine.root.rename(machine.home / ".dotfiles")
    machine.write({"shop.py": "uncommitted"})
    assert "uncommitted" not in Confined(machine).output("cat ~/.dotfiles/shop.py")


@pytest.mark.parametrize("lent", ["~/.docker/run/docker.sock", "~/.docker/run"])
def test_a_socket_answers_only_once_it_is_lent(machine, lent):
    address = machine.home / ".docker/run/docker.sock"
    fill(machine.home, {".docker/config.json": "login", ".docker/run/pid": "1"})
    with socket.socket(socket.AF_UNIX) as daemon:
        daemon.bind(str(address))
        daemon.listen()
        assert Confined(machine).attempt(f"{CONNECT} {address}")[0] == 1
        assert Confined(machine, lend=[lent]).output(f"{CONNECT} {address} && ls ~/.docker") == "run"


def test_writes_to_a_lent_folder_are_thrown_away(machine):
    fill(machine.home, {".aws/config": "region\n"})
    assert Confined(machine, lend=["~/.aws"]).output("echo more >> ~/.aws/config; cat ~/.aws/config") == "region\nmore"
    assert (machine.home / ".aws/config").read_text() == "region\n"


@pytest.mark.parametrize(
    ("lent", "cause"),
    [("shop.py", "carry"), ("~/missing", "does not exist"), ("/", "sandbox's own"), ("~/.claude", "login")],
)
def test_what_cannot_be_lent_is_refused(project, lent, cause):
    project.env["CLAUDE_CONFIG_DIR"] = str(project.home / ".claude")
    (project.home / ".claude").mkdir(exist_ok=True)
    with pytest.raises(SupervisorError, match=cause):
        Confined(project, lend=[lent])


def test_commands_are_told_that_nobody_is_there(project):
    project.env |= {"PAGER": "less", "EDITOR": "vim"}
    assert Confined(project).output("echo $CI $GIT_EDITOR $EDITOR $PAGER $GIT_PAGER") == "true true true cat cat"
