import dataclasses
import subprocess
import sys
from pathlib import Path

import pytest

from gate.guard import Guard
from gate.guard.denylist import HOME_CREDENTIALS, Denylist


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A home with run state in it, and the workspace inside that."""
    home = tmp_path / "home"
    for folder in ("state/run/workspace/src", "state/run/results", ".ssh", "project", "lib/yaml"):
        (home / folder).mkdir(parents=True)
    (home / "project/.env").touch()
    monkeypatch.setenv("HOME", str(home))
    return home


@pytest.fixture
def workspace(home):
    return home / "state/run/workspace"


@pytest.fixture
def guard(home, workspace):
    return Guard(workspace, private=[home / "state"], readable=[home / "state/run/results"], denylist=["migrations/"])


@pytest.mark.parametrize(
    "path",
    [
        ".env",
        "a/b/.ENV",
        ".env.staging",
        ".env.example.bak",
        "Secrets/token.txt",
        "a/secrets/b/c.yaml",
        ".git",
        "a/.GIT/HEAD",
        "tls/a.PEM",
        "a.key",
        "id_ecdsa",
        "keys/id_dsa.pub",
        ".ssh/a.py",
        ".aws/x",
        "a/.pypirc",
        ".netrc",
        ".npmrc",
        "\u017fecrets/a.txt",
    ],
)
def test_the_floor_cannot_be_narrowed(path):
    assert Denylist().covers(path)
    assert Denylist([f"!{path}", "!*", "!**"]).covers(path)


@pytest.mark.parametrize(
    "path",
    [
        ".env.sample",
        "a/.env.local.template",
        ".envrc",
        ".gitignore",
        ".github/ci.yml",
        "secrets.py",
        "secrets/store.go",
        "keys.txt",
        "a.keys",
        "id_rsa_loader.py",
        "my-secrets/a.txt",
    ],
)
def test_the_floor_leaves_lookalikes(path):
    assert not Denylist().covers(path)


def test_the_users_globs_add_to_the_floor():
    denylist = Denylist(["/infra/", "*.tfvars", "!example.tfvars"])
    paths = ["infra/a/b", "INFRA/a", "x/infra/a", "x/prod.tfvars", "example.tfvars"]
    assert [denylist.covers(path) for path in paths] == [True, True, False, True, False]


def test_the_denylist_loads_no_parser():
    code = "import sys, gate.guard.denylist; sys.exit('tree_sitter' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[2]).returncode == 0


@pytest.mark.parametrize(
    ("path", "rule"),
    [
        ("src/new/a.py", "write"),
        ("~/state/run/workspace/a.py", "write"),
        ("src/../a.py", "write"),
        ("src/../.Env", "denylist"),
        ("migrations/1.sql", "denylist"),
        ("~/.config/gh/hosts.yml", "denylist"),
        ("~/a.py", "outside-workspace"),
        ("/tmp/a.py", "outside-workspace"),
        ("../workspace-2/a.py", "private-path"),
        ("../results/a.txt", "private-path"),
        (".env ", "malformed-input"),
    ],
)
@pytest.mark.parametrize("tool", ["Write", "Edit", "MultiEdit", "NotebookEdit"])
def test_writes(guard, tool, path, rule):
    verdict = guard.judge(tool, {"notebook_path" if tool == "NotebookEdit" else "file_path": path})
    assert (verdict.rule, verdict.allowed, bool(verdict.advice)) == (rule, rule == "write", rule != "write")


@pytest.mark.parametrize(
    ("path", "rule"),
    [
        ("src/a.py", "read"),
        (".git/config", "read"),
        (".env.example", "read"),
        (".env/lib/python3.11/site-packages/yaml/loader.py", "read"),
        ("migrations/1.sql", "read"),
        ("~/lib/yaml/loader.py", "read"),
        ("../results/big.txt", "read"),
        ("../results/.env", "credentials"),
        ("../journal.db", "private-path"),
        ("~/STATE/run/journal.db", "private-path"),
        (".env", "credentials"),
        ("~/project/.env", "credentials"),
        ("~/project/.git/config", "credentials"),
        ("~/.KUBE/config", "credentials"),
        ("/proc/self/environ", "credentials"),
        ("//proc/1/task/1/environ", "credentials"),
        ("/dev/stdin", "credentials"),
        ("/etc/shadow", "credentials"),
    ],
)
def test_reads(guard, path, rule):
    assert guard.judge("Read", {"file_path": path}).rule == rule


def test_the_file_tools_read_only_what_is_shown(home, workspace):
    guard = Guard(workspace, visible=[home / "lib"])
    (workspace / "out").symlink_to(home / "project")
    (home / "lib/out").symlink_to(home / "project")
    assert guard.judge("Read", {"file_path": "~/lib/yaml/loader.py"}).allowed
    assert guard.judge("Read", {"file_path": "src/a.py"}).allowed
    for path in ("~/project/a", "~/library/a", "out/a", "~/lib/out/a", "~/lib/../project/a", "out/../a"):
        assert guard.judge("Read", {"file_path": path}).rule == "not-shown", path
    assert guard.judge("Grep", {"pattern": "x", "path": "~/project", "glob": "*.py"}).rule == "not-shown"
    assert guard.judge("Glob", {"pattern": "~/project/*.py"}).rule == "not-shown"


def test_no_home_credential_is_read(guard):
    assert {guard.judge("Read", {"file_path": f"~/{name}"}).rule for name in HOME_CREDENTIALS} == {"credentials"}


def test_a_credential_kept_behind_a_link_is_closed_where_it_lies(home, workspace):
    (home / ".kube").symlink_to(home / "lib")
    assert Guard(workspace).judge("Read", {"file_path": "~/lib/config"}).rule == "credentials"


def test_both_a_link_and_its_target_count(guard, home, workspace):
    links = {"notes": ".env", "a.pem": "src/a.py", "out": home / "lib/yaml", "keys": home / ".ssh", "ok": "src"}
    for name, target in links.items():
        (workspace / name).symlink_to(target)
    (home / "lib/yaml/back").symlink_to(workspace / "src/a.py")
    writes = {
        "notes": "denylist",
        "a.pem": "denylist",
        "out/a.py": "outside-workspace",
        "out/../a.py": "outside-workspace",
        "out/back": "outside-workspace",
        "ok/a.py": "write",
    }
    assert {path: guard.judge("Write", {"file_path": path}).rule for path in writes} == writes
    assert guard.judge("Read", {"file_path": "keys/config"}).rule == "credentials"
    assert guard.judge("Grep", {"pattern": "x", "path": "keys"}).rule == "credentials"
    assert guard.judge("Glob", {"pattern": "keys/*"}).rule == "credentials"
    assert guard.judge("Bash", {"command": "echo x > notes"}).rule == "denylist"


def test_a_workspace_reached_by_a_link_or_under_a_denylisted_name(tmp_path):
    (tmp_path / "secrets/real").mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "secrets/real")
    guard = Guard(tmp_path / "link")
    for root in ("link", "secrets/real"):
        assert guard.judge("Write", {"file_path": str(tmp_path / root / "a.txt")}).allowed


def test_relative_paths_start_at_the_working_directory(guard, workspace):
    assert guard.judge("Write", {"file_path": "../a.py"}, cwd=str(workspace / "src")).allowed
    assert guard.judge("Bash", {"command": "echo > config"}, cwd=str(workspace / ".git")).rule == "denylist"


@pytest.mark.parametrize(
    ("arguments", "rule"),
    [
        ({}, "search"),
        ({"path": "src", "glob": "*.{ts,tsx}"}, "search"),
        ({"glob": "**/*"}, "search"),
        ({"glob": "!*.pem"}, "search"),
        ({"path": "../results"}, "search"),
        ({"path": "~/lib"}, "search"),
        ({"path": "~/project", "glob": "*.py"}, "search"),
        ({"path": "~/project"}, "broad-search"),
        ({"path": "~/lib", "glob": "*"}, "broad-search"),
        ({"path": "~"}, "broad-search"),
        ({"path": "/"}, "broad-search"),
        ({"path": "~/.config"}, "broad-search"),
        ({"glob": "*/../../*"}, "broad-search"),
        ({"path": ".."}, "private-path"),
        ({"glob": "../*.db"}, "private-path"),
        ({"path": ".env"}, "credentials"),
        ({"path": "secrets"}, "credentials"),
        ({"glob": ".env*"}, "credentials"),
        ({"glob": "*.{py,pem}"}, "credentials"),
        ({"glob": "*.py,*.key"}, "credentials"),
        ({"glob": "*.py .en[v]"}, "credentials"),
    ],
)
def test_grep(guard, arguments, rule):
    assert guard.judge("Grep", {"pattern": "../.env", **arguments}).rule == rule


def test_a_package_called_secrets_can_be_searched(guard, workspace):
    (workspace / "src/secrets").mkdir()
    (workspace / "src/secrets/store.py").touch()
    assert guard.judge("Grep", {"pattern": "x", "path": "src/secrets"}).allowed
    assert guard.judge("Glob", {"pattern": "src/secrets/**"}).allowed


@pytest.mark.parametrize(
    ("pattern", "rule"),
    [
        ("**/*", "search"),
        (".*", "search"),
        ("**/*key*", "search"),
        ("**/*env*", "search"),
        ("~/lib/**/*.py", "search"),
        ("**/*.pem", "credentials"),
        ("~/.ssh/*", "credentials"),
        ("/**/*.txt", "broad-search"),
        ("../**", "private-path"),
        ("{src,..}/*", "private-path"),
    ],
)
def test_glob(guard, pattern, rule):
    assert guard.judge("Glob", {"pattern": pattern}).rule == rule


@pytest.mark.parametrize("options", [{"level": "L1"}, {"read_only": True}])
def test_a_read_only_role_keeps_its_shell(workspace, options):
    guard = Guard(workspace, **options)
    assert guard.judge("Write", {"file_path": "a.py"}).rule == "read-only"
    assert guard.judge("Bash", {"command": "echo x > a.py"}).allowed


def test_after_the_deadline_an_agent_can_only_read_and_reply(workspace):
    late = []
    guard = Guard(workspace, expired=lambda: bool(late))
    calls = {"Edit": {"file_path": "a"}, "Bash": {"command": "ls"}, "Read": {"file_path": "a"}, "StructuredOutput": {}}
    assert all(guard.judge(*call).allowed for call in calls.items())
    late.append(True)
    assert [guard.judge(*call).rule for call in calls.items()] == ["expired", "expired", "read", "reply"]


@pytest.mark.parametrize(
    ("tool", "arguments", "rule"),
    [
        ("WebFetch", {}, "unknown-tool"),
        ("bash", {"command": "ls"}, "unknown-tool"),
        ("Bash", {"command": "ls", "dangerouslyDisableSandbox": True}, "sandbox-off"),
        ("Bash", {"command": "ls", "run_in_background": True}, "background"),
        ("Bash", {"command": ["ls"]}, "malformed-input"),
        ("Bash", None, "malformed-input"),
        ("Read", {"file_path": "a\0b"}, "malformed-input"),
        ("Read", {"file_path": "\ud800"}, "malformed-input"),
        ("Write", {}, "malformed-input"),
        ("Glob", {"pattern": 1}, "malformed-input"),
    ],
)
def test_refused_calls(guard, tool, arguments, rule):
    verdict = guard.judge(tool, arguments)
    assert (verdict.allowed, verdict.rule) == (False, rule) and verdict.advice


def test_a_fault_in_the_guard_is_a_denial(workspace):
    verdict = Guard(workspace, expired=lambda: 1 / 0).judge("Bash", {"command": "ls"})
    assert (verdict.allowed, verdict.rule) == (False, "guard-error")
    with pytest.raises(dataclasses.FrozenInstanceError):
        verdict.allowed = True


def test_an_unknown_level_is_an_error(workspace):
    with pytest.raises(ValueError, match="L4"):
        Guard(workspace, level="L4")
