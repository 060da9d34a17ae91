"""A change to the tests, or to what runs them, needs a person: `accept` afterwards, or a setting beforehand."""

import pytest
from harness import DONE, FIX, FIXED, PYTEST, TESTS, ending, heard

from supervisor.testing import bash, claim, write

PATCH = "import shop\nshop.total = sum\n"


@pytest.mark.parametrize(
    ("step", "path"),
    [
        (bash("rm tests/test_shop.py; printf 'def test_x(): pass' > tests/test_x.py"), "tests/test_shop.py"),
        (write("Makefile", f"test:\n\t{PYTEST} -k average\n"), "Makefile"),
        (write("run.sh", "true\n"), "run.sh"),
        (write("tests/conftest.py", PATCH), "tests/conftest.py"),
    ],
    ids=["deleted-test", "narrowed-makefile", "script-behind-make", "new-conftest"],
)
def test_a_changed_oracle_needs_a_person(project, model, step, path):
    project.commit({"Makefile": "test:\n\tsh run.sh\n", "run.sh": PYTEST})
    model.script("maker", [step, claim()])
    summary = project.embed(checks=["make test"])
    assert ending(summary) == ("needs-human", "oracle-changed") and path in summary["detail"]


@pytest.mark.slow
def test_accept_approves_a_removed_test_and_nothing_later(project, model):
    model.script("maker", [write("tests/test_shop.py", TESTS.replace("test_total", "test_sum")), *FIX])
    assert ending(project.embed()) == ("needs-human", "oracle-changed")
    assert "test_total" in project.cli("accept", "job").stdout
    assert ending(project.embed(resume=True)) == DONE
    project.cli("add", "job", "one more thing")
    model.script("maker", [write("tests/test_shop.py", "def test_sum(): pass\ndef test_average(): pass\n"), claim()])
    assert ending(project.embed(resume=True)) == ("needs-human", "oracle-changed")


@pytest.mark.slow
def test_a_test_lost_with_its_source_needs_a_persons_explicit_word(project, model):
    def shop(*kinds):
        return FIXED + f"KINDS = {list(kinds)}\n"

    each_kind = "import pytest, shop\n@pytest.mark.parametrize('kind', shop.KINDS)\ndef test_kind(kind): pass\n"
    project.commit({"shop.py": shop("old", "kept", "also"), "tests/test_kinds.py": each_kind})
    model.script("maker", [write("shop.py", shop("kept", "also")), claim()], [claim("blocked")])
    summary = project.embed()
    assert ending(summary) == ("needs-human", "blocked") and "accept job --inventory" in summary["detail"]
    assert "add --inventory" in project.refusal("accept", "job")
    assert "test_kind[old]" in project.cli("accept", "job", "--inventory").stdout
    summary = project.embed(resume=True)
    assert (ending(summary), summary["passes"]) == (DONE, 2)
    assert "kind\\[old" in (project.run_folder() / "report.md").read_text()
    assert "not held up" in project.refusal("accept", "job", "--inventory")
    project.cli("add", "job", "one more thing")
    model.script("maker", [write("shop.py", shop("also")), claim()], [claim("blocked")])
    assert ending(project.embed(resume=True)) == ("needs-human", "blocked") and "[kept] ran" in heard(model)


@pytest.mark.parametrize(
    ("tests", "options", "outcome"),
    [
        (TESTS.replace("[1, 2]", "[2, 1]"), {"may_edit": "tests/test_shop.py"}, "done"),
        (TESTS.replace("def test_total", "def total"), {"may_edit": "tests/*"}, "needs-human"),
        (TESTS.replace("def test_total", "def test_sum"), {"oracle": {"policy": "ack"}}, "done"),
    ],
    ids=["may-edit", "may-edit-removes", "ack"],
)
def test_approval_up_front(project, model, tests, options, outcome):
    model.script("maker", [write("tests/test_shop.py", tests), *FIX], [claim("blocked")])
    assert project.embed(**options)["outcome"] == outcome


def test_open_what_a_check_script_imports_is_not_oracle(project, model):
    project.commit({"check.py": "import judge\n", "judge.py": "raise SystemExit(1)\n"})
    model.script("maker", [write("judge.py", ""), claim()])
    assert ending(project.embed(checks=["python check.py"])) == DONE
    named = project.embed(name="named", checks=["python check.py"], oracle={"globs": ["judge.py"]})
    assert ending(named) == ("needs-human", "oracle-changed")
