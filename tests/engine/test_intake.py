"""`new`, and a sweep that has no check: a model proposes the plan, and a person confirms it."""

import pytest
from harness import ADDS_UP, DONE, FIX, FIXED, ending

from supervisor.testing import reply

PROPOSAL = {
    "name": "Fix Total",
    "checks": [ADDS_UP],
    "criteria": ["WHEN given prices, total SHALL add them"],
    "lenses": [{"name": "boundary"}, {"name": "Money rounding", "brief": "Look at cents."}],
    "questions": ["Include tax?"],
}


@pytest.mark.real_sdk
@pytest.mark.slow
def test_new_asks_one_thing_at_a_time_and_remembers_the_tier(project, model):
    model.script("intake", [reply(**PROPOSAL)])
    answers = ["LIGHT", "not a name", "", "no", "y", "", "thorough", "y"]
    done = project.cli("new", "make total add up", stdin="\n".join(answers) + "\n")
    assert done.returncode == 0 and ADDS_UP in done.stderr and "money-rounding" in done.stdout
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


def test_a_secret_in_a_goal_or_a_proposal_is_not_stored(project, model):
    project.env["SHOP_TOKEN"] = secret = "s3cr3tvalue99"
    model.script("intake", [reply(name="x", checks=[])])
    assert project.cli("new", f"rotate {secret}", "--yes", "--check", f"test {secret}").returncode == 0
    assert secret.encode() not in (project.run_folder("x") / "journal.db").read_bytes()
    described = project.embed(name=None, goal=f"rotate {secret}", dry_run=True)
    assert (described["name"], described["outcome"]) == ("rotate-redacted", "new") and "Estimate" in described["detail"]
