"""`harvest --only` and `--split`, after a sweep of shell scripts."""

import re

import pytest
from harness import DONE, ending

from supervisor import SupervisorError, open_run
from supervisor.testing import bash, claim, hunt, ledger, reply

LIBRARY = "one() { echo 0; }\ntwo() { echo 0; }\n"
EDITS = {
    "one": "sed -i '1s/0/1/' near.sh",
    "two": "sed -i '2s/0/2/' near.sh",  # the next line, so it does not apply without the first
    "three": "sed -i 's/0/3/' alone.sh",
    "four": "sed -i 's/0/$(($(. .\\/alone.sh; three) + 1))/' caller.sh",  # applies alone, but then is wrong
}
FILES = {"one": "near.sh", "two": "near.sh", "three": "alone.sh", "four": "caller.sh"}


def bug(name, number):
    content = f'. ./{FILES[name]}\ntest "$({name})" = {number}\n'
    repro = {"path": f"tests/test_{name}.sh", "content": content, "command": f"sh tests/test_{name}.sh"}
    location = f"{FILES[name]}:{2 if name == 'two' else 1}"
    return {"title": f"{name} is wrong", "location": location, "severity": "HIGH", "why": "", "repro": repro}


def fix(call):
    name = re.findall(r"sh tests/test_(\w+)\.sh", call.text)[-1]
    return [bash(EDITS[name]), claim(summary=f"Return {name}")]


def sweep(project, model, names, grades=None, **options):
    sources = {"near.sh": LIBRARY, "alone.sh": "three() { echo 0; }\n", "caller.sh": "four() { echo 0; }\n"}
    project.commit({"shop.py": None, "tests/test_shop.py": None} | sources)
    bugs = [bug(name, list(EDITS).index(name) + 1) | {"severity": (grades or {}).get(name, "HIGH")} for name in names]
    model.script("hunter", hunt(*bugs), hunt())
    summary = project.hunt(checks=["true"], lens=["boundary"], **options)
    assert ending(summary) == DONE, summary["detail"]
    return open_run(project.root, "job")


def add_remote(project):
    project.git("init", "-q", "--bare", remote := str(project.folder / "remote.git"))
    project.git("remote", "add", "origin", remote)


def subjects(project, branch):
    return project.git("log", "--reverse", "--format=%s", f"main..{branch}").split("\n")


@pytest.mark.slow
def test_fixes_that_need_each_other_share_a_branch(inside, model):
    model.script("maker", fix)
    run = sweep(inside, model, EDITS, jobs=1)
    with pytest.raises(SupervisorError, match=r"F2 needs F1: .* Use --only F1,F2"):
        run.harvest(only=["F2"])
    split = run.harvest(split=True)
    assert {branch.name: subjects(inside, branch.name) for branch in split.branches} == {
        "supervisor/job-F1": ["Return one", "Return two"],
        "supervisor/job-F3": ["Return three", "Return four"],
    }
    assert split.green
    assert not run.harvest(only=["F4"]).green


@pytest.mark.slow
def test_a_repair_names_its_fix_and_travels_with_it(inside, model):
    repair = [bash("echo '# three' >> alone.sh"), reply(status="done", summary="Explain three", repairs=["F2"])]
    model.script("maker", lambda call: repair if "<open_rows>" in call.text else fix(call))

    def seeker(call):
        if "Return three" not in inside.git("log", "--format=%s", "supervisor/job"):
            return [ledger()]
        status = "resolved" if "# three" in inside.show("alone.sh") else "open"
        return [ledger(f"MEDIUM | unexplained | alone.sh:1 | {status} | see the file")]

    model.script("seeker", seeker)
    run = sweep(inside, model, ["one", "three"])
    assert 'Supervisor-Repairs: F2 ("Return three")' in inside.git("log", "-1", "--format=%B", "supervisor/job")
    run.harvest(only=["F2"])
    assert subjects(inside, "supervisor/job-picked") == ["Return three"]
    assert "# three" in inside.show("alone.sh", "supervisor/job-picked")
    first = run.harvest(split=True)
    assert [subjects(inside, branch.name) for branch in first.branches] == [["Return one"], ["Return three"]]

    add_remote(inside)
    (sent,) = run.harvest(deliver=True).branches
    assert sorted(subjects(inside, "origin/supervisor/job")) == ["Return one", "Return three"]
    assert inside.git("diff", "supervisor/job", "origin/supervisor/job") == ""
    assert run.harvest(deliver=True).branches[0].commit == sent.commit


@pytest.mark.slow
def test_a_dismissed_fix_is_on_no_branch(inside, model):
    model.script("maker", fix)
    run, progress = sweep(inside, model, ["one", "two", "three"], jobs=1), []
    add_remote(inside)
    run.harvest(deliver=True)
    run.dismiss("F3", "intended")
    run.harvest(deliver=True)
    assert subjects(inside, "origin/supervisor/job") == ["Return one", "Return two"]
    assert [branch.fixes for branch in run.harvest(split=True, progress=progress.append).branches] == [("F1", "F2")]
    assert progress[-2:] == ["Checked F1, F2: green.", "1 of 1 branches checked."]
    with pytest.raises(SupervisorError, match="you dismissed F3"):
        run.harvest(only="F3")

    run.dismiss("F1", "intended")
    with pytest.raises(SupervisorError, match="F2 changes the same lines as F1, which you dismissed"):
        run.harvest(deliver=True)


@pytest.mark.slow
def test_fixes_are_taken_by_grade_and_a_limit_holds_back_the_least_severe(inside, model):
    model.script("maker", fix)
    run = sweep(inside, model, ["one", "three"], {"one": "MEDIUM", "three": "LOW"})
    with pytest.raises(SupervisorError, match=r"no fix that is graded HIGH or worse\. Its worst is MEDIUM"):
        run.harvest(min_severity="high")
    assert run.harvest(min_severity="MEDIUM").branches[0].fixes == ("F1",)

    add_remote(inside)
    for _ in range(2):
        sent = run.harvest(split=True, deliver=True, limit=1).branches
        assert [(branch.fixes, bool(branch.delivery)) for branch in sent] == [(("F1",), True), (("F2",), False)]
    inside.git("push", "-q", "origin", ":supervisor/job-F1")
    assert [bool(branch.delivery) for branch in run.harvest(split=True, deliver=True, limit=1).branches] == [
        False,
        True,
    ]


def test_a_fix_must_pass_the_hooks_and_a_persons_branch_is_never_overwritten(inside, model):
    inside.write({".git/hooks/commit-msg": '#!/bin/sh\n! grep -q "^Return" "$1"\n'})
    (inside.root / ".git/hooks/commit-msg").chmod(0o755)
    model.script("maker", fix, [claim(summary="fix: return one")])
    run = sweep(inside, model, ["one"], git_hooks=True)
    assert subjects(inside, "supervisor/job") == ["fix: return one"]
    inside.git("branch", "supervisor/job-F1")
    with pytest.raises(SupervisorError, match="holds other work"):
        run.harvest(split=True)


@pytest.mark.slow
def test_the_week_after_one_fix_is_squash_merged_and_another_is_dismissed_for_everyone(inside, model):
    model.script("maker", fix)
    sweep(inside, model, ["one", "three"], jobs=1)
    model.script("hunter", hunt(bug("three", 3)), hunt())
    second = inside.cli("sweep", "second", "--check", "true", "--lens", "boundary", "--sweep", "until-dry")
    assert "fixed" not in second.stdout + second.stderr

    inside.git("merge", "--squash", "supervisor/job~1")
    inside.git("commit", "-qm", "Return one (#1)")
    assert ending(inside.embed(resume=True, rebase=True)) == DONE
    assert subjects(inside, "supervisor/job") == ["Return three"]
    assert "Its fix was merged into the base" in open_run(".", "job").report()

    inside.commit(
        {".supervisor/dismissed.toml": '[[dismissed]]\nfile = "alone.sh"\ntitle = "three is wrong"\nreason = "r"'}
    )
    with pytest.raises(SupervisorError, match="You dismissed every fix"):
        open_run(".", "job").harvest(deliver=True)
    assert "git merge" not in open_run(".", "job").report()
