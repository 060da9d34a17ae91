"""A fix's test may move beside its neighbours: how it is then run, and replayed without them."""

import pytest

from gate.git.neighbours import merge
from gate.judging.regressions import command_for
from gate.records import Reproduction

HEAD = b"import shop\n"


def case(name):
    return f"\n\ndef test_{name}():\n    prices = [1, 2]\n    assert shop.{name}(prices)\n".encode()


OLD, GONE, NEW, LAST = (case(name) for name in ("old", "gone", "new", "last"))


@pytest.mark.parametrize(
    ("before", "after", "other", "expected"),
    [
        (OLD + GONE, OLD + GONE + NEW, OLD, OLD + NEW),
        (OLD + GONE + LAST, OLD + GONE + NEW + LAST, OLD + LAST, OLD + NEW + LAST),
        (OLD + GONE + LAST, OLD + NEW + GONE + LAST, OLD + LAST, OLD + NEW + LAST),
        (OLD, OLD + NEW, OLD + LAST, OLD + LAST + NEW),
    ],
    ids=["at-the-end", "after-it", "before-it", "another-came-first"],
)
def test_a_test_is_replayed_beside_one_that_came_or_went(before, after, other, expected):
    assert merge("test_shop.py", HEAD + before, HEAD + after, HEAD + other) == HEAD + expected


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
@pytest.mark.parametrize(("ours_ends", "theirs_ends"), [(True, False), (False, True), (False, False)])
def test_no_two_lines_are_joined_where_a_file_lacks_its_last_newline(newline, ours_ends, theirs_ends):
    before = newline.join([b"set -e", b"old"])
    ours, theirs = (
        before + newline + b"ours" + newline * ours_ends,
        before + newline + b"theirs" + newline * theirs_ends,
    )
    assert merge("tests/all.sh", before, ours, theirs).split(newline)[:4] == [b"set -e", b"old", b"theirs", b"ours"]


def test_two_fixes_may_create_the_same_test_file():
    assert merge("test_shop.py", None, HEAD + NEW, HEAD + LAST) == HEAD + LAST + NEW
    block, one, two = b"describe('shop', () => {\n%s})\n", b"  it('a', () => {\n  })\n", b"  it('b', () => {\n  })\n"
    assert merge("shop.test.js", None, block % two, block % one) == block % (one + two)


def test_an_import_that_both_add_appears_once():
    both = HEAD + b"import pytest\n" + OLD
    assert merge("test_shop.py", HEAD + OLD, both + NEW, both + LAST) == both + LAST + NEW


def test_two_entries_share_the_changelogs_new_heading():
    log = b"# Changes\n\n%s## 1.0\n"
    entry = b"## Unreleased\n\n%s\n"
    merged = merge("CHANGELOG.md", log % b"", log % (entry % b"- ours\n"), log % (entry % b"- theirs\n"))
    assert merged == log % (entry % b"- theirs\n- ours\n")


def test_source_is_never_merged_where_git_sees_a_conflict():
    assert merge("shop.py", HEAD, HEAD + b"a = 1\n", HEAD + b"a = 2\n") is None


def test_an_edit_to_a_line_that_is_gone_is_a_conflict():
    edited = GONE.replace(b"shop.gone", b"not shop.gone")
    assert merge("test_shop.py", HEAD + OLD + GONE, HEAD + OLD + edited, HEAD + OLD) is None


@pytest.mark.parametrize(
    ("path", "command", "moved_to", "expected"),
    [
        ("tests/test_bug.py", "pytest -q tests/test_bug.py::test_x", "tests/test_a.py", "pytest -q tests/test_a.py"),
        ("t/test_bug.py", "python -m unittest t.test_bug", "t/test_a.py", "python -m unittest t.test_a"),
        ("t/test_bug.py", "python -m unittest t.test_bug.Bug.test_x", "t/test_a.py", "python -m unittest t.test_a"),
        ("web/bug.test.js", "cd web && node --test bug.test.js", "web/a.test.js", "cd web && node --test a.test.js"),
        (
            "web/bug.test.js",
            "cd web && node --test bug.test.js",
            "web/t/a.test.js",
            "cd web && node --test t/a.test.js",
        ),
        ("tests/bug.rs", "cargo test --test bug", "tests/api.rs", "cargo test --test api"),
        ("p/bug_test.go", "go test ./p -run TestBug", "p/a_test.go", "go test ./p -run TestBug"),
    ],
)
def test_the_reproductions_command_runs_the_file_that_it_moved_to(path, command, moved_to, expected):
    assert command_for(Reproduction(path=path, content="", command=command), moved_to) == expected
