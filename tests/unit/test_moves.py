"""Giving a test the names that files had before a branch moved them."""

import pytest

from gate.survey.moves import MovedFiles


@pytest.mark.parametrize(
    ("old", "new", "after", "before"),
    [
        ("calc.py", "maths.py", "import maths\ndef test_maths(): maths.f", "import calc\ndef test_maths(): calc.f"),
        ("calc.py", "shop/calc.py", "from shop.calc import a as b, c", "from calc import a as b; from calc import c"),
        ("calc.py", "shop/calc.py", "  from shop import calc, cart", "  import calc as calc; from shop import cart"),
        ("shop/a.py", "shop/b.py", "from shop import b\nb.f()", "import shop.a as a\na.f()"),
        ("calc.py", "src/shop/maths.py", "from shop.maths import (f)", "from calc import (f)"),
        ("src/old/__init__.py", "src/new/__init__.py", "from new import f", "from old import f"),
        ("src/a.js", "src/lib/b.js", "require('../src/lib/b.js')", "require('../src/a.js')"),
        ("pkg/old/a.go", "pkg/new/a.go", "package new // pkg/new/a_test.go", "package old // pkg/old/a_test.go"),
        ("src/a.rs", "src/util/a.rs", "use shop::util::a::f;", "use shop::a::f;"),
        ("a.py", "b.py", "import c", "import c"),
    ],
)
def test_a_moved_file_gets_its_old_name(old, new, after, before):
    assert MovedFiles({new: old}).undo(after) == before
