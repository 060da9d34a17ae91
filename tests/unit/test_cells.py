"""Which cell comes next: lenses by fit, reruns, change cells and refusals."""

import itertools
import random

from story import Story, area, bug, checked

from gate import events as e
from gate.records import Trial
from gate.rules import agenda

LENSES = ["w", "x", "y", "z"]


class Sweep(Story):
    def __init__(self, *areas, **fields):
        usual = {"sweep": "exhaustive", "lenses": LENSES, "lenses_by_fit": True, "goal_is_task": False}
        super().__init__(**usual | fields)
        self.tell(checked("base"), e.AreasPlanned(commit="base", changed=areas or (area(),)))

    def take(self):
        cell = agenda.next_cell(self.state)
        self.tell(e.WorkStarted(role="hunter", job=cell.lens, commit=self.state.head, cell=cell))
        return cell, self.state.seq

    def hunt(self, **result):
        cell, work = self.take()
        self.tell(e.CellSwept(cell=cell, **result), e.WorkEnded(work=work))
        return cell

    def rest(self, **result):
        cells = []
        while agenda.next_cell(self.state):
            cells.append(self.hunt(**result))
        return cells

    def finds(self, name, lens=None, file="a.py", severity="MEDIUM", **result):
        claim = bug(location=f"{file}:1", severity=severity)
        self.confirms(name, claim.model_copy(update={"lens": lens or agenda.next_cell(self.state).lens}))
        return self.hunt(findings=(name,), **result)

    def fixes(self, name, version):
        commit = f"commit-{version}"
        fixed = e.FindingFixed(finding=name, trial=Trial(commit=commit, result="passed"), lands=True)
        self.tell(
            checked(commit), fixed, e.AreasPlanned(commit=commit, changed=(area(version=version),), kept=("a.py",))
        )


def names(cells):
    return [f"{cell.lens}{cell.round}" for cell in cells]


def test_ranked_lenses_get_their_own_cells_in_order_and_the_rest_share_one():
    sweep = Sweep()
    sweep.hunt(ranking=("z", "w"))
    cells = sweep.rest()
    assert names(cells) == ["z1", "other1", "z2", "w2", "other2"]
    assert cells[1].lenses == ("x", "y")
    assert sweep.reviewed("base").ending() == ("done", None)


def test_the_first_ranking_stands():
    sweep = Sweep()
    sweep.hunt(ranking=("w",))
    assert names(sweep.rest(ranking=("x", "y"))) == ["other1", "w2", "other2"]


def test_no_hunter_waits_for_a_ranking_and_a_lens_in_hand_is_not_shared():
    sweep = Sweep()
    (first, _), (second, _) = sweep.take(), sweep.take()
    sweep.tell(e.CellSwept(cell=first, ranking=("w",)))
    assert second.lens == "x"
    assert sweep.hunt().lenses == ("y", "z")


def test_named_lenses_keep_their_own_cells_whatever_the_ranking():
    assert len(Sweep(lenses_by_fit=False).rest(ranking=("w",))) == 8


def test_a_lens_that_finds_a_bug_in_the_shared_cell_gets_its_own():
    sweep = Sweep(level="L1", sweep="until-dry")
    sweep.hunt(ranking=("w",))
    sweep.finds("F1", lens="y")
    assert [cell.lenses or cell.lens for cell in sweep.rest()] == [("x", "z"), "y"]


def test_a_cell_that_found_a_bug_runs_again_only_once_that_is_settled():
    sweep = Sweep(sweep="until-dry")
    sweep.finds("F1")
    assert names(sweep.rest()) == ["x1"]
    sweep.fixes("F1", version=2)
    again, change = sweep.rest()
    assert (again.lens, again.digest) == ("w", "a.py-2")
    assert (change.lens, change.lenses) == ("change", tuple(LENSES))


def test_a_bug_that_is_set_aside_is_settled_too():
    sweep = Sweep(sweep="until-dry", dry_sweeps=1)
    sweep.finds("F1")
    sweep.tell(e.FixRefused(finding="F1", why="no", final=True))
    assert names(sweep.rest()) == ["w1"]


def test_every_cell_gets_the_code_as_it_is_now_and_its_dry_look_is_filed_with_the_others():
    sweep = Sweep()
    sweep.finds("F1")
    sweep.fixes("F1", version=2)
    assert {sweep.hunt().digest for _ in range(8)} == {"a.py-2"}
    assert {dry.version.digest for dry in sweep.state.coverage.tallies["a.py"].dry.values()} == {"a.py-1"}
    assert names(sweep.rest()) == ["change1"]


def test_each_area_gets_a_cell_through_all_lenses_before_any_gets_a_second():
    cells = Sweep(area("a.py"), area("b.py"), area("c.py")).rest()
    assert [(cell.area, cell.lenses) for cell in cells[:3]] == [(f"{name}.py", tuple(LENSES)) for name in "abc"]
    assert not any(cell.lenses for cell in cells[3:])
    assert len(cells) == 3 * 8


def test_an_area_whose_first_cell_has_not_answered_gets_a_hunter_only_if_no_other_waits():
    sweep = Sweep(area("a.py"), area("b.py"), sweep="until-dry")
    sweep.take()
    assert [sweep.hunt().area for _ in range(3)] == ["b.py", "b.py", "a.py"]


def test_hunters_go_deep_where_the_worst_bugs_were_found():
    sweep = Sweep(area("a.py"), area("b.py"), area("c.py"), sweep="until-dry", level="L1")
    sweep.finds("F1", file="a.py", severity="LOW")
    sweep.finds("F2", file="b.py", severity="MEDIUM")
    sweep.finds("F3", file="c.py", severity="HIGH")
    assert [cell.area for cell in sweep.rest()] == ["c.py", "c.py", "b.py", "b.py", "a.py"]


def test_a_lens_that_found_a_bug_keeps_its_cells_whatever_the_ranking():
    sweep = Sweep(level="L1")
    sweep.finds("F1", lens="y", ranking=("z",))
    assert names(sweep.rest()) == ["w1", "y1", "z1", "other1", "y2", "z2", "other2"]
    assert sweep.state.coverage.tallies["a.py"].lenses_that_fit == ("z", "y")


def test_the_shared_cell_waits_for_the_rulings_that_could_take_a_lens_out_of_it():
    sweep = Sweep()
    sweep.tell(e.FindingReported(finding="F1", claim=bug().model_copy(update={"lens": "y"}), commit="base"))
    sweep.hunt(findings=("F1",), ranking=("w",))
    assert names(sweep.rest()) == ["w2"]
    sweep.tell(e.FindingRuled(finding="F1", status="confirmed", by="verifier"))
    assert [cell.lenses for cell in sweep.rest() if cell.kind == "shared"] == [("x", "z")] * 2


def test_a_low_bug_neither_promotes_its_lens_nor_reruns_its_cell():
    sweep = Sweep(level="L1")
    sweep.hunt(ranking=("w",))
    sweep.finds("F1", lens="y", severity="LOW")
    assert names(sweep.rest()) == ["w2", "other2"]


def test_many_fixes_cost_one_change_cell_which_done_waits_for():
    sweep = Sweep()
    sweep.rest()
    sweep.confirms("F1").confirms("F2").fixes("F1", version=2)
    assert sweep.rest() == []
    sweep.fixes("F2", version=3)
    assert sweep.state.coverage.progress == (8, 9)
    assert names(sweep.rest()) == ["change1"]
    assert sweep.state.coverage.progress == (9, 9)


def test_a_change_that_lands_during_a_change_cell_gets_another():
    sweep = Sweep()
    sweep.rest()
    sweep.confirms("F1").fixes("F1", version=2)
    cell, work = sweep.take()
    sweep.confirms("F2").fixes("F2", version=3)
    sweep.tell(e.CellSwept(cell=cell), e.WorkEnded(work=work))
    assert [cell.digest for cell in sweep.rest()] == ["a.py-3"]


def test_an_area_that_no_hunter_has_seen_needs_no_change_cell():
    sweep = Sweep(sweep="until-dry")
    sweep.confirms("F1").fixes("F1", version=2)
    assert names(sweep.rest()) == ["w1", "x1"]


def test_a_lens_and_a_folder_that_have_yielded_go_first():
    sweep = Sweep(area("lib/a.py"), area("app/b.py"), area("lib/c.py"), sweep="until-dry", level="L1")
    sweep.finds("F1", lens="x", file="lib/a.py")
    assert [(cell.area, cell.lens) for cell in sweep.rest()][:2] == [("lib/c.py", "x"), ("app/b.py", "x")]


def test_a_peripheral_area_comes_last():
    examples = area("examples/tour.py").model_copy(update={"peripheral": True})
    assert Sweep(examples, area()).rest()[0].area == "a.py"


def test_a_refused_lens_gives_way_and_a_resume_does_not_ask_again():
    sweep = Sweep()
    broad, alone = (sweep.hunt(failure="declined", refused=True) for _ in range(2))
    assert (broad.lenses, alone.lens, alone.lenses) == (tuple(LENSES), "w", ())
    sweep.hunt()
    sweep.tell(e.Started(), checked("base"))
    assert names(sweep.rest()) == ["y1", "z1", "x2", "y2", "z2"]
    assert sweep.reviewed("base").ending() == ("done", None)


def test_a_refused_lens_goes_last_in_other_areas():
    sweep = Sweep(area("a.py"), area("b.py"), sweep="until-dry")
    for _ in range(2):
        sweep.hunt(failure="declined", refused=True)
    assert names(sweep.rest()) == ["x1", "x1", "y1", "y1"]


def test_an_area_that_every_lens_was_refused_for_is_not_swept():
    sweep = Sweep()
    assert len(sweep.rest(failure="declined", refused=True)) == 1 + len(LENSES)
    assert sweep.reviewed("base").ending() == ("needs-human", "review-failed")


def test_the_lenses_of_a_refused_shared_cell_are_tried_alone():
    sweep = Sweep(sweep="until-dry")
    sweep.hunt(ranking=("w",))
    assert sweep.hunt(failure="declined", refused=True).lens == "other"
    assert names(sweep.rest()) == ["x1"]


def test_a_refused_change_cell_is_made_up_for_by_lens_cells():
    sweep = Sweep(sweep="until-dry")
    sweep.rest()
    sweep.confirms("F1").fixes("F1", version=2)
    sweep.hunt(failure="declined", refused=True)
    assert [cell.digest for cell in sweep.rest()] == ["a.py-2", "a.py-2"]


def random_night(rng):
    """Hunters rank, find, fail and are refused, in any order, while fixes land."""
    sweep = Sweep(sweep=rng.choice(["until-dry", "exhaustive"]))
    state, in_hand, versions = sweep.state, [], itertools.count(2)
    for _ in range(500):
        moves = ["take"] if agenda.next_cell(state) else []
        moves += ["answer"] if in_hand else []
        moves += ["fix"] if state.backlog.live else []
        match rng.choice(moves or ["end"]):
            case "take":
                in_hand.append(sweep.take())
            case "answer":
                cell, work = in_hand.pop(rng.randrange(len(in_hand)))
                sweep.tell(e.CellSwept(cell=cell, **random_result(rng, sweep, cell)), e.WorkEnded(work=work))
            case "fix":
                sweep.fixes(state.backlog.live[0].id, next(versions))
            case "end":
                return state.coverage
    raise AssertionError("the night never ends")


def random_result(rng, sweep, cell):
    name, luck = f"F{len(sweep.state.findings)}", rng.random()
    if luck < 0.2:
        return {"failure": "no", "refused": luck < 0.1}
    ranking = tuple(rng.sample(LENSES, rng.randrange(3)))
    if luck < 0.5 and len(sweep.state.findings) < 5:
        sweep.confirms(name, bug().model_copy(update={"lens": rng.choice(cell.lenses or [cell.lens])}))
        return {"findings": (name,), "ranking": ranking}
    return {"ranking": ranking}


def test_every_hunt_ends_with_its_last_version_swept_or_a_cell_named_as_uncovered():
    for seed in range(200):
        coverage = random_night(random.Random(seed))
        tally = coverage.tallies["a.py"]
        assert coverage.uncovered or (tally.met and tally.since == tally.area.blobs), f"seed {seed}"
