"""Stops, kills, full disks and a person's own commits, none of which may lose work."""

import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import in_process
import marked
import psutil
import pytest
from harness import ADDS_UP, DONE, FIX, FIXED, ending, finding, statuses, wait_until

from gate.events import KINDS
from supervisor.testing import bash, claim, hunt, say, verdict, write

DRAFT = write("draft.py", "x")


def test_the_deadline_counts_sleep_and_stops_a_command_that_never_ends(project, model, sleep_through):
    def watch(event):
        if event.kind == "tool-judged" and event.tool == "Bash":
            sleep_through(3600)

    model.script("maker", [DRAFT, bash("sleep 600")])
    summary = project.embed(watch, checks=["false"], budget="1h")
    assert ending(summary) == ("halted", "time-budget") and "draft.py" in project.files()


def test_a_stash_survives_a_stop(project, model):
    stash = [write("shop.py", FIXED), bash("git stash"), claim().after(600)]
    model.script("maker", stash)
    running = project.start(check=ADDS_UP)
    wait_until(lambda: sum(call.role == "maker" for call in model.calls) == 3)
    running.terminate()
    assert "git stash" in project.summary(running)["warnings"][-1]
    assert "never saved" in project.refusal("delete", "job")
    model.script("maker", [bash("git stash pop"), claim()])
    summary = project.embed(resume=True)
    assert ending(summary) == DONE
    assert "git stash" not in str(summary["warnings"])
    assert not list(project.state.rglob("refs"))


@pytest.mark.slow
def test_each_makers_stash_survives_a_kill(project, model):
    project.commit({"shop.py": marked.source(2)})
    model.script("hunter", hunt(marked.bug(0), marked.bug(1)), hunt())
    model.script("maker", lambda call: [marked.good_maker(call)[0], bash("git stash"), claim().after(600)])
    running = project.python("-m", "supervisor", "sweep", "job", "--check", marked.CHECK, "--tier", "light")
    wait_until(lambda: sum(call.role == "maker" for call in model.calls) == 6)
    running.kill()
    running.wait()
    assert "never saved" in project.refusal("delete", "job")
    model.script("maker", [bash("git stash pop"), claim()])
    assert statuses(project.embed(resume=True)) == ["fixed", "fixed"]


def test_edits_outlast_a_journal_that_lost_its_last_events(project, model):
    model.script("maker", [DRAFT, claim().after(600)])
    running = project.start(check=ADDS_UP)
    wait_until(lambda: sum(call.role == "maker" for call in model.calls) == 2)
    running.kill()
    running.wait()
    with closing(sqlite3.connect(project.run_folder() / "journal.db")) as db, db:
        db.execute("DELETE FROM events WHERE seq >= (SELECT seq FROM events WHERE kind = 'pass-started')")
    model.script("maker", FIX)
    kept = re.search(r"refs/supervisor/[\w/-]+", str(project.embed(resume=True)["warnings"]))[0]
    assert "draft.py" in project.files(kept)


def test_a_judged_commit_outlasts_a_reset_of_its_branch(project, model):
    def reset(event):
        if event.kind == "verified":
            project.git("branch", "-f", "supervisor/job", "main")

    model.script("maker", FIX)
    summary = project.embed(reset, checks=[ADDS_UP])
    assert project.git("rev-parse", "refs/supervisor/job/head") == summary["commit"] and summary["warnings"]


KILLER = """
import json, multiprocessing, os, pathlib, signal, sys
import in_process
import marked
from supervisor import Supervisor

record = pathlib.Path(sys.argv[1])

def die_at_a_new_kind(event):
    if event.kind not in record.read_text().split():
        record.write_text(f"{record.read_text()} {event.kind}")
        os.kill(os.getpid(), signal.SIGKILL)

def drive(options):
    with in_process.installed():
        print(Supervisor(name="job", **options).run_sync(die_at_a_new_kind).model_dump_json(), flush=True)

# Forked, since to load the program afresh each time would take longer than the runs do.
options = json.loads(sys.argv[2])
Supervisor(dry_run=True, **options).run_sync()
while True:
    child = multiprocessing.get_context("fork").Process(target=drive, args=[options])
    child.start()
    child.join()
    if child.exitcode != -signal.SIGKILL:
        sys.exit(child.exitcode)
    options = {"resume": True}
"""


@pytest.mark.slow
def test_a_sweep_survives_a_kill_at_every_kind_of_event(project, model):
    project.commit({"shop.py": FIXED})
    project.write({"unsaved.txt": "earns a warning"})
    project.git("init", "-q", "--bare", remote := str(project.folder / "remote.git"))
    project.git("remote", "add", "origin", remote)
    project.program("gh", "#!/bin/sh\necho https://example.invalid/pull/1\n")
    project.env["PYTHONPATH"] = str(Path(in_process.__file__).parent)
    record = project.folder / "kinds"
    record.touch()

    def until(kind, before, after):
        """By what was recorded, since a killed process can use up a turn."""
        return lambda _: after if kind in record.read_text().split() else before

    model.script("analyzer", [say("no notes")])
    model.script(
        "hunter",
        hunt(finding(path="tests/average.sh", content="! grep -q // shop.py\n", command="sh tests/average.sh")),
    )
    fix = [bash("sed -i 's,//,/,' shop.py"), claim()]
    model.script("maker", until("fix-refused", [write("note.txt", "x"), claim()], fix))
    options = {
        "goal": "find and fix real bugs",
        "checks": [ADDS_UP],
        "lens": "boundary",
        "tier": "light",
        "level": "L3",
    }
    done = project.wait(project.python("-c", KILLER, str(record), json.dumps(options)), timeout=400)
    summary = json.loads(done.stdout)
    assert (ending(summary), statuses(summary)) == (DONE, ["fixed"])
    assert project.git("log", "--format=%s", "main..supervisor/job") == "Make the change"
    assert project.git("ls-remote", "origin").split() == [summary["commit"], "refs/heads/supervisor/job"]
    assert summary["pull_request"] == "https://example.invalid/pull/1"
    assert project.git("for-each-ref", "refs/supervisor") == "" and not (project.run_folder() / "work").exists()
    by_people = {"created", "task-added", "stop-requested", "dismissed", "confirmed", "accepted", "head-moved"}
    by_the_adapter = {"spent", "paused", "model-answered"}
    in_other_runs = {"ticked", "wound-down", "spot-checked", "base-stays-red", "attributed", "noticed"}
    in_other_runs |= {"last-call", "tasks-listed", "task-done", "feedback-taken", "feedback-answered"}
    in_other_runs |= {"imported", "gathered", "proved-again", "estimated"}
    with_several_fixes = {"found-mended", "fix-replayed", "fix-extended"}
    never_seen = set(KINDS) - set(record.read_text().split())
    assert never_seen - by_people - by_the_adapter - in_other_runs - with_several_fixes == set()


def test_a_persons_commit_a_moved_base_and_a_rebase(project, model):
    model.script("maker", [DRAFT, claim("blocked")])
    assert ending(project.embed(checks=[ADDS_UP])) == ("needs-human", "blocked")
    project.git("switch", "-q", "supervisor/job")
    project.commit({"theirs.py": "x"})
    model.script("maker", FIX)
    held = project.embed(resume=True)
    assert ending(held) == DONE and "checked out" in held["warnings"][-1] and project.git("status", "--porcelain") == ""
    project.git("switch", "-q", "main")
    project.commit({"tests/test_new.py": "def test_new(): pass\n"})
    reviews = len(model.turns("verifier"))
    summary = project.embed(resume=True, rebase=True)
    assert ending(summary) == DONE and summary["commit"] == project.git("rev-parse", "supervisor/job")
    assert {"draft.py", "theirs.py", "tests/test_new.py"} <= set(project.files())
    assert project.show("shop.py") == FIXED and len(model.turns("verifier")) == reviews + 1


def test_a_task_added_to_a_live_run_is_worked_before_done(project, model):
    def add_a_task(_):
        assert project.cli("add", "job", "also add a changelog").returncode == 0
        return [verdict()]

    model.script("maker", FIX, [write("CHANGES", "x"), claim()])
    model.script("verifier", add_a_task, [verdict()])
    assert ending(project.embed(checks=[ADDS_UP])) == DONE and "CHANGES" in project.files()
    assert "also add a changelog" in model.turns("verifier")[-1].text


def test_a_full_disk_is_a_clear_error_and_the_run_can_be_resumed(project, model):
    def leave_room_for_a_few_events(_):
        room = max(path.stat().st_size for path in project.run_folder().glob("journal.db*")) + 50_000
        psutil.Process(running.pid).rlimit(psutil.RLIMIT_FSIZE, (room, room))
        return [DRAFT, *[write("draft.py", str(number)) for number in range(50)]]

    model.script("maker", leave_room_for_a_few_events)
    project.env["PYTHONPATH"] = str(Path(in_process.__file__).parent)
    impatient = "from gate.store import journal; journal._WAIT_FOR_ROOM = 0.1"
    start = f"{impatient}; import runpy; runpy.run_module('in_process', run_name='__main__')"
    running = project.python("-c", start, "run", "job", "--goal", "x", "--check", ADDS_UP)
    done = project.wait(running)
    assert done.returncode == 1 and "disk is full" in done.stderr and "Traceback" not in done.stderr
    assert project.status()["outcome"] == "interrupted"
    model.script("maker", FIX)
    assert ending(project.embed(resume=True)) == DONE and "draft.py" in project.files()


def test_a_damaged_run_hides_no_other(project):
    for name in ("sound", "damaged"):
        project.embed(name=name, checks=[{"human_required": True}])
    (project.run_folder("damaged") / "journal.db").write_bytes(b"junk" * 2000)
    listing = json.loads(project.cli("status", "--json").stdout)
    assert [(run["name"], run["outcome"]) for run in listing] == [("sound", "needs-human"), ("damaged", "unreadable")]
    assert "damaged" in project.refusal("run", "--resume") and project.cli("delete", "damaged").returncode == 0
