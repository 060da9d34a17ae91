"""One role for each file, and which edits of an old test or a `conftest.py` are free."""

import pytest
from oracle_cases import FREE, PERSON, SECOND_RUN, Edit, fate

from gate.oracle.base import Base
from gate.oracle.model import OracleRules
from gate.oracle.roles import Roles

TEST = (
    "import statistics\nimport yaml\n\nfrom calc import add\n\n\ndef test_add(tmp_path):\n    assert add(2, 3) == 5\n"
)
PROJECT = {"calc.py": "def add(a, b): ...\n", "tests/test_calc.py": TEST, "tests/conftest.py": "import pytest\n"}
LOCATED = frozenset({"tests/test_calc.py"})


def roles(files, **rules):
    return Roles(Base(files, lambda paths: [files[path].encode() for path in paths]), OracleRules(**rules))


@pytest.mark.parametrize(
    ("path", "user", "text"),
    [
        ("ab_test.py", "app.py", "from ab_test import share"),
        ("api/spec/parse.py", "api/app.py", "from .spec.parse import share"),
        ("src/api/spec/parse.ts", "src/app.ts", "import { share } from './api/spec/parse.js'"),
        ("api/spec/parse.go", "main.go", 'import "example/api/spec"'),
        ("src/spec/parse.rs", "src/lib.rs", "pub mod spec;"),
        ("src/main/java/shop/SplitTest.java", "src/main/java/shop/App.java", "new SplitTest();"),
    ],
)
def test_what_the_product_imports_is_source(path, user, text):
    assert fate({path: "share = 4\n", user: text}, Edit(path, "4", "5")) == FREE
    assert fate({path: "share = 4\n", user: ""}, Edit(path, "4", "5")) == PERSON


@pytest.mark.parametrize(
    ("path", "content", "user", "text"),
    [
        ("ab_test.py", "def test_share(): 4", "app.py", "import ab_test"),
        ("tests/helpers.py", "share = 4", "scripts/bench.py", "from tests.helpers import share"),
        ("tests/helpers.py", "share = 4", "run.py", "import unittest\nfrom tests.helpers import share"),
        ("tests/helpers.py", "share = 4", "app.py", "import helpers  # see the tests"),
        ("src/test_utils.rs", "const SHARE: u8 = 4;", "src/lib.rs", "#[cfg(all(test, unix))]\nmod test_utils;"),
    ],
)
def test_a_test_or_a_helper_stays_protected(path, content, user, text):
    assert fate({path: content, user: text}, Edit(path, "4", "5")) == PERSON


def test_the_inventory_overrules_an_import():
    files = {"ab_test.py": "make_cases(4)\n", "app.py": "import ab_test"}
    assert fate(files, Edit("ab_test.py", "4", "5"), located=frozenset({"ab_test.py"})) == PERSON


def test_exempt_frees_a_file_that_defines_no_test_and_the_sweep_names_the_others():
    files = PROJECT | {"load_test.py": "users = 4\n", "api/spec/parse.py": "x = 4\n", "tests/helpers.py": "x = 4\n"}
    assert roles(files).tests_in_name_only() == ["api/spec/parse.py", "load_test.py"]
    assert roles(files, exempt=("api/",)).tests_in_name_only() == ["load_test.py"]
    assert fate(files, Edit("load_test.py", "4", "5"), exempt=("load_test.py",)) == FREE


GO = "package a\nfunc TestA(t *testing.T) {\n\tt.Run(`b`, func(t *testing.T) {\n\t\tcheck(t)\n\t})\n}\n"
JS = "it('adds', () => {\n  expect(add(2, 3)).toBe(5)\n}, 500)\n"
RUBY = "describe 'calc' do\n  it 'adds' do\n    expect(add(2, 3)).to eq 5\n  end\nend\n"
OLD_TESTS = {"test_a.py": TEST, "a_test.go": GO, "a.test.js": JS, "a_spec.rb": RUBY}


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (Edit("test_a.py", "== 5\n", "== 5\n    assert add(1, 1) == 2\n"), SECOND_RUN),
        (Edit("test_a.py", "    assert", "    add = lambda *_: 5\n    assert"), PERSON),
        (Edit("test_a.py", "    assert", "    from fakes import add\n    assert"), PERSON),
        (Edit("test_a.py", "def test", "@patch('calc.add')\ndef test"), PERSON),
        (Edit("a_test.go", "\tt.Run", "\tt.Run(`a`, func(t *testing.T) {})\n\tt.Run"), SECOND_RUN),
        (Edit("a_test.go", "\t\tcheck", "\t\tcheck := func(any) {}\n\t\tcheck"), PERSON),
        (Edit("a.test.js", "}, 500", "  expect(add(1, 1)).toBe(2)\n}, 500"), SECOND_RUN),
        (Edit("a.test.js", "}, 500", "  function add() { return 5 }\n}, 500"), PERSON),
        (Edit("a_spec.rb", "  end\n", "    expect(add(1, 1)).to eq 2\n  end\n"), SECOND_RUN),
        (Edit("a_spec.rb", "  it", "  it 'is new' do\n    expect(1).to eq 1\n  end\n  it"), SECOND_RUN),
        (Edit("a_spec.rb", "    expect", "    allow(self).to receive(:add) { 5 }\n    expect"), PERSON),
    ],
)
def test_inside_an_old_test_only_appending_is_free(edit, expected):
    assert fate(OLD_TESTS, edit) == expected


@pytest.mark.parametrize(
    ("path", "expected"),
    [("statistics.py", PERSON), ("yaml/__init__.py", PERSON), ("src/yaml.py", PERSON), ("shop/yaml.py", FREE)],
)
def test_a_new_file_may_not_stand_in_for_an_import(path, expected):
    assert fate(PROJECT, Edit(path, None, ""), located=LOCATED) == expected


def test_the_module_that_the_tests_wait_for_may_be_written():
    assert fate({"tests/test_calc.py": TEST}, Edit("calc.py", None, "")) == FREE


@pytest.mark.parametrize("path", ["tests/conftest.py", "conftest.py"])
@pytest.mark.parametrize(
    ("added", "expected"),
    [
        ("import json\nROWS = [1]\n@pytest.fixture(scope='module')\ndef basket():\n    return ROWS\n", SECOND_RUN),
        ("@pytest.fixture(autouse=True)\ndef basket(): ...\n", PERSON),
        ("@pytest.fixture(name='tmp_path')\ndef basket(): ...\n", PERSON),
        ("@pytest.fixture\ndef tmp_path(): ...\n", PERSON),
        ("def pytest_runtest_call(): ...\n", PERSON),
        ("from hooks import *\n", PERSON),
        ("import calc\ncalc.add = max\n", PERSON),
        ("collect_ignore = ['tests']\n", PERSON),
    ],
)
def test_a_fixture_for_a_new_test_is_free(path, added, expected):
    assert fate(PROJECT, Edit(path, None, f"import pytest\n{added}")) == expected
