"""Level L3: the push and the pull request, with a stand-in for gh, and what happens when either fails."""

import json
import sys

import pytest
from harness import ADDS_UP, DONE, FIX, ending, wait_until

from supervisor.testing import claim, write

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


@pytest.mark.slow
def test_a_halted_run_goes_out_as_a_draft_and_done_updates_the_same_pull_request(project, model, remote):
    log = project.program("gh", GH).with_name("gh.log")

    def add_work(event):
        if event.kind == "work-started" and event.role == "seeker" and not log.exists():
            project.cli("add", "job", "more")

    model.script("maker", FIX, [write("more.py", "x"), claim("continue")], [claim()])
    halted = project.embed(
        add_work, checks=[ADDS_UP], level="L3", max_iters=2, deliver_partial=True, pr_base="release", goal="$(touch x)"
    )
    assert ending(halted) == ("halted", "max-iters") and halted["green_commit"] != halted["commit"]
    assert project.pushed() == [halted["green_commit"], "refs/heads/supervisor/job"]
    done = project.embed(resume=True, max_iters=5)
    assert ending(done) == DONE and project.pushed()[0] == done["commit"] and done["pull_request"].endswith("/pull/1")
    calls = [json.loads(line) for line in log.read_text().splitlines()]
    assert [arguments[1] for arguments, _ in calls] == ["list", "create", "list", "repos/acme/shop/pulls/1", "ready"]
    assert {"--draft", "release", "job: $(touch x)"} <= set(calls[1][0]) and "done" in calls[3][1].lower()
    assert "This draft ends at" in calls[1][1] and ["more.py" in body for _, body in calls[1:4:2]] == [False, True]


@pytest.mark.slow
def test_a_push_whose_pull_request_failed_is_replaced_after_a_rebase(project, model, remote):
    project.program("gh", "#!/bin/sh\necho 'API is down' >&2; exit 1\n")
    model.script("maker", FIX)
    assert ending(project.embed(checks=[ADDS_UP], level="L3")) == ("needs-human", "delivery-failed")
    project.commit({"later.txt": ""})
    summary = project.embed(resume=True, rebase=True)
    assert "API is down" in summary["detail"] and project.pushed()[0] == summary["commit"]
    log = project.program("gh", GH).with_name("gh.log")
    assert project.cli("harvest", "job", "--deliver").returncode == 0
    assert json.loads(log.read_text().splitlines()[-1])[1].startswith("# job: done")


@pytest.mark.slow
def test_a_failed_push_is_not_delivered_and_harvest_tries_again(project, model, remote):
    hook = remote / "hooks/pre-receive"
    hook.write_text("#!/bin/sh\necho not tonight >&2; exit 1\n")
    hook.chmod(0o755)
    project.program("gh", "#!/bin/sh\necho 'none of the git remotes point to a known GitHub host' >&2; exit 1\n")
    model.script("maker", FIX)
    summary = project.embed(checks=[ADDS_UP], level="L3")
    assert ending(summary) == ("needs-human", "delivery-failed") and "not tonight" in summary["detail"]
    assert "not tonight" in project.refusal("harvest", "job", "--deliver") and not project.pushed()
    hook.unlink()
    assert "pushed" in project.cli("harvest", "job", "--deliver").stdout and project.pushed()[0] == summary["commit"]
    assert ending(project.status()) == DONE


@pytest.mark.parametrize("how", ["signal", "stop"])
def test_a_push_that_hangs_can_be_ended(project, model, remote, how):
    hook = remote / "hooks/pre-receive"
    hook.write_text(f"#!/bin/sh\ntouch {project.folder}/pushing; sleep 100\n")
    hook.chmod(0o755)
    model.script("maker", FIX)
    running = project.start("--level", "L3", check=ADDS_UP)
    wait_until((project.folder / "pushing").exists)
    if how == "signal":
        running.terminate()
    else:
        assert project.cli("stop", "job").returncode == 0
    assert ending(project.summary(running, timeout=30)) == ("needs-human", "delivery-failed") and not project.pushed()
