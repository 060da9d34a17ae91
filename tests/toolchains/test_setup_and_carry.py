"""What a checkout needs besides the commit: the output of `setup`, and the ignored files that `carry` names."""

import pytest
from harness import ADDS_UP, BROKEN, DONE, FIX, FIXED, RUNS_TOTAL, ending

from supervisor import SupervisorError
from supervisor.testing import bash, claim, write


def test_a_setup_that_builds_the_source_runs_again_when_that_changes(project, model):
    project.commit({"src/total.js": "right"})
    model.script("maker", [write("src/total.js", "wrong"), claim()], [claim("blocked")])
    summary = project.embed(setup="mkdir -p dist && cp src/total.js dist/", checks=["grep right dist/total.js"])
    assert ending(summary) == ("needs-human", "blocked")


def test_an_ignored_generated_file_is_named_for_carry(project, model):
    project.commit({"shop.py": "import _version\n" + BROKEN, ".gitignore": "_version.py\n*.local\n.env\n"})
    project.write({"_version.py": "VERSION = 1\n", "a.local": "", "b.local": "", ".env": "A=1"})
    with pytest.raises(SupervisorError, match=r'\n    carry = \["_version.py"\]$'):
        project.embed()
    assert not model.calls
    model.script("maker", [write("shop.py", "import _version\n" + FIXED), claim()])
    assert ending(project.embed(checks=[RUNS_TOTAL], carry=["_version.py"])) == DONE
    assert "_version.py" not in project.files()


def test_each_cold_run_has_its_own_setup_which_stays_out_of_the_commit(project, model):
    project.commit({"requirements.txt": "a==1\n"})
    setup = "mkdir deps && cp requirements.txt deps/installed && date +%s%N > deps/stamp"
    check = f"cat deps/stamp; cmp requirements.txt deps/installed && touch deps/planted && {ADDS_UP}"
    model.script("maker", [bash("cat deps/stamp"), claim()], [write("requirements.txt", "a==2\n"), *FIX])
    events = []
    summary = project.embed(events.append, setup=setup, checks=["test ! -e deps/planted", check])
    stamps = [event.results[1].excerpt.split()[0] for event in events if event.kind == "checked"]
    assert ending(summary) == DONE and len(set(stamps)) == 3
    assert not any(name.startswith("deps") for name in project.files())


def test_checks_share_setups_folder_and_each_commit_gets_it_afresh(project, model):
    project.commit({"mode.txt": "before\n"})
    setup = "mkdir -p build && cp shop.py build/ && echo after > mode.txt"
    checks = [
        "test ! -e build/used && touch build/used && cp shop.py build/",
        "grep -q after mode.txt && ! grep max build/shop.py",
    ]
    model.script("maker", [bash("echo mine > build/notes.md"), claim()], FIX)
    summary = project.embed(setup=setup, checks=checks)
    assert (ending(summary), summary["passes"]) == (DONE, 2)
    assert project.git("diff", "--name-only", "main", "supervisor/job").split() == ["build/notes.md", "shop.py"]
