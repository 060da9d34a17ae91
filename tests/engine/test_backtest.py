"""`evaluate --at`: which later commits are known bugs, and how a sweep of the old commit is scored."""

import json
import sys

import pytest
from harness import FIXED, PYTEST, shell_bug

from supervisor.testing import bash, claim, hunt, reply


def a_test(name, assertion):
    return {f"tests/test_{name}.py": f"import shop\n\n\ndef test_{name}():\n    assert {assertion}\n"}


def edited(project, old, new):
    return {"shop.py": (project.root / "shop.py").read_text().replace(old, new)}


@pytest.fixture
def fixes(project):
    """The tag v1, and three later fixes. The second also moves a version number that has changed since v1."""
    project.commit({"shop.py": FIXED + "\n\n\nTAX = 2\n\n\n\nFEE = 1\n", "version.py": "V = 1\n"})
    project.git("tag", "v1")
    halves = project.commit(edited(project, "//", "/") | a_test("halves", "shop.average([1, 2]) == 1.5"), "Fix halves")
    project.commit({"version.py": "V = 2\n"}, "Release 2")
    project.git("tag", "v2")
    tax = edited(project, "TAX = 2", "TAX = 20") | a_test("tax", "shop.TAX == 20") | {"version.py": "V = 3\n"}
    tax = project.commit(tax, "Correct the tax\n\nFixes #7")
    return (
        halves,
        tax,
        project.commit(edited(project, "FEE = 1", "FEE = 5") | a_test("fee", "shop.FEE == 5"), "fix: fee"),
    )


def evaluate(project, *flags):
    done = project.cli("evaluate", "--at", "v1", "--check", PYTEST, "--json", *flags)
    assert done.returncode == 0
    return json.loads(done.stdout), done.stderr


@pytest.mark.slow
def test_a_known_bug_is_a_fix_that_applies_and_whose_tests_go_from_red_to_green(project, model, fixes):
    project.commit(edited(project, "TAX = 20", "TAX = 21") | a_test("again", "shop.TAX == 21"), "Fix the tax again")
    project.commit({"new.py": "A = 1\n"} | a_test("idle", "shop.total([]) == 0"), "Fix what was not broken")
    project.commit({"new.py": "A = 2\n"}, "Fix with no test")
    project.commit({"more.py": "B = 1\n"} | a_test("more", "__import__('more').B"), "Add a feature")
    result, told = evaluate(project, "--dry-run")
    assert [bug["commit"] for bug in result["known_bugs"]] == list(fixes) and not model.calls
    assert result["known_bugs"][0]["tests"] == ["tests.test_halves::test_halves"]
    assert "again: it does not apply" in told and "broken: no test of it runs and fails" in told


@pytest.mark.slow
def test_the_night_sees_no_later_commit_and_is_scored_by_the_later_tests(project, model, fixes):
    halves, tax, _ = fixes
    found = [
        shell_bug("average", "! grep // shop.py"),
        shell_bug("tax_rate", "! grep -x 'TAX = 2' shop.py", line=14),
        shell_bug("cheapest", "grep 'min(' shop.py"),
    ]
    look = bash(f"git log --all --oneline; git tag; git cat-file -t {halves}; cat {project.root}/tests/test_tax.py")
    model.script("hunter", [look, reply(findings=found)], hunt())

    def maker(call):
        is_average = "average is wrong" in call.text.rpartition("<finding>")[2]
        return [bash("sed -i 's,//,/,' shop.py"), claim()] if is_average else [claim("blocked", "Which one?")]

    model.script("maker", maker)
    refs = project.git("for-each-ref")
    result, told = evaluate(project, "--tier", "light", "--sweep", "until-dry", "--yes")
    (night,) = result["runs"]
    assert (night["found"], night["fixed"]) == ([halves, tax], [halves])
    assert len(night["other_findings"]) == 1 and "cheapest" in night["other_findings"][0]
    assert (
        "may remember a public project" in told
        and "average is wrong" in project.folder.joinpath(night["report"]).read_text()
    )
    heard = "\n".join(call.text for call in model.calls)
    assert "could not get object info" in heard
    assert not any(later in heard for later in ("Fix halves", "v2\n", "TAX == 20"))
    assert project.git("for-each-ref") == refs and not list(project.state.glob("repos/*/runs/*"))


@pytest.mark.slow
def test_an_editable_install_outside_the_repository_follows_the_clone(project, model):
    virtualenv = project.folder / "env"
    project.sh(sys.executable, "-m", "venv", "--without-pip", str(virtualenv))
    (next(virtualenv.glob("lib/*/site-packages")) / "shop.pth").write_text(f"{project.root}/src\n")
    project.env["VIRTUAL_ENV"] = str(virtualenv)
    project.commit({"src/rates.py": "TAX = 2\n", "tests/check.sh": "python -c 'import rates'\n"})
    project.git("tag", "v1")
    test = "python -c 'import rates; assert rates.TAX == 20'\n"
    project.commit({"src/rates.py": "TAX = 20\n", "tests/check.sh": test}, "Fix the tax")
    model.script(
        "hunter", [bash('python -c \'import rates; print("tax is", rates.TAX, "here")\''), reply(findings=[])], hunt()
    )
    flags = ("--check", "sh tests/check.sh", "--tier", "light", "--sweep", "until-dry", "--yes")
    done = project.cli("evaluate", "--at", "v1", *flags)
    assert done.returncode == 0 and "| done " in done.stdout and "missed" in done.stdout
    assert any("tax is 2 here" in call.text for call in model.calls)


@pytest.mark.parametrize(
    ("flags", "message"),
    [(["--at", "v9"], "not a commit"), (["--at", "HEAD"], "no commit after"), (["--dry-run"], "need --at")],
)
def test_a_mistaken_command_says_why(project, flags, message):
    assert message in project.refusal("evaluate", *flags)


def test_checks_that_cannot_run_on_the_old_commit_are_an_error(project, fixes):
    assert "No test passes" in project.refusal("evaluate", "--at", "v1", "--check", "no-such-runner", "--dry-run")
