"""What a night leaves in the memory, and which cells the next night then needs."""

import sqlite3
from contextlib import closing

import anyio
import pytest
from story import Story

from gate import events as e
from gate.git.repo import Repo
from gate.records import digest
from gate.rules import agenda
from gate.store.memory import may_be_stronger
from gate.survey.sweep_plan import SoFar, plan_sweep
from supervisor.engine.recall import Recall

SOURCE = "".join(f"x{number} = {number}\n" for number in range(30))
EVERY_LENS = ["x", "y", "z"]


@pytest.fixture
def inside(inside):
    inside.commit({"shop.py": SOURCE})
    return inside


def night(project, model="sonnet", results=None, **fields):
    """Sweeps until no cell is left, and gives the cells' lenses. `results` says how the cells of some lenses end."""
    repo, head = Repo.find(project.root), project.git("rev-parse", "HEAD")
    usual = {"base": head, "sweep": "until-dry", "dry_sweeps": 3, "lenses": EVERY_LENS, "lenses_by_fit": True}
    usual |= {"goal": "find and fix real bugs", "goal_is_task": False, "roles": {"hunter": {"model": model}}}
    story = Story(**usual | fields)
    recall = Recall(repo, story.state)
    story.tell(plan_sweep(repo, recall.memory, story.state.plan, head, head, SoFar()))
    lenses = []
    while cell := agenda.next_cell(story.state):
        story.tell(e.WorkStarted(role="hunter", job=cell.lens, commit=head, cell=cell))
        story.tell(e.CellSwept(cell=cell, **(results or {}).get(cell.lens, {})), e.WorkEnded(work=story.state.seq))
        lenses.append(cell.lens)
    anyio.run(recall.save)
    return lenses


def test_a_small_change_costs_one_cell_once(inside):
    night(inside)
    inside.commit({"shop.py": SOURCE.replace("= 7\n", "= 8\n"), "helper.py": "y = 1\n"})
    assert night(inside) == ["change"]
    assert night(inside) == []


def test_a_rewrite_starts_afresh_and_is_then_the_version_that_counts(inside):
    night(inside)
    rewritten = SOURCE.replace("x1", "y1")
    inside.commit({"shop.py": rewritten})
    assert night(inside, dry_sweeps=1) == ["x"]
    inside.commit({"shop.py": rewritten + "z = 1\n"})
    assert night(inside, dry_sweeps=1) == ["change"]


def test_a_change_to_a_catalogue_alone_is_swept(inside):
    inside.commit({"shop.py": SOURCE + 'open("de.po")\n', "de.po": "eins\n"})
    night(inside)
    inside.commit({"de.po": "zwei\n"})
    assert night(inside) == ["change"]


def test_only_the_changed_part_of_a_large_file_is_swept(inside):
    large = "".join(f"x{number:045} = 1\n" for number in range(5000))
    inside.commit({"shop.py": large})
    assert night(inside, dry_sweeps=1) == ["x"] * 3
    inside.commit({"shop.py": large + "y = 1\n"})
    assert night(inside, dry_sweeps=1) == ["change"]


def test_a_stronger_model_sweeps_again_and_a_weaker_does_not(inside):
    night(inside)
    assert night(inside, "haiku") == []
    assert night(inside, "opus") == EVERY_LENS


@pytest.mark.parametrize(
    ("tonight", "earlier", "expected"),
    [
        ("claude-sonnet-5", "claude-sonnet-4-5-20250929", True),
        ("claude-sonnet-4-5", "claude-sonnet-5", False),
        ("claude-sonnet-5", "sonnet", False),
        ("us.anthropic.claude-opus-4-1-v1:0", "claude-sonnet-5", True),
        ("house-model", "opus", True),
        ("house-model", "house-model", False),
    ],
)
def test_which_model_may_be_stronger(tonight, earlier, expected):
    assert may_be_stronger(tonight, earlier) is expected


@pytest.mark.parametrize("other", [{"fresh": True}, {"goal": "audit the auth"}, {"briefs": dict.fromkeys("xyz", "?")}])
def test_another_question_is_swept_again(inside, other):
    night(inside)
    assert night(inside, **other) == EVERY_LENS


def test_a_shared_cell_counts_until_one_of_its_lenses_is_named(inside):
    assert night(inside, results={"x": {"ranking": ("x",)}}) == ["x", "other"]
    assert night(inside, sweep="exhaustive") == ["x", "other"], "only the second round, under the same ranking"
    assert night(inside, lenses=["x", "y"], lenses_by_fit=False) == ["y"]


def test_a_refusal_is_not_bought_again_unless_every_lens_was_refused(inside):
    refused = {"failure": "declined", "refused": True}
    night(inside, results=dict.fromkeys(EVERY_LENS, refused))
    assert night(inside, results={"x": refused}) == ["x", *EVERY_LENS]
    assert night(inside) == []


def test_the_first_releases_marks_hold_for_any_model_and_across_a_change(inside):
    night(inside, lenses=["elsewhere"])
    key = digest("shop.py", inside.git("rev-parse", "HEAD:shop.py"))
    with closing(sqlite3.connect(next(inside.state.rglob("memory.*")))) as db, db:
        db.executescript("DROP TABLE swept; DROP TABLE versions; DROP TABLE rankings")
        db.executemany("INSERT INTO dry VALUES (?, ?)", [(key, f"{lens}:1") for lens in EVERY_LENS])
    assert night(inside, "opus") == []
    inside.commit({"shop.py": SOURCE + "y = 1\n"})
    assert night(inside, "opus") == ["change"]
