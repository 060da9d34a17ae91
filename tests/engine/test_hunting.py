"""What hunters are given, and what the engine takes from them."""

import pytest
from harness import DONE, FIXED, ending, statuses

from supervisor.testing import bash, claim, hunt, refusal, reply

QUICK = {"checks": ["true"], "seekers": {"on": False}}


@pytest.fixture(autouse=True)
def green_base(project):
    project.commit({"shop.py": FIXED})


def shell_bug(name="floor", **repro):
    usual = {"path": f"tests/{name}.sh", "content": "! grep // shop.py\n", "command": f"sh tests/{name}.sh"}
    return {"title": f"{name} is wrong", "location": "shop.py:7", "severity": "HIGH", "why": "", "repro": usual | repro}


def test_an_areas_cells_share_a_system_prompt_that_ends_with_its_source(project, model):
    project.hunt(**QUICK, tier="all-out")
    (system,) = {call.body["system"] for call in model.turns("hunter")}
    assert system.endswith("12     return prices[0]\n</source>")
    assert "boundary" not in system


def test_the_other_cells_start_once_the_first_answer_has_begun(project, model):
    model.script("hunter", [reply(findings=[]).after(0.5)], [reply(findings=[])])
    project.hunt(**QUICK, tier="all-out")
    first, *others = model.turns("hunter")
    assert [call.start >= first.end for call in others] == [True, True]


def test_a_fix_brings_one_rerun_and_one_change_cell_with_the_diff(project, model):
    model.script("hunter", [reply(findings=[shell_bug()], tried="halves and thirds")], hunt())
    model.script("maker", [bash("sed -i 's,//,/,' shop.py"), claim()])
    assert ending(project.hunt(**QUICK)) == DONE
    first, again, change = model.turns("hunter")
    assert (again.job, change.job) == (first.job, "change")
    assert "halves and thirds" in again.text
    assert again.text.count("F1 [fixed] shop.py:7: floor is wrong") == 1
    assert "+    return sum(prices) / len(prices)" in change.text


def test_the_next_hunter_hears_what_was_tried_and_can_prove_what_was_only_suspected(project, model):
    proved = shell_bug() | {"second_try_at": "F1"}
    model.script("hunter", [reply(findings=[shell_bug() | {"repro": None}], tried="thirds")], hunt(proved), hunt())
    assert statuses(project.hunt(**QUICK, level="L1", tier="balanced", jobs=1)) == ["confirmed"]
    assert "several lenses: thirds" in model.turns("hunter")[1].text


def test_a_reproduction_is_taken_from_the_hunters_checkout_and_from_nowhere_else(project, model):
    outside = project.folder / "outside.txt"
    outside.write_text("marker-outside\n")
    files = f"echo '! grep // shop.py' > tests/floor.sh; ln -s {outside} tests/link.sh; mkfifo tests/pipe.sh"
    found = [shell_bug(name, content=None) for name in ("floor", "link", "pipe", "missing")]
    found.append(shell_bug("absolute", content=None, path=str(outside)))
    model.script("hunter", [bash(files), reply(findings=found)], hunt())
    summary = project.hunt(**QUICK, level="L1")
    assert statuses(summary) == ["confirmed"] + ["suspected"] * 4
    assert "marker-outside" not in (project.run_folder() / "report.md").read_text()


def test_a_lens_that_is_refused_alone_too_is_left_out_and_named(project, model):
    model.script("hunter/boundary", [refusal()])
    summary = project.hunt(**QUICK)
    assert ending(summary) == DONE
    assert [call.job for call in model.turns("hunter")] == ["boundary", "boundary", "api-contract"]
    assert any("refused to run boundary × shop.py" in warning for warning in summary["warnings"])


def test_source_that_cannot_be_swept_is_named_in_the_ending(project, model):
    project.commit({"bundle.js": "x" * 60_000})
    assert any("bundle.js (it is minified" in warning for warning in project.hunt(**QUICK)["warnings"])
