"""`--dir`, a sub-folder's own config, and paths as people type them."""

import pytest
from harness import DONE, ending, statuses

from gate.git.repo import Repo
from supervisor import SupervisorError
from supervisor.planning import config, trust
from supervisor.planning.launch import Order
from supervisor.testing import claim, hunt, write

RUN = {"goal": "goal", "checks": ["true"]}


@pytest.fixture
def monorepo(inside):
    inside.commit({"packages/a/value.py": "wrong\n", "packages/a/[id].py": "x\n", "packages/b/other.py": "x\n"})
    return inside


def planned(project, folder="", **flags):
    order = Order(project.root / folder, "job", config.layer(RUN | flags, "flags"), consent=trust.granted)
    return order.plan(Repo.find(project.root))


@pytest.mark.parametrize(
    ("folder", "flag"), [("", "./packages/a/"), ("packages", "a"), ("packages/a", "."), ("packages/b", "packages/a")]
)
def test_dir_counts_from_here_or_from_the_root(monorepo, folder, flag):
    assert planned(monorepo, folder, dir=flag).dir == "packages/a"


@pytest.mark.parametrize("flag", ["missing", "..", "shop.py", "untracked"])
def test_a_dir_that_is_no_committed_folder_is_refused(monorepo, flag):
    (monorepo.root / "untracked").mkdir()
    with pytest.raises(SupervisorError, match=r"^dir: "):
        planned(monorepo, dir=flag)


def test_a_sub_folder_with_no_config_implies_nothing(monorepo):
    assert planned(monorepo, "packages/a").dir == ""


@pytest.mark.parametrize(("folder", "flags"), [("packages/a/deep", {}), ("", {"dir": "packages/a"})])
def test_a_sub_folders_config_is_read_over_the_roots(monorepo, folder, flags):
    own = 'tier = "light"\nenv_file = "test.env"\nmay_edit = ["test_*.py", "/tests/a.py"]\n'
    files = {"supervisor.toml": 'tier = "all-out"\nstrict = true\n', "packages/a/supervisor.toml": own}
    monorepo.commit(files | {"packages/a/deep/x": ""})
    plan = planned(monorepo, folder, **flags)
    assert (plan.dir, plan.tier, plan.strict) == ("packages/a", "light", True)
    assert plan.env_file == "packages/a/test.env"
    assert plan.may_edit == ("packages/a/**/test_*.py", "packages/a/tests/a.py")


@pytest.mark.parametrize(
    ("folder", "typed", "scope"),
    [
        ("", "./shop.py", "shop.py"),
        ("", "./packages/a/", "packages/a"),
        ("", "{root}/packages/a/[id].py", "packages/a/[id].py"),
        ("packages/a", "./value.py", "packages/a/value.py"),
        ("packages/a", "../b/*.py", "packages/b/*.py"),
        ("packages/a", "./*.py", "packages/a/*.py"),
        ("packages/a", "packages/b", "packages/b"),
        ("packages/a", "*.py", "*.py"),
    ],
)
def test_scope_takes_a_path_as_it_was_typed(monorepo, folder, typed, scope):
    assert planned(monorepo, folder, sweep="until-dry", scope=typed.format(root=monorepo.root)).scope == (scope,)


def test_checks_and_setup_run_in_the_package_and_changes_outside_it_are_named(monorepo, model):
    model.script("maker", [write("packages/a/value.py", "right\n"), write("packages/b/other.py", "y\n"), claim()])
    summary = monorepo.embed(dir="packages/a", setup="touch built", checks=["test -e built && grep right value.py"])
    assert ending(summary) == DONE
    assert any(warning.endswith("cover them: packages/b/other.py.") for warning in summary["warnings"])
    for role in ("verifier", "seeker"):
        heard = " ".join(call.text for call in model.calls if call.role == role)
        assert "- packages/b/other.py\n</changed_outside_the_package>" in heard


@pytest.mark.parametrize("command", ["sh tests/t.sh", "sh packages/a/tests/t.sh", "cd packages/a && sh tests/t.sh"])
def test_a_reproduction_runs_from_wherever_its_command_was_written_for(monorepo, model, command):
    content = 'grep right "$(dirname "$0")/../value.py"\n'
    repro = {"path": "packages/a/tests/t.sh", "content": content, "command": command}
    found = {"title": "wrong", "location": "packages/a/value.py:1", "severity": "LOW", "why": "", "repro": repro}
    model.script("hunter", hunt(found), hunt())
    assert statuses(monorepo.hunt(dir="packages/a", level="L1", checks=["true"], lens="boundary")) == ["confirmed"]
