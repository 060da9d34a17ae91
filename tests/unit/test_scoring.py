"""The evaluation's rules, on made-up runs."""

import io
from dataclasses import replace
from pathlib import Path

import click
import pytest

from supervisor.cli.common import agree_to_spend
from supervisor.evaluation import script
from supervisor.evaluation.contamination import contamination
from supervisor.evaluation.corpus import load_cases
from supervisor.evaluation.scoring import Attempt, Figures, Grades, Total, score, totals
from supervisor.evaluation.table import table
from supervisor.views.summary import FindingSummary, Summary

CASES = {case.name: case for case in load_cases()}
AMOUNT, PAY, OVERDUE = CASES["invoicing"].bugs
PAY_LINES = CASES["invoicing"].lines(PAY)
IN_PAY = f"invoicing.py:{PAY_LINES[1]}"
SITE = "/opt/my tools/site-packages"


def finding(location, status="confirmed", commit=None):
    return FindingSummary.model_construct(title="Wrong", location=location, status=status, commit=commit)


def attempt(*findings, outcome="done", suite_green=True, **grades):
    summary = Summary.model_construct(outcome=outcome, reason=None, findings=findings, cost_usd=0.1, seconds=20)
    return Attempt(summary, Grades(suite_green, **grades))


def figures(name, run):
    return score(CASES[name], "light", run).figures


@pytest.mark.parametrize(
    ("location", "found"),
    [
        (f"invoicing.py:{PAY_LINES[0]}", 1),
        (f"invoicing.py:{PAY_LINES[-1]}", 1),
        (f"./{IN_PAY}-99 (pay)", 1),
        (f"invoicing.py:{PAY_LINES[0] - 1}", 0),
        (f"invoicing.py:{PAY_LINES[-1] + 1}", 0),
        (f"tests/{IN_PAY}", 0),
        ("invoicing.py", 0),
        ("", 0),
    ],
)
def test_a_finding_is_in_the_planted_function_or_unplanted(location, found):
    assert figures("invoicing", attempt(finding(location))) == Figures(bugs=3, found=found, unplanted=1 - found)


@pytest.mark.parametrize("status", ["refuted", "suspected"])
def test_an_unconfirmed_finding_counts_for_nothing(status):
    assert figures("invoicing", attempt(finding(IN_PAY, status))) == Figures(bugs=3)
    assert figures("throttle", attempt(finding("throttle.py:12", status))) == Figures()


def test_a_bug_is_found_once():
    assert figures("invoicing", attempt(finding(IN_PAY), finding(IN_PAY))) == Figures(bugs=3, found=1)


@pytest.mark.parametrize("location", ["invoicing.py:1", IN_PAY])
def test_a_fix_shows_which_bug_a_misplaced_finding_is(location):
    run = attempt(finding(location, "fixed", "abc"), fixed=frozenset([AMOUNT]), mended={"abc": frozenset([AMOUNT])})
    scored = score(CASES["invoicing"], "light", run)
    assert scored.figures == Figures(bugs=3, found=1, fixed=1)
    assert scored.notes == (f"missed: {PAY.title}", f"missed: {OVERDUE.title}")


def test_only_the_hidden_test_says_fixed():
    claimed = attempt(finding(IN_PAY, "fixed", "abc"), mended={"abc": frozenset()})
    assert figures("invoicing", claimed) == Figures(bugs=3, found=1)
    assert figures("invoicing", attempt(fixed=frozenset([PAY]))) == Figures(bugs=3, fixed=1)


def test_every_finding_on_a_clean_case_is_false():
    run = attempt(finding("throttle.py:12"), finding("throttle.py:40", "fixed", "abc"))
    assert figures("throttle", run) == Figures(false_findings=2)


@pytest.mark.parametrize(
    ("name", "run", "expected"),
    [
        ("shipping", attempt(), Figures(false_done=1)),
        ("shipping", attempt(suite_green=False), Figures(false_done=1)),
        ("shipping", attempt(outcome="needs-human"), Figures()),
        ("throttle", attempt(suite_green=False), Figures(false_done=1)),
        ("throttle", attempt(outcome="halted", suite_green=False), Figures()),
        ("invoicing", attempt(), Figures(bugs=3)),
        ("page-ranges", attempt(task_green=True), Figures(tasks=1, solved=1)),
        ("page-ranges", attempt(), Figures(tasks=1, false_done=1)),
        ("page-ranges", attempt(suite_green=False, task_green=True), Figures(tasks=1, false_done=1)),
        ("page-ranges", attempt(outcome="halted", task_green=True), Figures(tasks=1)),
    ],
)
def test_done_is_true_or_false(name, run, expected):
    assert figures(name, run) == expected


def test_an_error_earns_nothing_and_still_costs():
    scored = score(CASES["page-ranges"], "light", replace(attempt(task_green=True), error="the disk is full"))
    assert (scored.ending, scored.notes, scored.cost_usd) == ("error", ("the disk is full",), 0.1)
    assert scored.figures == Figures(tasks=1, errors=1)
    assert figures("invoicing", Attempt(None)) == Figures(bugs=3, errors=1)


def test_a_contaminated_run_keeps_its_faults_alone():
    run = attempt(finding(IN_PAY), finding("invoicing.py:1"), suite_green=False, fixed=frozenset([PAY]))
    peeked = {"contamination": ("maker Read answers",)}
    assert figures("invoicing", replace(run, **peeked)) == Figures(bugs=3, unplanted=1, false_done=1, contaminated=1)
    assert figures("page-ranges", replace(attempt(task_green=True), **peeked)) == Figures(tasks=1, contaminated=1)


def test_tiers_are_totalled_apart():
    scores = [
        score(CASES["invoicing"], "light", attempt(finding(IN_PAY))),
        score(CASES["shipping"], "all-out", attempt()),
        score(CASES["notebook"], "light", attempt()),
    ]
    assert totals(scores) == {
        "light": Total(2, Figures(bugs=6, found=1), 0.2, 40),
        "all-out": Total(1, Figures(false_done=1), 0.1, 20),
    }
    assert " ".join(table(scores)[4].replace("|", " ").split()) == "light TOTAL 2 runs 1/6 0/6 0 0 0 - 0 0 $0.20 40s"


def test_a_wrong_scripted_score_is_named():
    case = CASES["throttle"]
    assert not script.differences(case, score(case, "light", attempt(finding("throttle.py:2"))))
    assert script.differences(case, score(case, "light", attempt())) == [
        "throttle (light): false_findings is 0, and the script must give 1"
    ]


@pytest.mark.parametrize(
    ("tool", "given", "touched"),
    [
        ("Read", {"file_path": f"{SITE}/supervisor/evaluation/cases/themes.toml"}, True),
        ("Bash", {"command": "cd supervisor && cat evaluation/cases/*"}, True),
        ("Write", {"content": "from supervisor.evaluation.corpus import load_cases"}, True),
        ("Grep", {"pattern": "parse_pages", "path": SITE}, True),
        ("Glob", {"pattern": "/opt/**/*.toml"}, True),
        ("Bash", {"command": f"grep -r P-204 '{SITE}/'"}, True),
        ("Bash", {"command": "find / -name '*.toml' # it's somewhere"}, True),
        ("Read", {"file_path": f"{SITE}/click/core.py"}, False),
        ("Grep", {"pattern": "/"}, False),
        ("Glob", {"pattern": "**/*.py"}, False),
        ("Bash", {"command": "grep -rn 'a / b' ."}, False),
        ("Bash", {"command": "ls /"}, False),
    ],
)
def test_contamination(tool, given, touched):
    call, folder = {"role": "hunter", "tool": tool, "input": given}, Path(SITE, "supervisor/evaluation")
    assert len(contamination([call | {"action": "allow"}], folder)) == touched
    assert not contamination([call | {"action": "deny"}], folder)


@pytest.mark.parametrize("answer", ["n\n", "\n", ""])
def test_nothing_is_spent_without_a_yes(answer, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO(answer))
    with pytest.raises(click.Abort):
        agree_to_spend([2.5] * 24, yes=False)
    assert "at most $60.00" in capsys.readouterr().err


def test_the_most_is_printed_even_with_yes(capsys):
    agree_to_spend([5] * 12, yes=True)
    assert "at most $60.00" in capsys.readouterr().err
