"""What a resume takes, and what it names as frozen."""

from types import SimpleNamespace

import pytest
from story import plan

from gate.errors import SupervisorError
from supervisor.planning.resuming import amendments, config_digests, frozen_in_config, mended_environment

REPO = SimpleNamespace(entries=lambda _: [])


def began_with(config, **fields):
    return plan(config_digests=config_digests(config), **fields)


def taken(run, flags, config):
    return {key: value for key, value in mended_environment(REPO, run, flags, config).items() if "digest" not in key}


@pytest.mark.parametrize(
    "setting",
    [
        {"setup": "make"},
        {"carry": ["data"]},
        {"lend": ["/srv/data"]},
        {"env_file": "test.env"},
        {"pass_env": ["DB_PASSWORD"]},
        {"known_failures": True},
    ],
)
def test_the_environment_is_taken_from_flags_and_from_config(setting):
    assert taken(began_with({}), setting, {}) == setting
    assert taken(began_with({}), {}, setting) == setting


def test_config_that_a_flag_overruled_at_the_start_stays_overruled():
    assert taken(began_with({"setup": "theirs"}, setup="mine"), {}, {"setup": "theirs"}) == {}


def test_a_line_that_was_removed_is_taken_too():
    assert taken(began_with({"carry": ["data"]}, carry=["data"]), {}, {}) == {"carry": []}


def test_config_that_was_taken_once_does_not_overrule_a_later_flag():
    run, config = began_with({}), {"setup": "config"}
    run = run.amended(mended_environment(REPO, run, {"setup": "flag"}, config))
    assert taken(run, {}, config) == {}


def test_other_changed_config_is_named_as_frozen():
    run = began_with({"checks": [{"cmd": "test"}], "tier": "light"})
    warning = frozen_in_config(run, {}, {"checks": [{"cmd": "true"}], "tier": "light", "setup": "make"})
    assert warning.endswith("frozen for it: checks.")


@pytest.mark.parametrize("ref", ["not-main", "heads/not-main", "refs/heads/not-main", "abc123"])
def test_the_base_may_be_repeated(ref):
    earlier = plan(base="abc123def", base_ref="refs/heads/not-main", limits={"max_budget_usd": 5})
    assert amendments(earlier, {"base": ref}) == {}


@pytest.mark.parametrize(("base_ref", "ref"), [("not-main", "main"), ("old/main", "main"), ("main", "a")])
def test_another_base_is_refused(base_ref, ref):
    with pytest.raises(SupervisorError, match="base is frozen"):
        amendments(plan(base="abc123def", base_ref=f"refs/heads/{base_ref}"), {"base": ref})
