"""Agents and the gate share one real PostgreSQL server, which each test starts for itself."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import DONE, FIXED, ending, finding, once, statuses, wait_until

from supervisor.testing import bash, hunt, read, reply

PASSWORD = "a-password-for-this-test"
# As Django does: make the test database, fail if it is there already, and drop it afterwards.
WITH_DATABASE = """name=$1; shift
createdb --no-password "$name" || exit 3
PGDATABASE=$name "$@"; code=$?
dropdb "$name"; exit $code
"""


class Server:
    def __init__(self, programs, folder):
        self._programs, self._data = programs, folder / "data"
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.env = {"PGHOST": "127.0.0.1", "PGPORT": str(port), "PGUSER": "shop", "PGPASSWORD": PASSWORD}
        self._user = "postgres" if os.getuid() == 0 else None  # it refuses to run as root
        (folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(folder, self._user)
        self._control("initdb", "--no-sync", "-U", "shop", "-A", "scram-sha-256", f"--pwfile={folder}/password")
        options = f"-F -p {port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        self._control("pg_ctl", "start", "--wait", "--log", str(folder / "log"), "-o", options)

    def _control(self, program, *arguments):
        command = [self._programs / program, "-D", self._data, *arguments]
        subprocess.run(
            command, check=True, cwd="/", user=self._user, env={"LANG": "C.UTF-8"}, stdout=subprocess.DEVNULL
        )

    def query(self, sql):
        command = [self._programs / "psql", "-XAtc", sql, "postgres"]
        return subprocess.run(command, env=self.env, check=True, capture_output=True, text=True).stdout.split()

    def databases(self):
        return self.query("select datname from pg_database where datname like 'test%'")

    def stop(self):
        self._control("pg_ctl", "stop", "--mode", "immediate")


@pytest.fixture
def server(project):
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not found:
        assert not os.environ.get("CI"), "CI must have PostgreSQL"
        pytest.skip("PostgreSQL is not installed")
    with tempfile.TemporaryDirectory(prefix="supervisor-postgresql-", dir="/var/tmp") as folder:
        started = Server(found[-1].parent, Path(folder))
        project.env |= started.env | {"PATH": f"{found[-1].parent}:{project.env['PATH']}"}
        project.commit({"shop.py": FIXED, "with-database.sh": WITH_DATABASE})
        project.write({"supervisor.toml": f'reach = ["localhost:{started.env["PGPORT"]}"]\n'})
        try:
            yield started
        finally:
            started.stop()


def sweep_beside_a_busy_hunter(project, model, server, database, assertion):
    """One hunter holds its test database until the gate has run the other hunter's reproduction once."""
    server.query("create table tried (slot text)")
    wait = "until psql -XAtc 'select 1 from tried' postgres | grep -q 1; do sleep 0.2; done"
    busy = [bash(f'sh with-database.sh {database} timeout 90 sh -c "{wait}"'), read("shop.py"), reply(findings=[])]
    note = "psql -Xqc \"insert into tried values ('$SUPERVISOR_SLOT')\" postgres"
    content = f'sh with-database.sh {database} sh -c "{assertion}"; code=$?\n{note}\nexit $code\n'
    found = finding(path="tests/db.sh", content=content, command="sh tests/db.sh")
    reporting = once(lambda timeout: wait_until(server.databases, timeout), hunt(found))
    model.script("hunter", busy, reporting, hunt())
    return project.hunt(checks=["true"], level="L1", tier="balanced", jobs=2, pass_env=["PGPASSWORD"])


def test_a_collision_in_the_test_database_proves_no_bug(project, model, server):
    summary = sweep_beside_a_busy_hunter(project, model, server, "test_shop", "psql -Xc 'select 1'")
    assert statuses(summary) == ["refuted"]


def test_a_collision_in_the_test_database_hides_no_bug(project, model, server):
    summary = sweep_beside_a_busy_hunter(project, model, server, "test_shop", "psql -Xc 'select 1 / 0'")
    assert statuses(summary) == ["confirmed"]
    assert "division by zero" in model.turns("verifier", "finding")[0].text
    assert "already exists" not in model.turns("verifier", "finding")[0].text


def test_with_a_database_for_each_slot_nothing_collides(project, model, server):
    summary = sweep_beside_a_busy_hunter(project, model, server, "test_$SUPERVISOR_SLOT", "psql -Xc 'select 1'")
    assert statuses(summary) == ["refuted"]
    assert not any("already exists" in log.read_text() for log in project.run_folder().glob("logs/*"))


def test_a_withheld_password_is_named_and_the_line_works(project, model, server):
    check = "sh with-database.sh test_shop psql -Xc 'select 1'"
    line = 'pass_env = ["PGPASSWORD"]'
    assert line in project.cli("check", "--check", check).stdout
    assert line in project.embed(checks=[check])["detail"]
    assert not model.calls
    project.write({"supervisor.toml": (project.root / "supervisor.toml").read_text() + line})
    assert ending(project.embed(resume=True)) == DONE
