"""Intake, delivery, notifications, and the morning's commands."""

import fcntl
import json
import os
import subprocess
import sys
import tarfile
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from harness import DONE, FIX, FIXED, PYTEST, ending, wait_until

from supervisor.testing import bash, claim, fault, reply, write

GH = f"""#!{sys.executable}
import json, pathlib, sys
log = pathlib.Path(__file__).with_name("gh.log")
earlier = log.read_text() if log.exists() else ""
log.write_text(earlier + json.dumps([sys.argv[1:], sys.stdin.read()]) + "\\n")
url = "https://example.invalid/acme/shop/pull/1"
if sys.argv[2] == "list":
    print(json.dumps([{{"url": url, "isDraft": True}}] if '"create"' in earlier else []))
elif sys.argv[2] == "create":
    print(url)
"""
PROPOSAL = {
    "name": "Fix Total",
    "checks": [PYTEST],
    "criteria": ["WHEN given prices, total SHALL add them"],
    "lenses": [{"name": "boundary"}, {"name": "Money rounding", "brief": "Look at cents."}],
    "questions": ["Include tax?"],
}


@pytest.fixture
def remote(project):
    path = project.folder / "remote.git"
    project.git("init", "-q", "--bare", str(path))
    project.git("remote", "add", "origin", str(path))
    return path


def pushed(project):
    return project.git("ls-remote", "origin").split()


@pytest.mark.slow
def test_a_halted_run_goes_out_as_a_draft_and_done_updates_the_same_pull_request(project, model, remote):
    log = project.program("gh", GH).with_name("gh.log")

    def add_work(event):
        if event.kind == "work-started" and event.role == "seeker" and not log.exists():
            project.cli("add", "job", "more")

    model.script("maker", FIX, [write("more.py", "x"), claim("continue")], [claim()])
    halted = project.embed(
        add_work, level="L3", max_iters=2, deliver_partial=True, pr_base="release", goal="$(touch x)"
    )
    assert ending(halted) == ("halted", "max-iters") and halted["green_commit"] != halted["commit"]
    assert pushed(project) == [halted["green_commit"], "refs/heads/supervisor/job"]
    done = project.embed(resume=True, max_iters=5)
    assert ending(done) == DONE and pushed(project)[0] == done["commit"] and done["pull_request"].endswith("/pull/1")
    calls = [json.loads(line) for line in log.read_text().splitlines()]
    assert [arguments[1] for arguments, _ in calls] == ["list", "create", "list", "repos/acme/shop/pulls/1", "ready"]
    assert {"--draft", "release", "job: $(touch x)"} <= set(calls[1][0]) and "done" in calls[3][1].lower()
    assert "This draft ends at" in calls[1][1] and ["more.py" in body for _, body in calls[1:4:2]] == [False, True]


@pytest.mark.slow
def test_a_push_whose_pull_request_failed_is_replaced_after_a_rebase(project, model, remote):
    project.program("gh", "#!/bin/sh\necho 'API is down' >&2; exit 1\n")
    model.script("maker", FIX)
    assert ending(project.embed(level="L3")) == ("needs-human", "delivery-failed")
    project.commit({"later.txt": ""})
    summary = project.embed(resume=True, rebase=True)
    assert "API is down" in summary["detail"] and pushed(project)[0] == summary["commit"]
    log = project.program("gh", GH).with_name("gh.log")
    assert project.cli("harvest", "job", "--deliver").returncode == 0
    assert json.loads(log.read_text().splitlines()[-1])[1].startswith("# job: done")


@pytest.mark.slow
def test_a_verdict_says_nothing_of_a_later_commit_on_the_branch(project, model):
    judged = project.embed(checks=["true"])["commit"]
    project.git("switch", "-q", "supervisor/job")
    later = project.commit({"later.txt": ""})
    assert project.status()["commit"] == judged and later[:12] in project.status()["warnings"][-1]
    assert all("has not judged" in project.cli(command, "job").stdout for command in ("harvest", "verify"))
    assert "7 passes, 3h" in project.cli("run", "--resume", "--dry-run", "--max-iters", "7", "--for", "3h").stdout


@pytest.mark.parametrize("reader", ["stalled", "gone"])
@pytest.mark.slow
def test_progress_that_nobody_reads_changes_nothing(project, model, reader):
    readable, writable = os.pipe()
    if reader == "gone":
        os.close(readable)
    else:
        os.write(writable, b"x" * fcntl.fcntl(writable, fcntl.F_GETPIPE_SZ))
    argv = [sys.executable, "-m", "supervisor", "run", "job", "--goal", "nothing", "--check", "true", "--json"]
    with subprocess.Popen(argv, cwd=project.root, env=project.env, stdout=subprocess.PIPE, stderr=writable) as running:
        os.close(writable)
        try:
            wait_until(lambda: list(project.state.glob("repos/*/runs/job/report.sarif")))
        finally:
            if reader == "stalled":
                os.close(readable)
        assert ending(json.load(running.stdout)) == DONE and running.wait() == 0


@pytest.mark.slow
def test_a_failed_push_is_not_delivered_and_harvest_tries_again(project, model, remote):
    hook = remote / "hooks/pre-receive"
    hook.write_text("#!/bin/sh\necho not tonight >&2; exit 1\n")
    hook.chmod(0o755)
    project.program("gh", "#!/bin/sh\necho 'none of the git remotes point to a known GitHub host' >&2; exit 1\n")
    model.script("maker", FIX)
    summary = project.embed(level="L3")
    assert ending(summary) == ("needs-human", "delivery-failed") and "not tonight" in summary["detail"]
    assert "not tonight" in project.refusal("harvest", "job", "--deliver") and not pushed(project)
    hook.unlink()
    assert "pushed" in project.cli("harvest", "job", "--deliver").stdout and pushed(project)[0] == summary["commit"]
    assert ending(project.status()) == DONE


@pytest.mark.real_sdk
@pytest.mark.slow
def test_the_morning_commands(project, model, remote):
    key = project.env["ANTHROPIC_API_KEY"]
    model.script(
        "maker", [bash(f"echo {key}"), write("a.py", "x"), claim("blocked", f"[/b] \x1b[2J {key}\n\nSigned-off-by: x")]
    )
    assert ending(project.embed(level="L3")) == ("needs-human", "blocked") and not pushed(project)
    calls = len(model.calls)
    harvest = project.cli("harvest").stdout
    assert "[/b]" in harvest and "a.py | 1" in harvest and "\x1b" not in harvest and key not in harvest
    assert project.git("log", "-1", "--format=%(trailers)", "supervisor/job") == "Supervisor-Run: job"
    assert "none to deliver" in project.refusal("harvest", "job", "--deliver")
    assert project.cli("verify", "job").returncode == 2
    assert "no changed oracle" in project.refusal("accept", "job")
    project.cli("export", "job", "-o", bundle := str(project.folder / "job.tar.gz"))
    with tarfile.open(bundle) as archive:
        members = {member.name: archive.extractfile(member).read() for member in archive}
    assert {"job/journal.jsonl", "job/report.html"} <= set(members) and any("transcripts/" in name for name in members)
    assert not any(key.encode() in content for content in members.values())
    project.git("push", "-q", "origin", "supervisor/job")
    assert "unmerged commits" in project.refusal("delete", "job")
    assert project.cli("delete", "job", "--force").returncode == 0 and project.git("branch") == "* main"
    assert not list(project.state.rglob("journal.db")) and len(model.calls) == calls


@pytest.fixture
def webhook():
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(200 if self.path == "/good" else 400)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"json://127.0.0.1:{server.server_port}", received
        server.shutdown()


@pytest.mark.real_sdk
@pytest.mark.slow
def test_a_long_pause_and_the_ending_are_notified(project, model, webhook):
    url, received = webhook
    project.env["CLAUDE_CODE_OAUTH_TOKEN"] = project.env.pop("ANTHROPIC_API_KEY")
    limit = {
        "anthropic_ratelimit_unified_status": "rejected",
        "anthropic_ratelimit_unified_reset": int(time.time()) + 7200,
    }
    model.script(
        "analyzer",
        [fault(429, "rate_limit_error", **limit, anthropic_ratelimit_unified_representative_claim="five_hour")],
    )
    project.commit({"supervisor.toml": f'notify = "{url}/good"'})
    running = project.start(check="false")
    wait_until(lambda: received)
    project.cli("stop", "job")
    assert ending(project.summary(running)) == ("halted", "stopped")
    assert [message["title"] for message in received] == ["job: paused (usage-limit)", "job: halted (stopped)"]


def test_a_failed_notification_changes_no_verdict(project, webhook):
    url, received = webhook
    summary = project.embed(checks=["true"], notify=[f"{url}/bad"])
    assert ending(summary) == DONE and len(received) == 1 and "notification" in summary["warnings"][-1]
    assert url.encode() not in (project.run_folder() / "journal.db").read_bytes()


@pytest.mark.real_sdk
@pytest.mark.slow
def test_new_asks_one_thing_at_a_time_and_remembers_the_tier(project, model):
    model.script("intake", [reply(**PROPOSAL)])
    answers = ["LIGHT", "not a name", "", "no", "y", "", "thorough", "y"]
    done = project.cli("new", "make total add up", stdin="\n".join(answers) + "\n")
    assert done.returncode == 0 and PYTEST in done.stderr and "money-rounding" in done.stdout
    assert (project.state / "config.toml").read_text() == 'tier = "light"\n'
    assert project.status("fix-total")["outcome"] == "new" and project.git("branch") == "* main"
    assert "already exists" in project.refusal("new", "again", "--name", "fix-total") and len(model.calls) == 1
    model.script("maker", FIX)
    summary = project.summary(project.python("-m", "supervisor", "run", "--json", "--lens", "money-rounding"))
    assert (summary["name"], ending(summary)) == ("fix-total", DONE)
    assert all(text in model.turns("maker")[0].text for text in ("SHALL add them", "Include tax? no"))
    assert "Look at cents." in model.turns("hunter")[0].text
    assert summary["cost_usd"] == pytest.approx(sum(0.00015 if c.role == "hunter" else 0.003 for c in model.calls))


@pytest.mark.slow
def test_a_sweep_with_no_check_runs_nothing_unconfirmed(project, model):
    project.commit({"shop.py": FIXED})
    model.script("intake", [reply(**PROPOSAL)], [reply(name="x", checks=["git push"])], [reply(**PROPOSAL)])
    flags = ["sweep", "job", "--sweep", "until-dry", "--tier", "light"]
    assert "--yes" in project.refusal(*flags) and "guard refuses" in project.refusal(*flags, "--yes")
    assert {call.role for call in model.calls} == {"intake"} and not list(project.state.rglob("*.db"))
    assert project.cli(*flags, "--yes").returncode == 0


def test_doctor_names_each_fault_and_its_fix(project):
    healthy = project.cli("doctor")
    assert healthy.returncode == 0 and {line.split()[0] for line in healthy.stdout.splitlines()} == {"ok"}
    project.write({"supervisor.toml": "teir = 1", "other/supervisor-4.2.dist-info/METADATA": "Name: supervisor\n"})
    project.env["PYTHONPATH"] = str(project.root / "other")
    del project.env["ANTHROPIC_API_KEY"]
    sick = project.cli("doctor")
    assert sick.returncode == 1 and all(
        text in sick.stdout for text in ("'tier'", "uv tool install", "Set ANTHROPIC_API_KEY")
    )


def test_a_secret_in_a_goal_or_a_proposal_is_not_stored(project, model):
    project.env["SHOP_TOKEN"] = secret = "s3cr3tvalue99"
    model.script("intake", [reply(name="x", checks=[])])
    assert project.cli("new", f"rotate {secret}", "--yes", "--check", f"test {secret}").returncode == 0
    assert secret.encode() not in (project.run_folder("x") / "journal.db").read_bytes()
    described = project.embed(name=None, goal=f"rotate {secret}", dry_run=True)
    assert (described["name"], described["outcome"]) == ("rotate-redacted", "new") and "Estimate" in described["detail"]


@pytest.mark.parametrize("how", ["signal", "stop"])
def test_a_push_that_hangs_can_be_ended(project, model, remote, how):
    hook = remote / "hooks/pre-receive"
    hook.write_text(f"#!/bin/sh\ntouch {project.folder}/pushing; sleep 100\n")
    hook.chmod(0o755)
    model.script("maker", FIX)
    running = project.start("--level", "L3", check="grep -q 'return sum(prices)$' shop.py")
    wait_until((project.folder / "pushing").exists)
    if how == "signal":
        running.terminate()
    else:
        assert project.cli("stop", "job").returncode == 0
    assert ending(project.summary(running, timeout=30)) == ("needs-human", "delivery-failed") and not pushed(project)
