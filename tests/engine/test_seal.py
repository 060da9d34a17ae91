"""A sweep that is cut short is sealed, and its rulings are about the code as it is by then."""

import threading

import pytest
from harness import DONE, FIXED, ending, finding, once, statuses

from supervisor.testing import bash, claim, hunt, verdict


def comment_bug(name, line, looks_for=None):
    test = {"path": f"tests/{name}.sh", "content": f"! grep {looks_for or name} shop.py # {name}\n"}
    return finding(name, line=line, command=f"sh {test['path']}", **test)


@pytest.fixture(autouse=True)
def two_bugs(project, model):
    project.commit({"shop.py": FIXED + "# first\n" + "\n" * 20 + "# second\n"})
    model.script("maker", [bash("sed -i s/first/mended/ shop.py"), claim()])


@pytest.mark.parametrize("sign_off", ["pass", "reject"])
def test_at_the_pass_cap_what_landed_is_sealed_if_the_verifier_agrees(project, model, sign_off):
    model.script("hunter", hunt(comment_bug("first", 13) | {"severity": "HIGH"}, comment_bug("second", 34)), hunt())
    model.script("verifier/sign-off", [verdict(sign_off)])
    summary = project.hunt(checks=["true"], max_iters=1, jobs=1)
    assert (ending(summary), statuses(summary)) == (("halted", "max-iters"), ["fixed", "confirmed"])
    assert summary["sealed_commit"] == (summary["commit"] if sign_off == "pass" else None)


def test_late_findings_are_tried_on_the_fixed_code_before_a_ruling_is_paid_for(project, model):
    landed = threading.Event()
    late = hunt(comment_bug("again", 1, looks_for="first"), comment_bug("second", 34))
    model.script("hunter/boundary", hunt(comment_bug("first", 13)), hunt())
    model.script("hunter/concurrency", once(landed.wait, late), hunt())
    model.script("verifier/finding", [verdict()], [bash("grep mended shop.py; ls tests"), verdict("reject")])

    def on_event(event):
        if event.kind == "finding-fixed":
            landed.set()

    summary = project.hunt(checks=["true"], sweep="exhaustive", lens=["boundary", "concurrency"], on_event=on_event)
    assert (ending(summary), statuses(summary)) == (DONE, ["fixed", "refuted"])
    assert len(model.turns("verifier", "finding")) == 2
    seen = [call.text for call in model.calls if call.job == "finding"][-1].rpartition("</its_failure>")[2]
    assert "# mended" in seen and "second.sh" in seen
