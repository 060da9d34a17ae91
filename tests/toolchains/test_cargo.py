"""cargo and nextest have an inventory with no configuration, on the real tools."""

import os
from pathlib import Path

import bench
import pytest
from tools import needs

UNREACHED = "it failed before it reached the code"


@pytest.fixture
def crate(project):
    needs(project, "cargo")
    project.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
    project.commit(
        {
            ".gitignore": "target/\nCargo.lock\n",
            "Makefile": "test:\n\tcargo test -q -- --test-threads 1\n",
            "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
            "src/lib.rs": "mod sums;\npub fn die() { std::process::abort() }\n",
            "src/sums.rs": '#[test]\nfn halves() { panic!("wrong") }\n#[test]\n#[ignore = "slow"]\nfn rounds() {}\n',
            "tests/outside.rs": "#[test]\nfn works() {}\n",
        }
    )
    return project


def test_quiet_cargo_behind_make_names_every_test(crate):
    inventory = bench.run(crate, "make test").inventory
    halves, rounds = "shop (src/lib.rs)::sums::halves", "shop (src/lib.rs)::sums::rounds"
    works = "outside (tests/outside.rs)::works"
    assert inventory.tests == {halves: "failed", rounds: "skipped", works: "passed"}
    assert inventory.files == {halves: "src/sums.rs", rounds: "src/sums.rs", works: "tests/outside.rs"}
    assert inventory.skip_reasons == {rounds: "slow"}


def test_nextest_names_every_test(crate):
    needs(crate, "cargo-nextest")
    inventory = bench.run(crate, "cargo nextest run").inventory
    expected = {"shop::sums::halves": "failed", "shop::sums::rounds": "skipped", "shop::outside::works": "passed"}
    assert inventory.tests == expected
    assert inventory.files["shop::sums::halves"] == "src/sums.rs"
    assert inventory.reasons == {"shop::sums::halves": "wrong"}


@pytest.mark.parametrize(
    ("command", "chosen"),
    [("cargo test", "outside (tests/outside.rs)::works"), ("cargo nextest run", "shop::outside::works")],
)
def test_cargo_runs_only_the_chosen_tests(crate, command, chosen):
    needs(crate, "cargo-nextest")
    inventory = bench.run(crate, command, only=[chosen]).inventory
    assert (inventory.passed, inventory.failing) == ([chosen], [])


@pytest.mark.parametrize("command", ["cargo test >/dev/null", "cargo nextest run --fail-fast"])
def test_cargo_goes_on_past_a_failure(crate, command):
    needs(crate, "cargo-nextest")
    assert sorted(bench.past_failures(crate, command).tests.values()) == ["failed", "passed", "skipped"]


def test_a_cargo_target_that_names_no_test_cannot_hide_behind_a_known_failure(crate):
    manifest = (crate.root / "Cargo.toml").read_text() + '[[test]]\nname = "own"\nharness = false\n'
    crate.commit({"Cargo.toml": manifest, "tests/own.rs": "fn main() { std::process::exit(1) }\n"})
    assert bench.past_failures(crate, "cargo test").uncollected == ("own (tests/own.rs)",)


@pytest.mark.parametrize(("body", "verdict"), [("shop::die()", "failed"), ("nothing()", UNREACHED)])
def test_a_rust_reproduction_may_crash_but_must_compile(crate, body, verdict):
    assert bench.trial(crate, "cargo test --test bug", "tests/bug.rs", f"#[test]\nfn bug() {{ {body} }}\n") == verdict
