"""Commands can use the user's toolchains and what they lend, can change none of them, and see nothing else."""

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


def tool(path, script="#!/bin/sh\n"):
    fill(path.parent, {path.name: script})
    path.chmod(0o755)
    return path


def test_nothing_but_toolchains_is_seen_of_the_home_folder_and_the_neighbours(project):
    private = ["home/Documents/a", "home/.zshrc", "home/.local/share/app/a", "home/go/src/a", "home/tool/a", "next/a"]
    shown = ["home/tool/lib/a", "home/go/pkg/mod/a", "home/jdk/lib/jvm.cfg", "home/jdk/conf/a"]
    fill(project.folder, dict.fromkeys(private + shown, "marker"))
    tool(project.home / ".local/bin/own")
    (project.home / ".local/bin/lint").symlink_to(tool(project.home / "tool/bin/lint"))
    tool(project.home / "jdk/bin/java")
    project.env["PATH"] += f":{project.home}/.local/bin:{project.home}/jdk/bin:{project.home}:{project.folder}"
    found = Confined(project).output(f"own && lint && cd {project.folder} && grep -rlsx marker *")
    assert sorted(found.split()) == sorted(shown)


def test_a_program_is_found_through_links_and_so_is_its_interpreter(project):
    interpreter = tool(project.home / "versions/1.2/bin/lang", "#!/bin/sh\necho ran\n")
    (project.home / "versions/latest").symlink_to(interpreter.parents[1].name)
    tool(project.folder / "dotfiles/scripts/job", f"#!{project.home}/versions/latest/bin/lang\n")
    (project.home / "bin").symlink_to(project.folder / "dotfiles/scripts")
    project.env["PATH"] += f":{project.home}/bin"
    assert Confined(project).output("job") == "ran"


def test_git_works_in_a_clone_that_borrows_its_objects(project):
    project.git("clone", "-q", "--shared", ".", "../clone")
    first, project.root = project.root, project.folder / "clone"
    assert Confined(project).output(f"git log --format=%s && ls -A {first}").split() == ["Change", ".git"]


def test_a_command_gets_the_variables_of_toolchains_and_the_plain_ones_that_the_project_names(project):
    named = {"SHOP_MODE": "staging", "SHOP_ID": "q7Rk2mZp9xLw4TnB", "SHOP_DB": "postgres://me:pw@db/a", "DB_PW": "pw"}
    tools = {"RUSTFLAGS": "-D warnings", "UV_PUBLISH_TOKEN": "a", "NODE_LICENCE": "q7Rk2mZp9xLw4TnB8vYc3HdF"}
    project.env |= named | tools | {"UNNAMED": "1"}
    project.commit({"notes.txt": " ".join(named) + " UNNAMED_TOO"})
    confined = Confined(project)
    given = set(confined.output("compgen -e").split())
    assert given & {*named, *tools, "UNNAMED"} == {"SHOP_MODE", "RUSTFLAGS"}
    assert confined.checkouts.variable_names == ["SHOP_MODE"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_env_file_is_read_as_editors_save_it(project, encoding):
    (project.root / "env.local").write_bytes("FIRST=é\r\nSECOND=2\r\n".encode(encoding))
    assert Confined(project, env_file="env.local").output('echo "$FIRST,$SECOND,"') == "é,2,"


def test_commands_are_told_that_nobody_is_there(project):
    project.env |= {"PAGER": "less", "EDITOR": "vim"}
    assert Confined(project).output("echo $CI $GIT_EDITOR $EDITOR $PAGER $GIT_PAGER") == "true true true cat cat"
