from types import SimpleNamespace

import pytest

from gate.judging.proofs import _own_slip
from gate.records import Reproduction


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
    assert bool(_own_slip(SimpleNamespace(excerpt=output), repro)) is slip
