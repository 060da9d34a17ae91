"""A test that lands, and that no check runs, is said to be so."""

import pytest
from harness import DONE, FIXED, PYTEST, ending

from supervisor.testing import claim, write


@pytest.mark.parametrize(
    ("check", "is_said"), [(f"{PYTEST} tests/test_shop.py", True), (PYTEST, False)], ids=["one-file", "all"]
)
def test_a_new_test_that_no_check_runs_is_named(project, model, check, is_said):
    project.commit({"shop.py": FIXED})
    files = {"tests/test_more.py": "def test_more():\n    assert True\n", "tests/prices.py": "LOW = 1\n"}
    model.script("maker", [*(write(path, text) for path, text in files.items()), claim()])
    summary = project.embed(checks=[check])
    assert ending(summary) == DONE
    assert ("No check was seen to run the new tests in tests/test_more.py." in str(summary["warnings"])) == is_said
