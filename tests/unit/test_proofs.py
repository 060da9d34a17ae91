from types import SimpleNamespace

import pytest

from gate.inventory.model import Inventory
from gate.judging.reach import doubt_about_failure, doubt_about_pass
from gate.records import Reproduction, Trial
from gate.runners import script


@pytest.mark.parametrize(
    ("path", "output", "slip"),
    [
        ("t.c", "t.c:1:22: error: expected ';' before '}' token", True),
        ("T.java", "T.java:3: error: cannot find symbol", True),
        ("t.ts", "t.ts(2,10): error TS2305: no exported member", True),
        ("t.test.ts", "TypeError: (0 , half) is not a function\n ❯ t.test.ts:3:9", True),
        ("t.test.ts", "TypeError: (0 , half) is not a function\n ❯ src/a.ts:1:1\n ❯ t.test.ts:3:9", False),
        ("t.test.js", "not ok 1 - throws no ReferenceError\n  location: 't.test.js:1:1'", False),
        ("t_test.go", "    t_test.go:5: error was nil", False),
        ("t.c", "a.out: t.c:5: main: Assertion `half(4) == 2' failed.", False),
    ],
)
def test_a_mistake_in_the_reproduction_is_told_from_one_in_the_source(path, output, slip):
    repro = Reproduction(path=path, content="", command="")
    result = SimpleNamespace(code=1, causes=script.causes(output))
    assert doubt_about_failure(result, repro) == ("it has a mistake of its own" if slip else None)


@pytest.mark.parametrize(
    "output",
    [
        "t.sh: line 2: frobnicate: command not found",
        "[ERROR] COMPILATION ERROR : ",
        "  ● Test suite failed to run",
        "t.sh: 3: Syntax error: end of file unexpected",
        "t.c:(.text+0x9): undefined reference to `half'",
        'Traceback (most recent call last):\n  File "t.py", line 1, in <module>\n    import x\nImportError: no x',
        '  File "t.py", line 1\n    f(\n     ^\nSyntaxError: never closed',
    ],
)
def test_a_script_that_never_got_going_proves_nothing(output):
    result = SimpleNamespace(code=1, causes=script.causes(output))
    assert doubt_about_failure(result, Reproduction(path="t", content="", command="")) is not None


def test_a_stored_trial_that_only_counted_its_failure_can_still_be_mended():
    red = Trial(commit="c", result="failed", failing=("unnamed batch 1::#1",))
    result = SimpleNamespace(inventory=Inventory(tests={"t.T::test_it": "passed"}))
    assert doubt_about_pass(result, Reproduction(path="t.py", content="", command=""), red) is None
