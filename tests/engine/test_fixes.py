"""From a confirmed finding to a landed commit, on the real workers."""

import re
import threading

import marked
import pytest
from harness import DONE, PYTEST, ending, once, statuses
from marked import bug, good_maker, mend, night

from gate import events as e
from gate.store.journal import Journal
from supervisor.testing import bash, claim, hunt, ledger, refusal, reply, verdict, write

NEIGHBOURS = "set -e\ngrep -q . shop.py\n"


def plant(project, model, count, gap=4):
    project.commit({"shop.py": marked.source(count, gap), "tests/all.sh": NEIGHBOURS})
    model.script("hunter", hunt(*(bug(number, gap) for number in range(count))), hunt())
    model.script("maker", good_maker)


def in_turn(**turns):
    """For each bug, named as `bug0`, the turns that it gets one after another. The last one repeats."""

    def answer(call):
        left = turns[f"bug{marked.number_of(call)}"]
        return left.pop(0) if len(left) > 1 else left[0]

    return answer


def first_two_ride_together(model, review):
    """Has the first finding ruled on first, and holds every review until both fixes are aboard. Returns a listener."""
    first_taken, both_aboard = threading.Event(), threading.Event()

    def ruling(call):
        assert marked.number_of(call) == 0 or first_taken.wait(90)
        return [verdict()]

    def listen(event):
        if isinstance(event, e.PassStarted):
            first_taken.set()
        if isinstance(event, e.PassEnded) and event.item == "F2":
            both_aboard.set()

    model.script("verifier/finding", ruling)
    model.script("verifier/fix", once(both_aboard.wait, review))
    return listen


def commits(project):
    return project.git("rev-list", "--reverse", "main..supervisor/job").split()


def test_the_verifier_runs_both_trees_and_a_conflict_behind_its_rejection_is_made_again(project, model):
    plant(project, model, 2, gap=0)
    compare = bash("git checkout -q HEAD~1; echo before: $(head -1 shop.py); git checkout -q -; head -1 shop.py")
    model.script("maker", in_turn(bug0=[mend(0, "hasty"), mend(0)], bug1=[mend(1)]))
    reviews = in_turn(bug0=[[compare, verdict("reject", "too hasty")], [verdict()]], bug1=[[verdict()]])
    summary = night(project, on_event=first_two_ride_together(model, reviews))
    heard = "\n".join(call.text for call in model.calls)
    assert ending(summary) == DONE
    assert "before: # BUG0_\n# mended0_ hasty" in heard
    assert re.search(r"`git show \w+` shows it", heard)
    assert len(commits(project)) == 2
    assert "hasty" not in project.git("log", "--patch", "main..supervisor/job")
    assert not any("conflict" in warning for warning in summary["warnings"])


def test_a_bug_that_another_fix_mended_costs_no_pass_and_its_test_joins_that_fix(project, model):
    plant(project, model, 2, gap=0)
    both_confirmed, joined = threading.Event(), threading.Event()
    model.script("maker", once(both_confirmed.wait, [mend(1)[0], *mend(0)]))
    model.script("verifier/fix", once(joined.wait, [verdict()]))
    confirmed = []

    def listen(event):
        if isinstance(event, e.FindingRuled) and event.status == "confirmed":
            confirmed.append(event.finding)
        if len(confirmed) == 2:
            both_confirmed.set()
        if isinstance(event, e.FixExtended):
            joined.set()

    summary = night(project, on_event=listen)
    (commit,) = commits(project)
    found = {each["id"]: (each["status"], each["same_as"], each["commit"]) for each in summary["findings"]}
    assert [found[name] for name in confirmed] == [("fixed", None, commit), ("fixed", confirmed[0], commit)]
    assert summary["passes"] == 1 and {"tests/bug0.sh", "tests/bug1.sh"} <= set(project.files())


def side_by_side(model, **turns):
    """Like `in_turn` for two makers, each of which first waits for the other to begin."""
    both_begun, answer, waited = threading.Barrier(2), in_turn(**turns), set()

    def maker(call):
        if (number := marked.number_of(call)) not in waited:
            waited.add(number)
            both_begun.wait(90)
        return answer(call)

    model.script("maker", maker)


@pytest.mark.slow
def test_two_makers_that_make_the_same_fix_land_one_commit(project, model):
    plant(project, model, 2)
    both = [mend(1)[0], *mend(0)]
    side_by_side(model, bug0=[both], bug1=[both])
    summary = night(project)
    assert (statuses(summary), summary["passes"], len(commits(project))) == (["fixed", "fixed"], 2, 1)


@pytest.mark.slow
def test_a_true_conflict_names_the_bug_the_file_and_the_other_fix(project, model):
    plant(project, model, 2)
    clashes = {f"bug{number}": [[write("shared.py", f"LAST = {number}\n"), *mend(number)]] for number in (0, 1)}
    side_by_side(model, **clashes)
    summary = night(project)
    said = r"The fix of F\d \(bug (\d)\) conflicts in shared.py with the fix of F\d \(bug (\d)\)"
    assert sorted(re.search(said, model.turns("maker")[-1].text).groups()) == ["0", "1"]
    assert (ending(summary), summary["passes"]) == (DONE, 3)


def test_a_wrong_fix_uses_an_attempt_though_it_was_replayed(project, model):
    plant(project, model, 2)
    second_begun, first_aboard, events = threading.Event(), threading.Event(), []
    turns = in_turn(bug0=[mend(0)], bug1=[[write("other.py", "x = 1\n"), claim()], mend(1)])

    def maker(call):
        if marked.number_of(call) == 1:
            second_begun.set()
        assert (first_aboard if marked.number_of(call) == 1 else second_begun).wait(90)
        return turns(call)

    def listen(event):
        events.append(event)
        if isinstance(event, e.PassEnded):
            first_aboard.set()

    model.script("maker", maker)
    assert ending(night(project, on_event=listen)) == DONE
    assert any(isinstance(event, e.FixReplayed) for event in events)
    assert [event.blameless for event in events if isinstance(event, e.FixRefused)] == [False]


def test_a_flaky_reproduction_is_not_fixed_by_an_unrelated_commit(project, model):
    plant(project, model, 1, gap=0)
    lucky = project.folder / "lucky"
    racy = bug(1, gap=0)
    racy["repro"]["content"] = f"test -e {lucky} || {{ echo lost; exit 1; }}\n"
    model.script("hunter", hunt(bug(0, gap=0), racy), hunt())
    model.script("maker", in_turn(bug0=[mend(0)], bug1=[[claim("blocked")]]))
    both_proved = threading.Event()
    model.script("verifier/finding", once(both_proved.wait, [verdict()]))

    def listen(event):
        if isinstance(event, e.FindingRuled) and (event.finding, event.status) == ("F2", "proved"):
            lucky.touch()
            both_proved.set()

    summary = night(project, jobs=1, on_event=listen)
    assert statuses(summary) == ["fixed", "confirmed"]
    assert "It is flaky" in model.turns("maker")[-1].text


def moves_its_test(number, line):
    return [bash(f"rm tests/bug{number}.sh; echo '{line}' >> tests/all.sh"), *mend(number)]


@pytest.mark.slow
def test_a_moved_test_lands_only_if_it_fails_without_the_fix(project, model):
    plant(project, model, 2)
    strong, weak = moves_its_test(0, "grep -q mended0_ shop.py"), moves_its_test(1, "true")
    model.script("maker", in_turn(bug0=[strong], bug1=[weak]))
    assert ending(night(project)) == DONE
    assert [path for path in project.files() if path.endswith(".sh")] == ["tests/all.sh", "tests/bug1.sh"]
    assert project.cli("verify", "job").returncode == 0


def test_a_repair_names_the_fix_and_cannot_drop_its_moved_test(project, model):
    plant(project, model, 1)
    repair = [write("tests/all.sh", NEIGHBOURS), *mend(0, "better")]
    model.script("maker", moves_its_test(0, "grep -q mended0_ shop.py"), repair)
    row, note = "MEDIUM | could be better | shop.py:1", "LOW | a stale comment | shop.py:2 | open | "
    model.script("seeker", [ledger(f"{row} | open | ", note)], [ledger(f"{row} | resolved | ")])
    assert ending(night(project)) == DONE
    assert "Supervisor-Repairs: F1" in project.git("show", "--no-patch", commits(project)[1])
    assert "tests/bug0.sh" in project.files()
    assert "a stale comment" in model.turns("verifier", "sign-off")[0].text


def test_refusals_cost_one_finding_each_and_are_not_bought_again(project, model):
    plant(project, model, 3)
    model.script("verifier/finding", in_turn(bug0=[[refusal()]], bug1=[[verdict()]], bug2=[[verdict()]]))
    model.script("maker", in_turn(bug1=[[refusal()]], bug2=[mend(2)]))
    model.script("verifier/fix", [refusal()])
    summary = night(project)
    asked = len(model.calls)
    assert (ending(summary), statuses(summary)) == (("needs-human", "blocked"), ["suspected", "confirmed", "confirmed"])
    assert commits(project) == []
    assert ending(project.embed(resume=True)) == ("needs-human", "blocked")
    assert len(model.calls) == asked


@pytest.mark.slow
def test_a_minor_bug_is_left_until_a_person_confirms_it(project, model):
    plant(project, model, 1)
    model.script("verifier/finding", [reply(verdict="pass", reason="small", severity="LOW", noticed="a typo")])
    events = []
    summary = night(project, min_severity="medium", on_event=events.append)
    assert ending(summary) == DONE
    assert [(found["status"], found["severity"]) for found in summary["findings"]] == [("confirmed", "LOW")]
    assert [event.text for event in events if isinstance(event, e.Noticed)] == ["a typo"]
    assert project.cli("confirm", "job", "F1", "It matters to us.").returncode == 0
    assert statuses(project.embed(resume=True)) == ["fixed"]
    assert "It matters to us." in model.turns("maker")[0].text


def test_rulings_that_queue_run_side_by_side(project, model):
    plant(project, model, 3)
    together = threading.Barrier(3)
    model.script("verifier/finding", once(together.wait, [verdict()]))
    assert statuses(night(project, level="L1")) == ["confirmed"] * 3
    assert not together.broken


@pytest.mark.slow
def test_the_failing_test_alone_finds_the_fix_at_fault_and_the_one_beside_it_is_replayed(project, model):
    plant(project, model, 2)
    sound = "def test_sound():\n    assert 'BROKEN' not in open('shop.py').read()\n\n\ndef test_other():\n    pass\n"
    project.commit({"tests/test_shop.py": sound})
    breaks = [moves_its_test(0, "grep -q mended0_ shop.py")[0], *mend(0, "BROKEN")]
    beside = moves_its_test(1, "grep -q mended1_ shop.py")
    model.script("maker", in_turn(bug0=[breaks, [claim("blocked")]], bug1=[beside]))
    summary = night(project, check=PYTEST, on_event=first_two_ride_together(model, [verdict()]))
    with Journal(project.run_folder() / "journal.db") as journal:
        events = list(journal.events())
    assert (statuses(summary), summary["passes"]) == (["confirmed", "fixed"], 3)
    assert [event.results[0].ok for event in events if isinstance(event, e.Checked) and event.claim] == [
        False,
        False,
        True,
    ]
    assert project.show("tests/all.sh") == NEIGHBOURS + "grep -q mended1_ shop.py\n"


def test_check_jobs_proves_several_findings_at_once(project, model):
    plant(project, model, 3)
    bugs = [bug(number) for number in range(3)]
    for number, each in enumerate(bugs):  # each waits until all three have begun, and fails only if they have
        wait = f"for _ in $(seq 600); do [ $(ls {project.folder}/began* | wc -l) = 3 ] && exit 1; sleep 0.1; done"
        each["repro"]["content"] = f"touch {project.folder}/began{number}; echo waiting; {wait}\n"
    model.script("hunter", hunt(*bugs), hunt())
    assert statuses(night(project, level="L1", check_jobs=3)) == ["confirmed"] * 3
