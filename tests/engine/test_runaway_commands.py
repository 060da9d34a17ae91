"""A command that fills the disk, takes too much memory or forks without end fails, and the run goes on.

Every runaway here stops by itself at a small bound, and the disk is a tmpfs of 64 MB in a namespace of its own.
"""

import json
import subprocess
import sys
from pathlib import Path

import in_process
import psutil
import pytest
from confined import Confined
from harness import DONE, FIX, FIXED, ending

from supervisor.testing import bash, claim, write

FORK = "for n in $(seq 150); do sleep 31.5 & done; wait"
ONE_FILE = "head -c 100000000 /dev/zero > junk"
MANY_FILES = "for n in $(seq 100); do head -c 1000000 /dev/zero > $TMPDIR/junk$n; sleep 0.005; done; true"


@pytest.mark.parametrize("sandbox", ["required", "off"])
def test_a_command_with_too_many_processes_is_stopped_and_leaves_none(project, sandbox):
    code, output = Confined(project, sandbox=sandbox, limits={"max_processes": 40}).attempt(FORK)
    assert code == 125
    assert "more than 40 processes" in output
    assert not [each for each in psutil.process_iter(["cmdline"]) if each.info["cmdline"] == ["sleep", "31.5"]]


HOLD = "import os, time; held = b'x' * (60 << 20); {}; time.sleep({})"


@pytest.mark.parametrize(
    ("code", "is_stopped"),
    [
        (HOLD.format("os.fork(); more = b'y' * (60 << 20)", 20), True),
        (HOLD.format("os.fork(); os.fork()", 1), False),
    ],
    ids=["too much between them", "pages that they share count once"],
)
def test_the_memory_of_all_a_commands_processes_is_limited(project, code, is_stopped):
    confined = Confined(project, limits={"max_memory": 150 * 10**6})
    exit_code, output = confined.attempt(f'{sys.executable} -S -c "{code}"')
    assert (exit_code, "more than 150 MB of memory" in output) == ((125, True) if is_stopped else (0, False))


def test_files_that_a_command_keeps_in_memory_count_towards_its_limit(project):
    confined = Confined(project, limits={"max_memory": 100 * 10**6})
    exit_code, output = confined.attempt("head -c 130000000 /dev/zero > ~/large && sleep 5")
    assert (exit_code, "more than 100 MB of memory" in output) == (125, True)


def test_the_kernel_limits_a_commands_processes_between_two_looks(project):
    assert int(Confined(project).output("ulimit -u")) < 50_000


def run_on_a_small_disk(project, check):
    project.state.mkdir(parents=True, exist_ok=True)
    small = ["bwrap", "--dev-bind", "/", "/", "--size", str(64 << 20), "--tmpfs", str(project.state)]
    run = [sys.executable, in_process.__file__, "run", "job", "--goal", "add up", "--check", check, "--json"]
    done = subprocess.run([*small, *run], cwd=project.root, env=project.env, capture_output=True, text=True)
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("fill", [ONE_FILE, MANY_FILES], ids=["one file", "many files"])
def test_a_check_that_fills_the_disk_is_red_and_the_run_goes_on(project, model, fill):
    project.commit({"build.sh": "true\n", "supervisor.toml": '[oracle]\nexempt = ["build.sh"]\n'})
    model.script("maker", [write("build.sh", fill), *FIX], [write("build.sh", "true\n"), claim()])
    summary = run_on_a_small_disk(project, "sh build.sh && ! grep max shop.py")
    assert (ending(summary), summary["passes"]) == (DONE, 2)
    assert any("the disk was nearly full" in call.text for call in model.calls)


def test_an_agents_command_that_fills_the_disk_keeps_its_small_edits(project, model):
    model.script("maker", [write("shop.py", FIXED), bash(f"echo plan > notes.md; {ONE_FILE}"), claim()])
    assert ending(run_on_a_small_disk(project, "! grep max shop.py")) == DONE
    assert project.git("diff", "--name-only", "main", "supervisor/job").split() == ["notes.md", "shop.py"]


APPEND_ON_A_FULL_DISK = """
import contextlib, pathlib, sys, time
from story import plan
from gate.events import Created, Warned
from gate.store.journal import Journal
from gate.redaction import Redactor

disk = pathlib.Path(sys.argv[1])
journal = Journal.create(disk / "journal.db", Created(plan=plan()), Redactor([]))
with contextlib.suppress(OSError):
    (disk / "junk").write_bytes(bytes(2 << 20))
time.sleep = lambda _: (print("waited"), (disk / "junk").unlink())
journal.append(Warned(text="long " * 10_000))
print(Journal(journal.path).state.seq)
"""


def test_the_journal_waits_while_room_is_made_on_a_full_disk(tmp_path):
    small = ["bwrap", "--dev-bind", "/", "/", "--size", str(1 << 20), "--tmpfs", str(tmp_path)]
    append = [sys.executable, "-c", APPEND_ON_A_FULL_DISK, str(tmp_path)]
    done = subprocess.run([*small, *append], cwd=Path(in_process.__file__).parent, capture_output=True, text=True)
    assert done.stdout.split() == ["waited", "2"], done.stderr
