import re

import pytest

from gate.checkout.environment import redactor
from gate.errors import SupervisorError
from gate.git.repo import Repo
from supervisor.planning import config
from supervisor.planning.launch import Order
from supervisor.planning.resuming import amendments
from supervisor.standalone.proposal import settled

CLEAN = 'tier = "light"\nlevel = "L3"\nchecks = ["a"]\n\n[roles.hunter]\neffort = "max"\n\n[limits]\nstall = "1m"\n'


def planned(project, sweep=False, **given):
    given = config.layer(({} if sweep else {"goal": "a goal"}) | given, "flags")
    return Order(project.root, given=given, sweep=sweep).plan(Repo.find(project.root))


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90s", 90), ("45m", 2700), ("1.5h", 5400), ("1h30m", 5400), ("2 hours", 7200), ("1d", 86400), ("1H 5 Min", 3900)],
)
def test_durations(text, seconds):
    assert config.layer({"budget": text}, "flags") == {"limits": {"budget": seconds}}


@pytest.mark.parametrize("text", ["soon", "30", "", "-1h", "0s", "5ms", "1h30", "1,5h", True, float("nan")])
def test_what_is_not_a_duration(text):
    with pytest.raises(SupervisorError, match="budget"):
        config.layer({"budget": text}, "flags")


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.upper().replace('"A"', '"a"').encode(),
    ],
    ids=["bom-crlf", "utf-16", "cr", "upper-case"],
)
def test_files_as_people_save_them(inside, saved):
    inside.write({"supervisor.toml": CLEAN})
    clean = planned(inside)
    (inside.root / "supervisor.toml").write_bytes(saved)
    assert planned(inside) == clean and (clean.tier, clean.roles["hunter"].effort) == ("light", "max")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('teir = "light"', "unknown key 'teir'; did you mean 'tier'?"),
        ('tier = "ligth"', "tier: unknown value 'ligth'; did you mean 'light'?"),
        ("[limits]\nmax_iter = 3", "limits: unknown key 'max_iter'; did you mean 'max_iters'?"),
        ('[roles.hunters]\nmodel = "opus"', "did you mean 'hunter'?"),
        ("[limits]\njobs = 0", "limits.jobs: should be greater than 0"),
        ('[[checks]]\nid = "t"', "checks.1: a check needs either a cmd"),
        ('[[checks]]\ncmd = "t"\nexpect_output = "("', "is not a regular expression"),
        ('checks = [""]', "it is empty"),
        ('carry = ["gen/**.py"]', "** must stand alone"),
        ('denylist = ["!"]', "is not a glob"),
        ("max_iter = 3", "did you mean 'max_iters'?"),
        ('check = "a"\nchecks = ["b"]', "are one setting"),
        ('[lenses.mine]\nbreif = "x"', "unknown key 'breif'; did you mean 'brief'?"),
        ("tier = light", "is not valid TOML"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_nearest(inside, text, message):
    inside.write({"supervisor.toml": text})
    with pytest.raises(SupervisorError, match=f"supervisor.toml.*{re.escape(message)}"):
        planned(inside)


def test_flags_win_over_the_repository_which_wins_over_the_user(inside):
    inside.state.mkdir()
    (inside.state / "config.toml").write_text('tier = "all-out"\ndenylist = ["a"]\n[limits]\njobs = 1\nmax_iters = 2\n')
    inside.write({"pyproject.toml": '[tool.supervisor]\ntier = "light"\ndenylist = ["b"]\nlimits.jobs = 3\n'})
    plan = planned(inside, checks="t", model="haiku", max_turns="9", denylist="c")
    assert (plan.tier, plan.limits.jobs, plan.limits.max_iters, plan.limits.max_turns) == ("light", 3, 2, 9)
    assert (plan.roles["maker"].model, plan.roles["verifier"].model) == ("haiku", "sonnet")
    assert plan.denylist == ("a", "b", "c") and amendments(plan, {"denylist": ["c"]}) == {}


@pytest.mark.parametrize("text", ["[project\n", 'tool = "supervisor"'])
def test_a_broken_pyproject_that_is_not_ours_stops_nothing(inside, text):
    inside.write({"pyproject.toml": text})
    assert planned(inside, checks="t").tier == "balanced"


@pytest.mark.parametrize(
    ("tier", "passes", "dry", "jobs", "hunter"),
    [("light", (30, 80), 1, 4, "haiku"), ("balanced", (50, 200), 2, 6, "sonnet"), ("all-out", (80, 400), 3, 8, "opus")],
)
def test_tiers(inside, tier, passes, dry, jobs, hunter):
    task, sweep = planned(inside, checks="t", tier=tier), planned(inside, True, checks="t", tier=tier)
    assert (task.limits.max_iters, sweep.limits.max_iters) == passes
    assert (sweep.dry_sweeps, sweep.limits.jobs, sweep.roles["hunter"].model) == (dry, jobs, hunter)
    assert (task.limits.budget, sweep.limits.budget, sweep.sweep, len(sweep.lenses)) == (None, 28800, "exhaustive", 16)


@pytest.mark.parametrize(
    "text",
    [
        '[lenses]\ntenants = "brief"',
        '[lenses.tenants]\nbrief = "brief"',
        '[[lenses]]\nname = "tenants"\nbrief = "brief"',
    ],
)
def test_the_users_own_lens_joins_the_catalogue(inside, text):
    inside.write({"supervisor.toml": text})
    plan = planned(inside, True, checks="t")
    assert len(plan.lenses) == 17 and plan.briefs == {"tenants": "brief"}


def test_l1_sweeps_until_dry_unless_told_otherwise(inside):
    assert (
        planned(inside, checks="t", level="l1").sweep
        == planned(inside, True, checks="t", level="L1").sweep
        == "until-dry"
    )


def test_a_resume_may_change_limits_and_repeat_the_rest(inside):
    plan = planned(inside, checks="t", max_iters=3)
    again = config.layer({"goal": "a goal", "checks": "t", "tier": "Balanced", "budget": "1h"}, "flags")
    assert amendments(plan, again) == {"limits": plan.limits.model_dump() | {"budget": 3600}}
    for frozen in ({"checks": "true"}, {"seekers": {"on": False}}, {"may_edit": "*"}, {"oracle": {"policy": "ack"}}):
        with pytest.raises(SupervisorError, match="frozen"):
            amendments(plan, config.layer(frozen, "flags"))


def test_a_goal_in_the_config_starts_a_run(inside):
    repo = Repo.find(inside.root)
    assert not Order(inside.root, "job").creates(repo)
    inside.write({"supervisor.toml": 'goal = "a goal"\nchecks = ["t"]'})
    assert Order(inside.root, "job").creates(repo) and Order(inside.root).creates(repo)


def test_a_variable_that_names_the_projects_files_is_no_secret(inside, monkeypatch):
    inside.commit({"shopfront/cart.py": ""})
    monkeypatch.setenv("SONAR_PROJECT_KEY", "shopfront")
    monkeypatch.setenv("DEPLOY_KEY", "backdoor")
    plan = planned(inside, checks="sh shopfront/check.sh backdoor")
    assert redactor(plan)("import shopfront, backdoor") == "import shopfront, [redacted]"
    assert plan.commands == ("sh shopfront/check.sh [secret:DEPLOY_KEY]",)


@pytest.mark.parametrize(
    ("options", "stated", "expected"),
    [
        ({"level": "L1", "sweep": "none"}, [], ("until-dry", ["boundary"])),
        ({"hunts_only": True, "sweep": "none"}, [], ("until-dry", ["boundary"])),
        ({"level": "L1", "sweep": "none"}, ["sweep"], ("none", None)),
        ({"sweep": "exhaustive"}, ["sweep"], ("exhaustive", None)),
        ({"sweep": "exhaustive"}, ["lens"], ("exhaustive", ["boundary"])),
    ],
)
def test_a_proposals_sweep_and_lenses_follow_the_final_level_and_depth(options, stated, expected):
    final = settled(options | {"lens": ["boundary"]}, stated)
    assert (final["sweep"], final.get("lens")) == expected
