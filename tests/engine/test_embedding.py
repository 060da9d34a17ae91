"""A script's functions and hooks in a whole run, and what each role is told."""

import sys
import threading
from types import SimpleNamespace

import pytest
from harness import DONE, FIX, ending

from supervisor import SupervisorError
from supervisor.testing import bash, claim, read, reply, write


def adds_up(checkout):
    return "return sum(prices)\n" in (checkout / "shop.py").read_text()


def heard(model, role):
    return [call for call in model.calls if call.role == role][-1].text


def test_a_function_check_is_red_until_the_work_is_done_and_sees_a_clean_checkout(project, model):
    def is_clean(checkout):
        return not (checkout / "junk").exists()

    model.script("maker", [claim()], FIX)
    summary = project.embed(checks=["touch junk", is_clean, adds_up])
    assert (ending(summary), summary["passes"]) == (DONE, 2)
    assert "returned False" in model.turns("maker")[1].text


def test_a_function_that_raises_exits_hangs_or_returns_nothing_is_red(project, model):
    async def awaited(_):
        return False

    released, events = threading.Event(), []
    hangs = {"cmd": lambda _: released.wait(), "timeout": 0.05}
    model.script("maker", [claim("blocked")])
    project.embed(events.append, checks=[lambda _: 1 / 0, lambda _: sys.exit(0), hangs, lambda _: None, awaited])
    released.set()
    results = next(event.results for event in events if event.kind == "checked")
    assert [result.why.split()[0] for result in results] == ["raised", "raised", "timed", "returned", "returned"]


def test_a_resume_is_refused_without_the_scripts_functions(project, model):
    def no_objection(*_):
        return {}

    hooks = {"PreToolUse": [SimpleNamespace(matcher=None, hooks=[no_objection], timeout=None)]}
    model.script("maker", [claim("blocked")], FIX)
    project.embed(checks=[adds_up], hooks=hooks)
    with pytest.raises(SupervisorError, match=r"the check adds_up\(\), the PreToolUse hook no_objection"):
        project.embed(resume=True)
    assert "adds_up()" in project.refusal("verify", "job")
    assert ending(project.embed(resume=True, checks=[adds_up], hooks=hooks)) == DONE


def test_every_role_is_told_the_bases_instructions_and_a_folders_only_where_it_works(project, model):
    project.commit({"AGENTS.md": "root-rule", "api/CLAUDE.md": "api-rule", "web/CLAUDE.md": "web-rule"})
    edits = [write("AGENTS.md", "makers-" + "rule"), read("api/CLAUDE.md"), write("api/new.py", ""), claim()]
    model.script("maker", edits)
    model.script("analyzer", [bash("echo ran-$((1+1))"), reply(notes="")])
    project.embed(checks=["true"], roles={"verifier": {"instructions": "be-strict"}})
    systems = {call.role: call.body["system"] for call in model.calls}
    assert systems.keys() == {"analyzer", "maker", "verifier", "seeker"}
    for role, system in systems.items():
        assert "root-rule" in system
        assert f"also appears at {project.root}" in system
        assert "makers-rule" not in system
        assert "api-rule" not in system
        assert ("be-strict" in system) == (role == "verifier")
        assert heard(model, role).count("From api/CLAUDE.md") == (0 if role == "analyzer" else 1)
        assert "web-rule" not in heard(model, role)
    assert "ran-2" in heard(model, "analyzer")


def test_a_hunter_is_told_the_instructions_of_its_own_area(project, model):
    project.commit({"api/CLAUDE.md": "api-rule", "api/a.py": "A = 1\n", "web/CLAUDE.md": "web-rule"})
    project.hunt(checks=["true"], level="L1", lens="boundary", scope="api")
    assert "api-rule" in model.turns("hunter")[0].body["messages"][0]["content"]
    assert "web-rule" not in heard(model, "hunter")


def test_a_secret_in_instructions_given_at_a_resume_is_not_stored(project, model):
    project.env["SHOP_TOKEN"] = secret = "s3cr3tvalue99"
    model.script("maker", [claim("blocked")])
    project.embed(checks=["false"])
    project.embed(resume=True, roles={"maker": {"instructions": f"Log in with {secret}."}})
    assert "Log in with [redacted]." in model.turns("maker")[-1].text
    assert secret.encode() not in (project.run_folder() / "journal.db").read_bytes()
