import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gate.ledger import IncompleteInspection, Ledger, Row, left_out, parse_ledger, standing_after

TOP = "Inspector: seeker\n"
HEADER = "| severity | finding | location | status | reason |\n"
LEAK = "| HIGH | leaks a socket | net.py:4 | open | |\n"
NONE = "\n(no findings)"


def row(finding="leak", location="net.py:4", severity="HIGH", status="open", **rest):
    return Row(severity=severity, finding=finding, location=location, status=status, **rest)


def test_every_cell_is_read_by_its_column_name():
    ledger = parse_ledger(
        "\ufeff## **Inspector:** `the seeker`\r\n"
        "| **Status** | ID | Reason | Severity | Notes | Location | Finding |\r\n"
        "|:--|--:|---|---|---|---|---|\r\n"
        "| _Carried_ | R1 | a \\| b | `high` | x | `pkg/__init__.py` | **stale** |\r\n"
    )
    assert ledger.inspector == "the seeker"
    assert ledger.rows == (row("stale", "pkg/__init__.py", status="carried", reason="a | b", id="R1"),)


@pytest.mark.parametrize(
    ("severity", "status", "reason", "holds"),
    [
        ("MEDIUM", "open", "it is fine", True),
        ("CRITICAL", "carried", "", True),
        ("HIGH", "carried", "—", True),
        ("HIGH", "carried", "N/A", True),
        ("HIGH", "carried", "只在测试中", False),
        ("HIGH", "resolved", "", False),
        ("low", "OPEN", "", False),
    ],
)
def test_what_holds(severity, status, reason, holds):
    assert row(severity=severity, status=status, reason=reason).holds is holds


@pytest.mark.parametrize(
    "written",
    [
        "HIGH | leaks a socket | net.py:4 | open |",
        "HIGH | leaks a socket | net.py:4 | open | |",
        "> " + LEAK,
        "2. " + LEAK,
        f"`{LEAK.strip()}`",
        "\nOne more, found later:\n\n" + LEAK,
        "\n| file | lines |\n|---|---|\n| a.py | 3 |\n" + LEAK,
    ],
)
def test_a_stray_row_is_read(written):
    assert parse_ledger(TOP + HEADER + written + NONE).rows == (row("leaks a socket"),)


@pytest.mark.parametrize(
    "prose",
    [
        "The type is `int | None`, and `a || b` is fine.",
        "No HIGH row remains open.",
        "```\nv.map(|a| a).filter(|b| b)\n```",
        "Levels: low | medium | high are all handled.",
        "| file | added | removed | read |\n|---|---|---|---|\n| a.py | 3 | 1 | yes |",
        "High confidence: the file is open only briefly.",
        "| criterion | status |\n|---|---|\n| adds | met |",
        "```\n  |     ^^^ not found\ncat a | sort | uniq | head\n```",
    ],
)
def test_prose_changes_nothing(prose):
    assert parse_ledger(f"{prose}\n\n{TOP}{HEADER}{LEAK}\n{prose}").rows == (row("leaks a socket"),)


@pytest.mark.parametrize("body", ["**(No findings).**", HEADER + "| (no findings) | | | | |", HEADER + "(no findings)"])
def test_the_marker_may_be_decorated(body):
    assert parse_ledger(TOP + body) == Ledger(inspector="seeker")


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("Inspector: **\nseeker" + NONE, "Inspector: <name>"),
        (TOP + "I cannot yet say (no findings) here.", "has no rows"),
        (TOP + LEAK + NONE, "does not come before it"),
        (TOP + "| severity | finding | status |\n" + NONE, "without location"),
        (TOP + HEADER.strip() + " status |" + NONE, "`status` more than once"),
        (TOP + HEADER + "| HIGH | x | a.py | open |" + NONE, "has 4 cells, and the header has 5"),
        (TOP + HEADER + "\n| HIGH | cut o" + NONE, "Line 4"),
        (TOP + HEADER + "| HIGH | x | a.py | resolved? | |", "unknown status `resolved?`"),
        (TOP + HEADER + "\nBLOCKER | x | a.py | new | why" + NONE, "unknown severity `BLOCKER`"),
        (TOP + HEADER + "\ninjection | HIGH | db.py:3" + NONE, "has 3 cells"),
        (TOP + HEADER + "\nMajor|injection|db.py:3|unresolved|" + NONE, "unknown severity"),
        (TOP + "| # | Rating | What | File |\n|-|-|-|-|\n| 1 | HIGH (sql) | x | a |" + NONE, "does not come before it"),
        (TOP + "- **HIGH**: leaks a socket, net.py (open)" + NONE, "not a row of the table"),
        (TOP + "HIGH\tleak\tnet.py\topen" + NONE, "not a row of the table"),
    ],
)
def test_a_refusal_says_what_is_wrong(text, says):
    with pytest.raises(IncompleteInspection) as refusal:
        parse_ledger(text)
    assert says in str(refusal.value)


@settings(derandomize=True, database=None, max_examples=200, deadline=None)
@given(*[st.lists(st.sampled_from([HEADER, "\n", "|", "|---|\n", "```\n", "a | b\n", "x", NONE]), max_size=6)] * 2)
def test_no_surroundings_hide_an_open_row(before, after):
    try:
        assert parse_ledger(TOP + "".join(before) + "\n" + LEAK + "".join(after)).holds
    except IncompleteInspection:
        return


@pytest.mark.parametrize("filler", [" ", "*", "|", "`", "\\", "> ", "<a", "- ", "| ", "_"])
def test_a_huge_line_is_prose(filler):
    assert parse_ledger(TOP + HEADER + LEAK + "\n" + filler * 50_000).holds


def test_a_header_with_no_reason_column_means_empty_reasons():
    ledger = parse_ledger(TOP + "| severity | finding | location | status |\n| HIGH | leak | net.py:4 | carried |")
    assert ledger.rows == (row(status="carried", reason=""),)
    assert ledger.holds


@pytest.mark.parametrize(
    ("old", "new", "missing"),
    [
        ([row()], [], [0]),
        ([row(severity="LOW")], [], []),
        ([row()], [row("**Leak.**", "net.py:9", status="resolved")], []),
        ([row()], [row("reworded", "./net.py:4", status="resolved")], []),
        ([row(location="-")], [row("other", "-", status="resolved")], [0]),
        ([row(id="R1")], [row("reworded", "moved", id="r1")], []),
        ([row(id="R1")], [row(id="R2", status="resolved")], [0]),
        ([row(id="R1")], [row(status="resolved")], []),
        ([row("race"), row()], [row(status="resolved")], [0]),
        ([row("race"), row()], [row("reworded", status="resolved")], [0, 1]),
        ([row("race"), row()], [row(status="resolved"), row("a third thing", status="resolved")], [0]),
        ([row(), row("typo", severity="LOW")], [row("typo", severity="LOW", status="resolved")], [0]),
        ([row()], [row("race")], [0]),
        ([row("leaks a socket")], [row("leaks the socket")], []),
        ([row()], [row(location="moved.py:1", status="resolved")], []),
        ([row(), row()], [row(status="resolved")], [1]),
        ([row()], [row(severity="LOW")], [0]),
        ([row()], [row(severity="LOW", status="carried")], [0]),
        ([row()], [row(severity="LOW"), row("race", status="resolved")], [0]),
        ([row()], [row(severity="LOW"), row(status="resolved")], []),
        ([row()], [row(severity="LOW", status="carried", reason="bounded")], []),
    ],
)
def test_left_out(old, new, missing):
    assert left_out(old, Ledger(inspector="seeker", rows=tuple(new))) == [old[index] for index in missing]


TYPO = row("typo", severity="LOW")


@pytest.mark.parametrize(
    ("old", "new", "standing"),
    [
        ([row(), TYPO], [row(status="resolved")], [TYPO]),
        ([TYPO], [row(status="resolved")], [TYPO]),
        ([TYPO], [row("typo", "net.py:9", severity="LOW", status="resolved")], []),
        ([TYPO], [row("typo", "db.py:1", severity="LOW")], [TYPO, row("typo", "db.py:1", severity="LOW")]),
        ([TYPO], [row("typo")], [row("typo")]),
        ([row()], [row(severity="LOW")], [row()]),
    ],
    ids=["neighbour-resolved", "stranger-resolved", "resolved", "same-words-elsewhere", "worse", "relabelled"],
)
def test_a_row_stands_until_that_very_row_comes_back(old, new, standing):
    assert standing_after(old, Ledger(inspector="seeker", rows=tuple(new))) == standing
