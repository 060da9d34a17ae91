"""What passed is what was committed: stale builds, unseen source, rewritten files, and tests that test nothing."""

import sys

import pytest
from bench import with_checkouts
from harness import ADDS_UP, DONE, FIX, ending

from gate.judging import proofs
from gate.records import Reproduction
from supervisor.testing import bash, claim, write

BUILD = "mkdir -p dist && cp src/index.ts dist/index.js"


@pytest.fixture
def built(project):
    project.commit({"src/index.ts": "right\n", ".gitignore": "dist/\n*.bin\n"})
    project.sh("sh", "-c", rf"{BUILD}; printf 'right\0' > app.bin")
    return project


def test_a_carried_build_of_changed_source_needs_a_person(built, model):
    model.script("maker", [write("src/index.ts", "right, surely\n"), claim()])
    summary = built.embed(carry=["dist"], checks=["grep -q right src/index.ts dist/index.js", "test -e dist"])
    assert ending(summary) == ("needs-human", "human-required") and not summary["sealed_commit"]
    assert "need dist" in summary["detail"] and "`setup`" in summary["detail"]
    assert "dist is not a stale build" in built.cli("accept", "job").stdout
    assert ending(built.embed(resume=True)) == DONE


@pytest.mark.parametrize(
    ("check", "outcome"),
    [("grep -q right app.bin", "needs-human"), ("grep -q right app.bin && grep -q right src/index.ts", "done")],
    ids=["source-unseen", "source-seen"],
)
def test_a_carried_binary_of_another_name_is_a_suspect_only_if_no_check_sees_the_source(built, model, check, outcome):
    model.script("maker", [write("src/index.ts", "right, surely\n"), claim()])
    assert built.embed(carry=["app.bin"], checks=[check])["outcome"] == outcome


def test_a_carried_build_that_the_check_makes_again_holds_nothing_up(built, model):
    model.script("maker", [write("src/index.ts", "right, surely\n"), claim()])
    assert ending(built.embed(carry=["dist"], checks=[f"{BUILD} && grep -q right dist/index.js"])) == DONE


def test_source_that_no_check_sees_is_a_lead_in_each_package_and_language(project, model):
    others = [write(path, "limit = 1\n") for path in ("app.js", "tools/limits.py", "read/limits.py")]
    model.script("maker", [*others, *FIX])
    leads = project.embed(checks=[ADDS_UP, "! grep -rs unloadable read"])["leads"]
    assert [lead["location"] for lead in leads if lead["kind"] == "unseen"] == ["app.js:1", "tools/limits.py:1"]


def test_the_maker_gets_the_diff_of_a_tracked_file_that_a_check_regenerates(project, model):
    project.commit({"schema": "one\n", "generated": "one\n", "stamp": ""})
    model.script("maker", [write("schema", "two\n"), claim()], [bash("cp schema generated"), claim()])
    summary = project.embed(checks=["cp schema generated; date +%N > stamp"])
    assert (ending(summary), summary["passes"], project.show("generated")) == (DONE, 2, "two\n")
    told = model.turns("maker")[1].text.rpartition("<gate_output>")[2]
    assert "-one\n+two" in told and "a/stamp" not in told


@pytest.mark.parametrize(
    ("assertion", "result"),
    [
        ("self.assertEqual(1, 2)", "invalid"),
        ("self.assertEqual(run([sys.executable, 'cli.py']).returncode, 0)", "failed"),
        ("self.assertIn(b'ok', run([sys.executable, 'cli.py'], capture_output=True).stdout)", "failed"),
        ("self.assertEqual(open('rates.json').read(), '2')", "failed"),
    ],
    ids=["no-product", "exit-code", "output", "accused-data"],
)
def test_a_reproduction_must_depend_on_the_product(project, assertion, result):
    project.commit({"cli.py": "import shop\n\nshop.average([])\n", "rates.json": "1"})
    test = "import sys, unittest\nfrom subprocess import run\n\n\nclass T(unittest.TestCase):\n    def test_it(self):\n"
    command = f"{sys.executable} -m unittest test_bug"
    repro = Reproduction(path="test_bug.py", content=f"{test}        {assertion}\n", command=command)
    trial = with_checkouts(
        project, "true", lambda checkouts, commit: proofs.prove(checkouts, commit, repro, "rates.json")
    )
    assert trial.result == result, trial.why
