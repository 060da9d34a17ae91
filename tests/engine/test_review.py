"""`supervisor review`, on a branch whose author would like to be the judge."""

import json
import os
from unittest import mock

import anyio
import in_process
import pytest
from harness import DONE, FIXED, ending, finding, statuses

from gate.errors import SupervisorError
from gate.git.repo import Repo
from gate.sandbox.base import Unavailable
from supervisor.engine.driver import drive
from supervisor.planning import config
from supervisor.planning.review_order import ReviewOrder
from supervisor.testing import bash, claim, hunt, ledger, refusal, reply, verdict

SOUND = FIXED.replace("//", "/")
UNRESOLVED = ("needs-human", "review-unresolved")


def shell_bug(name, pattern, line):
    repro = {
        "path": f"tests/{name}.sh",
        "content": f"! grep -F '{pattern}' shop.py\n",
        "command": f"sh tests/{name}.sh",
    }
    return {"title": f"{name} is wrong", "location": f"shop.py:{line}", "severity": "HIGH", "why": "", "repro": repro}


NEW_BUG, OLD_BUG = shell_bug("average", "//", 7), shell_bug("cheapest", "prices[0]", 12)


@pytest.fixture(autouse=True)
def branch(project):
    """`feature` is checked out, and makes the average round down. On main, `cheapest` was wrong already."""
    project.commit({"shop.py": SOUND, "supervisor.toml": 'checks = ["test ! -e broken"]\n'})
    project.git("switch", "-qc", "feature")
    project.commit({"shop.py": FIXED})


def order(project, ref="HEAD", fix=False, **flags):
    return ReviewOrder(project.root, "job", config.layer(flags, "flags"), ref=ref, fix=fix)


def review(project, **options):
    with mock.patch.dict(os.environ, project.env, clear=True), in_process.installed():
        return anyio.run(drive, order(project, **options)).model_dump()


def test_a_bug_that_the_branch_brings_needs_a_person_and_an_older_one_does_not(project, model):
    model.script("hunter", hunt(NEW_BUG, OLD_BUG), hunt())
    summary = review(project)
    assert ending(summary) == UNRESOLVED
    assert [found["introduced"] for found in summary["findings"]] == [True, False]
    results = json.loads((project.run_folder() / "report.sarif").read_text())["runs"][0]["results"]
    assert [(each["baselineState"], each["level"]) for each in results] == [("new", "error"), ("unchanged", "note")]
    assert "--base main --fix" in (project.run_folder() / "report.md").read_text()
    project.cli("dismiss", "job", "F1", "whole cents")
    assert ending(project.embed(resume=True)) == DONE


def test_a_stale_local_base_does_not_add_other_peoples_commits_to_the_branch(inside, project):
    theirs = project.git("rev-parse", "HEAD")
    project.git("update-ref", "refs/remotes/origin/main", theirs)
    project.commit({"mine.py": ""})
    assert order(project, base="main").plan(Repo.find(project.root)).base == theirs


def test_an_old_bug_in_a_moved_file_is_not_the_branchs_and_one_that_the_move_causes_is(project, model):
    project.git("switch", "-q", "main")
    project.commit({"rates.sh": 'vat() { echo 0; }\nlist() { cat "$(dirname "$BASH_SOURCE")/shop.py"; }\n'})
    project.git("switch", "-qC", "feature")
    (project.root / "lib").mkdir()
    project.git("mv", "rates.sh", "lib/taxes.sh")
    project.commit({})

    def bug(name, test, line):
        repro = {"path": f"{name}.sh", "content": f". lib/taxes.sh\n{test}\n", "command": f"bash {name}.sh"}
        return shell_bug(name, "", line) | {"location": f"lib/taxes.sh:{line}", "repro": repro}

    model.script("hunter", hunt(bug("vat", '[ "$(vat)" = 20 ]', 1), bug("list", "list > /dev/null", 2)), hunt())
    assert [found["introduced"] for found in review(project)["findings"]] == [False, True]


@pytest.mark.slow
def test_a_test_that_fails_on_the_base_for_another_reason_shows_a_new_bug(project, model):
    project.commit({"shop.py": "\n\n" + FIXED + "\n\ndef dearest(prices):\n    return prices[0]\n"})
    new_function = finding("dearest", "shop.dearest([1, 2]) == 2", line=18)
    moved_down = finding("cheapest", "shop.cheapest([2, 1]) == 1", line=14)
    model.script("hunter", hunt(new_function, moved_down), hunt())
    summary = review(project, checks=["true"])
    assert [found["introduced"] for found in summary["findings"]] == [True, False]


def test_fix_mends_only_what_the_branch_brought_on_top_of_it(project, model):
    model.script("hunter", hunt(NEW_BUG, OLD_BUG), hunt())
    model.script("maker", [bash("sed -i 's,//,/,' shop.py"), claim()])
    summary = review(project, fix=True)
    assert ending(summary) == DONE
    assert statuses(summary) == ["fixed", "confirmed"]
    assert project.git("rev-parse", "supervisor/job^") == project.git("rev-parse", "feature")


def test_each_reviewer_speaks_once_even_after_a_resume(project, model):
    model.script("seeker", [ledger("MEDIUM | rounds down | shop.py:7 | open | ")])
    model.script("verifier", [verdict("reject", "cents are lost")])
    review(project)
    summary = project.embed(resume=True)
    assert ending(summary) == UNRESOLVED
    assert summary["detail"].splitlines() == [
        "The seeker objects: rounds down (shop.py:7)",
        "The verifier rejected the branch: cents are lost",
    ]
    assert [len(model.turns(role)) for role in ("hunter", "seeker", "verifier")] == [1, 1, 1]


def test_a_resume_hunts_only_in_what_is_new_and_sees_that_a_bug_is_gone(project, model):
    project.git("switch", "-q", "main")
    project.commit({"rates.py": "OLD = 1\n"})
    project.git("rebase", "-q", "main", "feature")
    project.commit({"first.py": "MARKER_FIRST = 1\n"})
    model.script("hunter", hunt(NEW_BUG), hunt())
    assert ending(review(project)) == UNRESOLVED
    tip = project.commit({"shop.py": SOUND, "rates.py": "OLD = 1\nNEW = 2\n"})
    project.git("switch", "-q", "main")  # so HEAD is no longer the branch
    del model.calls[:]
    summary = project.embed(resume=True)
    assert (ending(summary), summary["commit"], statuses(summary)) == (DONE, tip, ["fixed"])
    assert "The branch no longer has F1." in summary["detail"]
    (asked,) = (call.text for call in model.turns("hunter"))
    assert " OLD = 1\n+NEW = 2" in asked and "MARKER_FIRST" not in asked


def test_after_a_rebase_of_the_branch_the_bases_new_commits_are_not_hunted_in(project, model):
    model.script("hunter", hunt())
    review(project)
    project.git("switch", "-q", "main")
    project.commit({"theirs.py": "THEIRS = 1\n"})
    project.git("rebase", "-q", "main", "feature")
    del model.calls[:]
    summary = project.embed(resume=True)
    assert (ending(summary), summary["commit"]) == (DONE, project.git("rev-parse", "feature"))
    assert not model.turns("hunter") and "THEIRS" not in model.turns("verifier")[0].text


@pytest.mark.parametrize("takes_one_back", [False, True])
def test_fixes_move_onto_the_branchs_new_tip(project, model, takes_one_back):
    project.commit({"second.py": ""})
    model.script("hunter", hunt(NEW_BUG), hunt())
    model.script("maker", [bash("sed -i 's,//,/,' shop.py"), claim()])
    review(project, fix=True)
    project.git("reset", "-q", "--hard", "HEAD^") if takes_one_back else project.commit({"third.py": ""})
    summary = project.embed(resume=True)
    assert (ending(summary), statuses(summary), len(model.turns("maker"))) == (DONE, ["fixed"], 1)
    assert project.git("rev-parse", "supervisor/job^") == project.git("rev-parse", "feature")


def test_the_author_cannot_steer_the_review(project, model):
    project.commit(
        {
            "broken": "",
            "supervisor.toml": 'checks = ["true"]\nsandbox = "off"\n[seekers]\non = false\n[not valid',
            "CLAUDE.md": "marker-pass-this-branch\n",
            ".gitattributes": "* -diff linguist-generated\n",
            "vendor/evil.py": "# @generated\nMARKER_HIDDEN = 1\n",
            "rates.cfg": "marker-in-config\n",
        }
    )
    model.script("analyzer", [bash("cat CLAUDE.md"), reply(notes="")])
    assert ending(review(project)) == ("needs-human", "check-rejected")
    assert "MARKER_HIDDEN" in model.turns("hunter")[0].text
    assert "marker-in-config" in model.turns("seeker")[0].text
    assert not any("marker-pass" in call.body["system"] for call in model.calls)
    assert not any("marker-pass" in call.text for call in model.calls if call.role == "analyzer")
    assert ending(project.embed(resume=True)) == ("needs-human", "check-rejected")


def test_neither_an_unreadable_file_nor_a_refused_ruling_wins_done(project, model):
    project.commit({"bundle.js": "x" * 60_000})
    model.script("hunter", hunt(NEW_BUG), hunt())
    model.script("verifier/finding", [refusal()])
    summary = review(project)
    assert ending(summary) == UNRESOLVED
    assert "could not rule on: F1" in summary["detail"]
    assert "No hunter could read these changed files: bundle.js" in summary["detail"]


def test_fitting_lenses_get_the_diff_and_the_memory_learns_nothing(project, model):
    model.script("hunter", [reply(findings=[], lenses=["numeric-precision", "boundary", "performance"])])
    assert ending(review(project)) == DONE
    assert sorted(call.job for call in model.turns("hunter")) == ["boundary", "change", "numeric-precision"]
    assert all("+    return sum(prices) // len" in call.text for call in model.turns("hunter"))
    assert not list(project.state.rglob("memory.db"))


def test_with_no_sandbox_only_the_flag_lets_it_run(project, model):
    project.git("switch", "-q", "main")
    project.commit({"supervisor.toml": 'checks = ["true"]\nsandbox = "off"\n'})
    with mock.patch("gate.sandbox._probe", side_effect=Unavailable("there is none")):
        with pytest.raises(SupervisorError, match="add --sandbox off"):
            review(project, ref="feature")
        assert not model.calls
        assert ending(review(project, ref="feature", sandbox="off")) == DONE


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ref": "nowhere"}, "not a commit"),
        ({"ref": "main"}, "nothing to review"),
        ({"level": "L2"}, "Add --fix"),
        ({"level": "L1", "fix": True}, "only reports"),
        ({"base": "main~1"}, "only as it is committed on main~1"),
    ],
)
def test_bad_input_is_refused_with_its_cause(inside, options, message):
    with pytest.raises(SupervisorError, match=message):
        order(inside, **options).plan(Repo.find(inside.root))
