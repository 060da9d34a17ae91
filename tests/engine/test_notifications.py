"""How a run tells a person what is happening. A message that is not received changes no verdict."""

import fcntl
import json
import os
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import in_process
import pytest
from harness import DONE, ending, wait_until

from supervisor.testing import fault


@pytest.mark.parametrize("reader", ["stalled", "gone"])
@pytest.mark.slow
def test_progress_that_nobody_reads_changes_nothing(project, model, reader):
    readable, writable = os.pipe()
    if reader == "gone":
        os.close(readable)
    else:
        os.write(writable, b"x" * fcntl.fcntl(writable, fcntl.F_GETPIPE_SZ))
    argv = [sys.executable, in_process.__file__, "run", "job", "--goal", "nothing", "--check", "true", "--json"]
    with subprocess.Popen(argv, cwd=project.root, env=project.env, stdout=subprocess.PIPE, stderr=writable) as running:
        os.close(writable)
        try:
            wait_until(lambda: list(project.state.glob("repos/*/runs/job/report.sarif")))
        finally:
            if reader == "stalled":
                os.close(readable)
        assert ending(json.load(running.stdout)) == DONE and running.wait() == 0


@pytest.fixture
def webhook():
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(200 if self.path == "/good" else 400)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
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
    project.write({"supervisor.toml": f'notify = "{url}/good"'})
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
