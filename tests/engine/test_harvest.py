"""`harvest --only` and `--split`, after a sweep of shell scripts."""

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
    name = next(name for name in EDITS if f"{name} is wrong" in call.text)
    return [bash(EDITS[name]), claim(summary=f"Return {name}")]


def sweep(project, model, names, **options):
    sources = {"near.sh": LIBRARY, "alone.sh": "three() { echo 0; }\n", "caller.sh": "four() { echo 0; }\n"}
    project.commit({"shop.py": None, "tests/test_shop.py": None} | sources)
    model.script("hunter", hunt(*(bug(name, list(EDITS).index(name) + 1) for name in names)), hunt())
    summary = project.hunt(checks=["true"], lens=["boundary"], **options)
    assert ending(summary) == DONE, summary["detail"]
    return open_run(project.root, "job")


def subjects(project, branch):
    return project.git("log", "--reverse", "--format=%s", f"main..{branch}").split("\n")


@pytest.mark.slow
def test_fixes_that_need_each_other_share_a_branch(inside, model):
    model.script("maker", fix)
    run = sweep(inside, model, EDITS)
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
    assert subjects(inside, "supervisor/job-picked") == ["Return three", "Explain three"]
    first = run.harvest(split=True)
    assert [subjects(inside, branch.name) for branch in first.branches] == [
        ["Return one"],
        ["Return three", "Explain three"],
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
