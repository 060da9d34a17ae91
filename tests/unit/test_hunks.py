"""Which hunks of a change a test is expected to pin."""

import pytest

from gate.filekinds import is_test_file
from gate.git.repo import Repo
from gate.judging.leads.edits import Edits
from gate.records import Leads
from gate.rules.leads import pinning

USED = "def used():\n    return 1\n"


@pytest.mark.parametrize(
    ("path", "old", "new", "needs_a_test"),
    [
        ("a.py", "import os\n" + USED, USED, False),
        ("a.py", "from os import (\n    sep,\n)\n", "from os import (\n    path,\n    sep,\n)\n", False),
        ("a.py", "from os import sep\n", "from ntpath import sep\n", True),
        ("a.py", USED + "\n\ndef spare():\n    call()\n", USED, False),
        ("a.py", USED + "    cleanup()\n", USED, False),
        ("a.py", "SPARE = 1\n" + USED, USED, False),
        ("a.py", "spare = register()\n" + USED, USED, True),
        ("a.py", USED + "used()\n", "used()\n", True),
        ("a.py", "@route\ndef spare():\n    pass\n" + USED, USED, True),
        ("a.py", "class A:\n    x = 1\n    def __eq__(s, o): pass\n", "class A:\n    x = 1\n", True),
        ("a.py", "def f(a):\n    check(a)\n    return a\n", "def f(a):\n    return a\n", True),
        ("a.js", "import {a} from 'm'\n", "import {a, b} from 'm'\n", False),
        ("a.go", 'package a\nimport "os"\nfunc spare() {}\n', "package a\n", False),
    ],
)
def test_imports_and_deleted_dead_code_need_no_test(inside, path, old, new, needs_a_test):
    before, after = inside.commit({path: old}), inside.commit({path: new})
    assert bool(Edits(Repo.find(inside.root), before, after, is_test_file).hunks()) is needs_a_test


@pytest.mark.parametrize(
    ("leads", "claims_all"),
    [
        (Leads(hunks=2, hunks_tried=2), True),
        (Leads(hunks=2, hunks_tried=1), False),
        (Leads(hunks=2, hunks_tried=2, untried=("A template was not tried.",)), False),
    ],
)
def test_every_change_is_called_pinned_only_if_every_one_was_tried(leads, claims_all):
    assert ("every change is pinned" in pinning(leads)) is claims_all
