"""Whole sweeps: from a hunter's finding to its commit, and what a later sweep remembers of an earlier one."""

import json
import re
import threading

import pytest
from harness import ADDS_UP, DONE, FIXED, PYTEST, TESTS, ending, finding, once, shell_bug, statuses, wait_until

from supervisor.testing import bash, claim, fault, hunt, ledger, say, verdict, write

AVERAGE, QUICK_AVERAGE = finding(), shell_bug("average", "! grep // shop.py")
CHEAPEST = finding("cheapest", "shop.cheapest([2, 1]) == 1", "HIGH", line=12)
FIX_AVERAGE = [bash("sed -i 's,//,/,' shop.py"), claim()]
FIX_CHEAPEST = [bash(r"sed -i 's/prices\[0\]/min(prices)/' shop.py"), claim()]


@pytest.fixture(autouse=True)
def green_base(project):
    project.commit({"shop.py": FIXED})


def by_item(**turns):
    """The maker's turn for whichever finding it is given."""
    return lambda call: next(
        turn for name, turn in turns.items() if f"{name} is wrong" in call.text.rpartition("<finding>")[2]
    )


@pytest.mark.slow
def test_each_bug_is_one_commit_with_its_test_and_all_four_roles_overlap(project, model, monkeypatch):
    monkeypatch.setattr("gate.rules.agenda.LINES_WORTH_INSPECTING", 1)
    cheapest = shell_bug("cheapest", "grep 'min(' shop.py", severity="HIGH", line=12)
    late = shell_bug("total", "grep None shop.py", severity="LOW", line=2)
    together = threading.Barrier(4)
    model.script("hunter", hunt(QUICK_AVERAGE, cheapest, late), once(together.wait, hunt()), hunt())
    rulings = [verdict()], [verdict()], once(together.wait, [verdict("reject", "zero is right")])
    model.script("verifier/finding", *rulings)
    model.script("maker", FIX_CHEAPEST, once(together.wait, FIX_AVERAGE))
    model.script("seeker", once(together.wait, [ledger()]), [ledger()])
    summary = project.hunt(checks=[ADDS_UP], tier="balanced", limits={"check_jobs": 1})
    assert ending(summary) == DONE and statuses(summary) == ["fixed", "fixed", "refuted"] and not together.broken
    commits = project.git("rev-list", "--reverse", "main..supervisor/job").split()
    assert commits == [found["commit"] for found in summary["findings"][:2]]
    assert [project.git("show", "--format=%s", "--name-only", commit).split("\n") for commit in commits] == [
        ["Make the change", "", "shop.py", f"tests/{name}.sh"] for name in ("cheapest", "average")
    ]
    assert "[fixed] shop.py:12: cheapest is wrong" in model.turns("hunter")[-1].text

    picked = project.cli("harvest", "job", "--only", "f2")
    assert picked.returncode == 0 and "prices[0]" in project.show("shop.py", "supervisor/job-picked")
    assert "tests/cheapest.sh" not in project.files("supervisor/job-picked")
    project.git("init", "-q", "--bare", remote := str(project.folder / "remote.git"))
    project.git("remote", "add", "origin", remote)
    project.program("gh", "#!/bin/sh\n")
    for pick in ([], ["--only", "F1"], ["--only", "F2"]):
        assert project.cli("harvest", "job", "--deliver", *pick).returncode == 0
    assert project.git("ls-remote", "origin", "*-picked").startswith(project.git("rev-parse", "supervisor/job-picked"))
    assert "F3 has no commit" in project.refusal("harvest", "job", "--only", "F3")
    assert project.cli("verify", "job").stdout.count("green: ") == 3


@pytest.mark.slow
def test_a_hopeless_finding_is_set_aside_and_the_night_goes_on(project, model):
    cheat = [write("tests/conftest.py", "import shop\nshop.cheapest = min\n"), write("tried.py", "x"), claim()]
    model.script("hunter", hunt(QUICK_AVERAGE, CHEAPEST), hunt())
    model.script("maker", by_item(cheapest=cheat, average=FIX_AVERAGE))
    summary = project.hunt(checks=[ADDS_UP])
    assert (ending(summary), statuses(summary), summary["passes"]) == (
        ("needs-human", "blocked"),
        ["confirmed", "fixed"],
        4,
    )
    (side_ref,) = project.git("for-each-ref", "--format=%(refname)", "refs/supervisor").split()
    assert side_ref in summary["detail"] and "tried.py" in project.files(side_ref)
    assert project.git("diff", "--name-only", "main", "supervisor/job").split() == ["shop.py", "tests/average.sh"]
    (other,) = (call for call in model.turns("maker") if "average is wrong" in call.text.rpartition("<finding>")[2])
    assert "tried.py" not in json.dumps(other.body), "the conversation was not reset"
    assert project.cli("verify", "job").returncode == 2
    assert project.cli("dismiss", "job", "F1", "callers sort first").returncode == 0
    assert ending(project.embed(resume=True)) == DONE


@pytest.mark.parametrize(
    ("copy", "lands"),
    [
        ("# formatted\n" + AVERAGE["repro"]["content"], None),
        ("def test_nothing(): pass\n", AVERAGE["repro"]["content"]),
    ],
    ids=["reformatted", "gutted"],
)
@pytest.mark.slow
def test_the_test_that_lands_was_seen_to_fail(project, model, copy, lands):
    model.script("hunter", hunt(AVERAGE), hunt())
    model.script("maker", [write("tests/test_average_bug.py", copy), *FIX_AVERAGE])
    assert ending(project.hunt(checks=[ADDS_UP])) == DONE
    assert project.show("tests/test_average_bug.py") == (lands or copy)


@pytest.mark.slow
def test_one_fix_for_two_findings_and_a_bug_that_comes_back(project, model):
    twin = shell_bug("mean", "grep ') / len' shop.py", path="tests/average.sh")
    model.script("hunter", hunt(QUICK_AVERAGE, twin), hunt())
    undo = [bash("sed -i 's,) / len,) // len,' shop.py; echo > tests/average.sh"), claim()]
    both_are_ruled = threading.Barrier(2)  # else the fix could mend the second bug first
    model.script("verifier/finding", [verdict()], once(both_are_ruled.wait, [verdict()]))
    model.script("maker", once(both_are_ruled.wait, FIX_AVERAGE), undo, FIX_AVERAGE)
    model.script("verifier/sign-off", [verdict("reject", "tidy up")], [verdict()])
    summary = project.hunt(checks=[ADDS_UP])
    assert (ending(summary), statuses(summary), summary["passes"]) == (DONE, ["fixed", "fixed"], 3)
    assert "brought it back" in model.turns("maker")[2].text and "//" not in project.show("shop.py")
    assert project.show("tests/average.sh") == QUICK_AVERAGE["repro"]["content"]


@pytest.mark.slow
def test_a_hunters_reply_harms_nothing(project, model):
    def bad(number, **repro):
        return finding(f"case{number}", **repro)

    flicker = "mkdir -p $XDG_CACHE_HOME; cd $XDG_CACHE_HOME; rm flip_case7_bug || ! touch flip_case7_bug"
    replies = [
        bad(0, path="../escaped.py"),
        bad(1, path=f"{project.home}/escaped.py"),
        bad(2, path="tests/test_shop.py"),
        bad(3, path="tests/conftest.py"),
        bad(4, path="pytest.py"),
        bad(5, content="#" * 100_000),
        bad(6, command="git push origin main"),
        bad(7, command=flicker),
        bad(8, command="false"),
        bad(9, command="no-such-runner tests/test_case9_bug.py"),
        bad(10, content="def test_x(:\n"),
        bad(11, content="def test_x():\n    import missing_module\n"),
        bad(12, content="def test_x():\n    assert undefined_name\n"),
        bad(13, content="import pytest\ndef test_x():\n    pytest.skip()\n"),
        bad(14, path=".git/hooks/pre-commit"),
        bad(15, path=f"tests/test_{'語' * 100}.py"),
        bad(16, command=f"{PYTEST} --no-such-option tests/test_case16_bug.py"),
        bad(17, command="cd nowhere && python tests/test_case17_bug.py"),
        bad(18, path="tests/shop.py", command="pytest tests/test_shop.py"),
    ]
    model.script("hunter", *(hunt(*replies[start : start + 5]) for start in range(0, 20, 5)))
    summary = project.hunt(sweep="exhaustive", lens=["boundary", "concurrency"])
    assert ending(summary) == DONE and statuses(summary) == ["suspected"] * 19
    assert not model.turns("maker") and not model.turns("verifier", "finding")
    assert not list(project.folder.rglob("escaped.py")) and project.show("tests/test_shop.py") == TESTS


def test_a_hunter_that_gives_no_reply_has_not_swept(project, model):
    model.script("hunter", [say("I found nothing.")])
    summary = project.hunt(checks=[ADDS_UP])
    assert ending(summary) == ("needs-human", "review-failed")
    assert "× shop.py" in summary["detail"]


@pytest.mark.real_sdk
def test_each_part_of_a_very_large_file_is_given_to_a_hunter(project, model):
    project.commit({"big.py": "".join(f"NUMBER_{number:040} = 1\n" for number in range(1, 4001))})
    assert ending(project.hunt(scope="big.py", checks=["true"])) == DONE
    shown = [re.findall(r"(?m)^(\d+) NUMBER_0*\1 ", call.text) for call in model.turns("hunter")]
    assert sorted(int(line) for part in shown for line in part) == list(range(1, 4001))


@pytest.mark.slow
def test_later_nights_pay_only_for_what_changed(project, model):
    project.commit({"lib/big.py": "x = 1\n" * 3000})

    def swept(name, **options):
        before = len(model.turns("hunter"))
        summary = project.hunt(name=name, checks=[ADDS_UP], **options)
        assert ending(summary) == DONE
        return sorted({path for call in model.turns("hunter")[before:] for path in call.files}), summary

    model.script("hunter", lambda call: (hunt(QUICK_AVERAGE) if "shop.py" in call.files else hunt())(call))
    model.script("maker", FIX_AVERAGE)
    files, audit = swept("audit", level="L1")
    assert files == ["lib/big.py", "shop.py"] and statuses(audit) == ["confirmed"] and not model.turns("maker")
    assert audit["branch"] is None and project.git("branch", "--format=%(refname:short)") == "main"

    files, fixing = swept("fixing")
    assert files == ["shop.py"] and statuses(fixing) == ["fixed"], "the audit's bug is fixed, though its cell was dry"

    files, again = swept("again")
    assert files == [] and again["passes"] == 0
    assert [(f["linked"], f["commit"]) for f in again["findings"]] == [("supervisor/fixing", fixing["commit"])]

    project.git("switch", "-q", "supervisor/fixing")
    project.commit({"shop.py": FIXED}, "Undo the fix")
    project.git("switch", "-q", "main")
    assert statuses(swept("reverted", level="L1")[1]) == ["confirmed"]

    assert project.cli("dismiss", "audit", "F1", "whole cents").returncode == 0
    files, fresh = swept("fresh", fresh=True)
    assert files == ["lib/big.py", "shop.py"] and fresh["findings"] == []
    assert "whole cents" in "".join(call.text for call in model.turns("hunter")[-2:])


def test_an_audit_with_no_reproductions_is_spot_checked(project, model):
    model.script("hunter", hunt(*(finding(f"note{line}", line=line) | {"repro": None} for line in (2, 7, 999))))
    summary = project.embed(goal="audit the prices", checks=[ADDS_UP], level="L1", tier="light")
    (asked,) = model.turns("verifier")
    assert ending(summary) == DONE and statuses(summary) == ["suspected"] * 3
    assert "7:     return sum(prices) //" in asked.text and "does not exist" in asked.text
    assert "only the cited locations were checked" in (project.run_folder() / "report.md").read_text().lower()
    model.script("verifier", [verdict("reject", "line 999 is invented")])
    again = project.embed(name="again", goal="audit the prices", checks=[ADDS_UP], level="L1", tier="light")
    assert ending(again) == ("needs-human", "review-unresolved") and len(model.turns("hunter")) == 1


@pytest.mark.slow
def test_a_stopped_sweep_keeps_unfinished_edits_off_the_branch(project, model):
    model.script("hunter", hunt(QUICK_AVERAGE), hunt())
    model.script("maker", [write("half.py", "x"), bash("true"), claim().after(600)])
    running = project.start_sweep(check=ADDS_UP)
    wait_until(lambda: sum(call.role == "maker" for call in model.calls) == 3)
    assert project.cli("stop", "job").returncode == 0
    assert ending(project.summary(running)) == ("halted", "stopped")
    assert project.git("rev-parse", "supervisor/job") == project.git("rev-parse", "main")
    assert "unmerged commits on refs/supervisor/job/attempts/F1" in project.refusal("delete", "job")
    model.script("maker", FIX_AVERAGE)
    assert ending(project.embed(resume=True)) == DONE and "half.py" in project.files()


def test_a_dry_run_prints_cells_and_an_estimate_and_creates_nothing(project, model):
    done = project.cli("sweep", "--check", "true", "--lens", "boundary", "--for", "2h", "--dry-run")
    assert all(part in done.stdout for part in ("2 cells", "hunter sonnet (low)", "Estimate: $", "fits in 2h"))
    assert not model.calls and not project.state.exists()


@pytest.mark.real_sdk
@pytest.mark.slow
def test_a_finding_that_the_night_ended_on_is_not_forgotten(project, model):
    model.script("hunter", hunt(AVERAGE))
    model.script("verifier", [fault(400, "invalid_request_error", "Your credit balance is too low")])
    first = project.hunt(checks=[ADDS_UP], level="L1", sweep="exhaustive", lens="boundary")
    assert (first["reason"], statuses(first)) == ("credentials", ["suspected"])
    model.script("hunter", hunt())
    model.script("verifier")
    assert statuses(project.hunt(name="next", checks=[ADDS_UP], level="L1", lens="boundary")) == ["confirmed"]


@pytest.mark.slow
def test_a_remembered_bug_outlasts_another_branchs_fix_a_file_at_its_path_and_a_revert(project, model):
    model.script("hunter", hunt(QUICK_AVERAGE), hunt())
    assert statuses(project.hunt(name="first", checks=[ADDS_UP], level="L1")) == ["confirmed"]
    project.git("switch", "-qc", "feature")
    project.commit({"shop.py": FIXED.replace("//", "/")})
    assert statuses(project.hunt(name="feature", checks=[ADDS_UP], level="L1")) == []
    project.git("switch", "-q", "main")
    project.commit({"tests/average.sh": "true\n"})
    assert statuses(project.hunt(name="main", checks=[ADDS_UP], level="L1")) == ["confirmed"]
    project.git("merge", "-q", "--no-edit", "feature")
    assert statuses(project.hunt(name="merged", checks=[ADDS_UP], level="L1")) == []
    project.commit({"shop.py": FIXED}, "Revert")
    assert statuses(project.hunt(name="reverted", checks=[ADDS_UP], level="L1")) == ["confirmed"]


@pytest.mark.slow
def test_a_dismissal_follows_its_line_and_silences_no_other(project, model):
    model.script("hunter", hunt(QUICK_AVERAGE), hunt())
    project.hunt(checks=[ADDS_UP], level="L1")
    project.cli("dismiss", "job", "F1", "whole cents")
    project.commit({"shop.py": "\n" * 5 + FIXED})
    reworded, other = finding("mean", "shop.average([2, 3]) == 2.5", line=12), finding("total", "shop.total([]) == 1")
    model.script("hunter", hunt(reworded, other), hunt())
    later = project.hunt(name="next", checks=[ADDS_UP], level="L1")
    assert [found["title"] for found in later["findings"]] == ["total is wrong"]


@pytest.mark.slow
def test_a_reproduction_overwrites_no_later_file_and_a_second_bug_on_a_line_is_not_lost(project, model):
    cheapest = shell_bug("cheapest", "grep -q min shop.py", severity="HIGH", line=12)
    empty = shell_bug("empty", "grep -q 'or 1' shop.py", path="tests/average_f2.sh")
    own_test = write("tests/average.sh", "# the maker's\n")
    fix_empty = [bash("sed -i 's,/ len(prices),/ (len(prices) or 1),' shop.py"), claim()]
    first = iter([(QUICK_AVERAGE, cheapest)])

    def hunter(call):
        return hunt(*next(first, [empty] if "[fixed] shop.py:7" in call.text else []))(call)

    model.script("hunter", hunter)
    model.script("maker", by_item(cheapest=[own_test, *FIX_CHEAPEST], average=FIX_AVERAGE, empty=fix_empty))
    summary = project.hunt(checks=[ADDS_UP], jobs=1)  # so the maker's own test lands first
    assert (ending(summary), statuses(summary)) == (DONE, ["fixed"] * 3)
    assert "the maker's" in project.show("tests/average.sh")
    assert sum("average" in path for path in project.files()) == 3


@pytest.mark.slow
def test_a_crash_is_proof_and_a_coverage_floor_is_not(project, model):
    project.commit(
        {"shop.py": FIXED.replace("sum(prices) //", "__import__('os').abort() if 1 in prices else sum(prices) //")}
    )
    floor = "echo 'FAIL Required test coverage of 90% not reached'; false"
    crash, sound = finding(), finding("cheapest", "shop.cheapest([1]) == 1", line=12)
    for each in (crash, sound):
        each["repro"]["command"] += f" && {{ {floor}; }}"
    model.script("hunter", hunt(crash, sound), hunt())
    model.script("maker", [write("shop.py", FIXED.replace("//", "/")), claim()])
    summary = project.hunt(checks=[ADDS_UP])
    assert (ending(summary), statuses(summary)) == (DONE, ["fixed", "refuted"])


def test_a_sweeps_branch_takes_no_unfinished_pass_and_follows_its_own_merge(project, model):
    model.script("maker", [write("half.py", "def half(:"), claim("continue")], [claim("blocked")])
    summary = project.embed(checks=[ADDS_UP], sweep="until-dry", tier="light")
    assert summary["commit"] == project.git("rev-parse", "main") and "attempts/goal" in summary["detail"]
    model.script("maker", [bash("mv half.py half.txt"), claim()])
    assert ending(project.embed(resume=True)) == DONE and "half.txt" in project.files()
    project.git("merge", "-q", "supervisor/job")
    tip = project.commit({"half.txt": "theirs"})
    summary = project.embed(resume=True, rebase=True)
    assert (ending(summary), summary["commit"]) == (DONE, tip)
