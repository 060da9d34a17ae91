"""Task lists, as people write and save them."""

import io
import json

import pytest

from gate.errors import SupervisorError
from supervisor.planning.task_lists import MOST_BYTES, MOST_TASKS, read_tasks


@pytest.fixture
def read(tmp_path):
    def from_a_file(content):
        (path := tmp_path / "tasks").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_tasks(path)

    return from_a_file


@pytest.mark.parametrize(
    "text",
    [
        "- one\n- two",
        "# This week\n\nIn order:\n1. one\n2) two\n\nThat is all.\n",
        "Week\n====\n* [ ] one\n* [x] old\n  its detail\n  - [ ] its part\n\n## Later\n+ [] two\n- [X] older\n- [ ]\n",
        "    - one\n\n    - two\n",
        " 9. one\n10. two\n",
        "[ ] one\n[x] old\n[ ] two\n",
        "-\xa0[\xa0]\xa0one\n\x1b[32m- two\x1b[0m\n",
        "---\ntags:\n- work\n---\n• one\n\n* * *\n<!--\n- not yet\n-->\n• two\n",
        "Such as:\n```\n- an example\n```\n- one\n - two\n",
        '["one", {"title": "two", "body": null}, {"title": "old", "state": "CLOSED"}]',
    ],
)
def test_a_list_in_any_common_form_gives_its_open_items(read, text):
    assert [task.text for task in read(text)] == ["one", "two"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_what_lies_under_an_item_is_its_body_however_the_file_was_saved(read, encoding, newline):
    text = "1. Add café\n  - as CSV\n  - [x] as XML\n    at once\n\n  Not [x](y).\n2. Mend it\n```\n- log\n\n# 2\n```\n"
    first, second = read(text.replace("\n", newline).encode(encoding))
    assert (first.title, first.body) == ("Add café", "- as CSV\nNot [x](y).")
    assert (second.title, second.body) == ("Mend it", "```\n- log\n\n# 2\n```")


def test_a_link_is_no_tick_and_a_tab_nests(read):
    (task,) = read("- [x](docs/x.md) is wrong\n\t- on line 2\n")
    assert task.text == "[x](docs/x.md) is wrong\n- on line 2"


def test_issues_come_from_standard_input_with_their_numbers(monkeypatch):
    issues = [{"number": 12, "title": "Crash", "body": "Steps:\r\n- run it\r\n", "labels": []}] * 2
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(json.dumps(issues).encode("utf-16"))))
    (task,) = read_tasks("-")
    assert (task.issue, task.title, task.body) == (12, "Crash", "Steps:\n- run it")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("[]\n", "empty"),
        ("# Week\n- [x] old\n", "ticked"),
        ("just some words\n", "as a list item"),
        ('[{"number": 1, "title": "cut', "not valid JSON"),
        ('[{"title": "a"}, {"number": 2}]', "entry 2 is no task"),
        ('[{"title": "a", "number": "1\\nSigned-off-by: x"}]', "entry 1 is no task"),
        (b"- caf\xe9\n", "not UTF-8"),
        pytest.param("- a\n" * (MOST_TASKS + 1), "at most 1,000", id="many"),
        pytest.param("- " + "a" * 500_000, "Task 1 of", id="long"),
        pytest.param("a" * (MOST_BYTES + 1), "too long", id="large"),
    ],
)
def test_a_list_that_cannot_be_used_says_why(read, content, message):
    with pytest.raises(SupervisorError, match=message):
        read(content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(SupervisorError, match=r"todo\.md: No such file"):
        read_tasks(tmp_path / "todo.md")
