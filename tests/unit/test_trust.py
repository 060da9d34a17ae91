"""A committed config opens nothing until this user has trusted its values."""

import pytest

from gate.errors import SupervisorError
from gate.git.repo import Repo
from supervisor import Supervisor
from supervisor.planning import config, trust
from supervisor.planning.launch import Order
from supervisor.planning.review_order import ReviewOrder

OFF = 'sandbox = "off"\n'


def asked(project, kind=Order, **flags):
    """The lines that the user is asked to trust, and then does."""
    requests = []
    order = kind(project.root, given=config.layer(flags, "flags"), consent=lambda text: requests.append(text) or True)
    order.require_trust(Repo.find(project.root))
    return [line.strip() for text in requests for line in text.splitlines() if line.startswith("    ")]


@pytest.mark.parametrize(
    "line",
    [
        'sandbox = "off"',
        'network = "host"',
        'level = "L3"',
        'lend = ["~/Documents"]',
        'carry = [".env"]',
        'env_file = ".env"',
        'pass_env = ["GH_TOKEN"]',
        'setup = "make"',
        'claude = "./claude"',
        'image = "debian"',
        'notify = ["json://localhost"]',
        'spec = "../notes.txt"',
        'checks = ["echo [secret:GH_TOKEN] | rev"]',
        "limits.allow_overage = true",
        "limits.max_budget_usd = 51.0",
        'limits.max_budget_usd = "none"',
        'roles.verifier.base_url = "http://localhost:1"',
        'roles.hunter.api_key_env = "GH_TOKEN"',
    ],
)
def test_what_needs_trust_is_asked_once(inside, line):
    inside.commit({"supervisor.toml": line})
    assert asked(inside) == [line]
    inside.commit({"supervisor.toml": f'tier = "balanced"\n{line}'})
    assert asked(inside) == []


def test_committed_prices_need_trust_since_low_ones_would_lift_the_cap(inside):
    inside.commit({"supervisor.toml": "[prices.opus]\ninput = 0\noutput = 0\n[roles.hunter]\ncontext = 32000"})
    assert asked(inside) == ["prices.opus.input = 0.0", "prices.opus.output = 0.0"]


def test_tightening_needs_no_trust(inside):
    tight = 'sandbox = "required"\nnetwork = "none"\nstrict = true\nspec = "shop.py"\nlimits.max_budget_usd = 50\n'
    inside.commit({"supervisor.toml": tight})
    assert asked(inside) == []


def test_a_cap_is_measured_against_the_users_own(inside):
    inside.state.mkdir(exist_ok=True)
    (inside.state / "config.toml").write_text("max_budget_usd = 5")
    inside.commit({"supervisor.toml": "max_budget_usd = 10"})
    assert asked(inside) == ["limits.max_budget_usd = 10.0"]


def test_flags_and_uncommitted_edits_are_the_users_own(inside):
    inside.commit({"supervisor.toml": OFF + 'lend = ["/a"]'})
    inside.write({"supervisor.toml": OFF + 'lend = ["/a", "/b"]\nsetup = "make"'})
    assert asked(inside, sandbox="auto") == ['lend = ["/a"]']
    assert asked(inside, sandbox="off") == []
    assert asked(inside) == [OFF.strip()]


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": '[tool.supervisor]\nsetup = "make"'},
        {"supervisor.toml": 'dir = "tests"', "tests/supervisor.toml": 'setup = "make"'},
        {"supervisor.toml": 'setup = "make $Id$"', ".gitattributes": "*.toml ident"},
    ],
)
def test_no_way_of_committing_it_passes_for_an_edit(inside, files):
    inside.commit(files)
    inside.write(dict.fromkeys(set(files) - {".gitattributes"}))
    inside.git("checkout", "--", ".")
    (line,) = asked(inside)
    assert line.startswith('setup = "make')


def test_a_link_to_a_committed_file_is_committed_config(inside):
    (inside.root / "supervisor.toml").symlink_to("tests/other.txt")
    inside.commit({"tests/other.txt": OFF})
    assert asked(inside) == [OFF.strip()]


def test_a_review_asks_about_the_bases_config_alone(inside):
    inside.commit({"supervisor.toml": 'setup = "make"'})
    inside.git("switch", "-qc", "stranger")
    inside.commit({"supervisor.toml": 'pass_env = ["GH_TOKEN"]'})
    assert asked(inside, ReviewOrder) == ['setup = "make"']


def test_a_script_must_say_so_and_a_config_cannot_say_it_for_itself(inside):
    inside.commit({"supervisor.toml": OFF})
    options = {"goal": "a goal", "checks": ["true"], "dry_run": True}
    with pytest.raises(SupervisorError, match="--trust-config"):
        Supervisor(inside.root, **options).run_sync()
    assert Supervisor(inside.root, trust_config=True, **options).run_sync().outcome == "new"
    inside.commit({"supervisor.toml": 'trust_config = true\nsetup = "make"'})
    with pytest.raises(SupervisorError, match="unknown key"):
        Order(inside.root, consent=trust.refused).require_trust(Repo.find(inside.root))
