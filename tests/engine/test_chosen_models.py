"""Runs in which a role has a model or a key of its own."""

import pytest
from harness import DONE, FIXED, ending

from supervisor import SupervisorError
from supervisor.testing import bash, claim, fault, hunt, say, verdict

QUICK = {"checks": ["true"], "seekers": {"on": False}}


def test_each_model_that_the_tier_did_not_choose_is_tried_once_before_any_work(project, model):
    roles = {"verifier": {"model": "acme"}, "analyzer": {"model": "acme"}, "hunter": {"model": "unused"}}
    model.script("probe", [fault(404, "not_found_error")])
    with pytest.raises(SupervisorError, match="verifier's model, acme, did not answer"):
        project.embed(**QUICK, roles=roles)
    model.script("probe", [say("OK")])
    assert ending(project.embed(**QUICK, roles=roles)) == DONE
    assert [call.role for call in model.calls[:3]] == ["probe", "probe", "analyzer"]


@pytest.mark.parametrize("pass_env", [[], ["SECOND"]])
def test_a_roles_key_is_a_secret_that_no_command_gets_whatever_it_is_called(project, model, pass_env):
    project.env["SECOND"] = "plainwords"
    project.commit({"README.md": "Set SECOND."})
    model.script("maker", [bash("echo key=${SECOND:-withheld}; echo plain''words"), claim()])
    assert ending(project.embed(**QUICK, roles={"verifier": {"api_key_env": "SECOND"}}, pass_env=pass_env)) == DONE
    heard = [call.text for call in model.calls if call.role == "maker"][-1]
    assert "key=withheld" in heard and "plainwords" not in heard


def test_a_hunter_that_can_only_talk_ends_the_sweep_soon_and_is_named(project, model):
    project.commit({"shop.py": FIXED})
    model.script("hunter", [say("As a language model, I like turtles.")])
    summary = project.hunt(**QUICK, sweep="exhaustive", jobs=1, roles={"hunter": {"model": "tiny"}})
    assert ending(summary) == ("needs-human", "review-failed") and len(model.turns("hunter")) == 9
    assert "hunter (tiny)" in summary["detail"] and "turtles" in summary["detail"]
    model.script("hunter", hunt())
    assert ending(project.embed(resume=True)) == DONE


def test_a_resume_follows_a_mended_role_with_trust_and_keeps_what_a_flag_chose(project, model):
    others = '[roles.maker]\nmodel = "haiku"\n[roles.verifier]\n'
    project.commit({"supervisor.toml": others + 'model = "tiny"'})
    model.script("verifier", lambda call: [say("Turtles.") if call.body["model"] == "tiny" else verdict()])
    assert "verifier (tiny) failed" in project.embed(**QUICK, model="sonnet")["detail"]
    project.commit({"supervisor.toml": others + 'model = "large"\n[prices.large]\ninput = 1\noutput = 2'})
    with pytest.raises(SupervisorError, match="--trust-config"):
        project.embed(resume=True)
    events = []
    summary = project.embed(events.append, resume=True, trust_config=True)
    assert ending(summary) == DONE and "frozen" not in str(summary["warnings"])
    (changes,) = [event.amendments for event in events if event.kind == "started"]
    assert (changes["roles"]["maker"]["model"], changes["prices"]["large"]["output"]) == ("sonnet", 2)
