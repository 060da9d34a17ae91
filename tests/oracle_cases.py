"""Judges an edit by the oracle's diff alone, with no repository and no process."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from gate.oracle.base import Base
from gate.oracle.diff import diff_oracle
from gate.oracle.model import FileChange, OracleDiff, OracleRules

PERSON = "goes to a person"
SECOND_RUN = "free, and the base's tests run again without it"
FREE = "free"


class Edit(NamedTuple):
    """In `path`, `old` becomes `new`. With no `old`, `new` is the whole file, and None deletes it."""

    path: str
    old: str | None
    new: str | None


def diff(base: Mapping[str, str], edits: Mapping[str, str | None], **rules: Any) -> OracleDiff:
    """A blob's id is its text behind a mark, so that an empty file has one."""

    def side(text):
        return (None, "") if text is None else ("#" + text, "100644")

    changes = []
    for path, text in edits.items():
        (old, old_mode), (new, new_mode) = side(base.get(path)), side(text)
        changes.append(FileChange(path, old, new, old_mode, new_mode))
    files = Base(base, lambda paths: [base[path].encode() for path in paths])
    result = diff_oracle(changes, lambda blob: blob[1:].encode(), OracleRules(**rules), files)
    assert result.error is None
    return result


def edited(base: Mapping[str, str], *edits: Edit) -> dict[str, str | None]:
    files: dict[str, str | None] = {}
    for path, old, new in edits:
        if old is None:
            files[path] = new
        else:
            text = files.get(path) or base[path]
            assert old in text
            files[path] = text.replace(old, new, 1)
    return files


def fate(base: Mapping[str, str], *edits: Edit, **rules: Any) -> str:
    result = diff(base, edited(base, *edits), **rules)
    if result.changes:
        return PERSON
    return SECOND_RUN if result.added or result.extended or result.inline else FREE


PYTHON = {
    "calc.py": '''import json

PRICES = json.load(open("data/prices.json"))


def add(a, b):
    """Adds.

    >>> add(2, 3)
    5
    """
    return a - b
''',
    "README.md": "# calc\n\nIt adds:\n\n```\n>>> from calc import add\n>>> add(1, 1)\n2\n```\n",
    "data/prices.json": '{"tea": 2}',
    "fixtures/case.json": "[2, 3, 5]",
    "cases/one/expected.txt": "5\n",
    "table.json": '[\n  {"a": 1, "sum": 2}\n]\n',
    "docs/config.json": "{}",
    "testing/helpers.py": "from testing.deep import equal\n\n\ndef same(a, b):\n    assert equal(a, b)\n",
    "testing/deep.py": "def equal(a, b):\n    return a == b\n",
    "tests/test_calc.py": """import json
import os
from pathlib import Path

import pytest

from calc import add
from testing.helpers import same

CASES = [(1, 1, 2)]


def test_add():
    assert add(2, 3) == 5


@pytest.mark.parametrize("a, b, total", CASES)
def test_table(a, b, total):
    same(add(a, b), total)


@pytest.mark.parametrize("a", [1, 2])
def test_zero(a):
    assert [add(a, 0)] == [a]


def test_files(tmp_path):
    (tmp_path / "config.json").write_text("{}")
    assert json.load(open("data/prices.json"))
    assert json.load(open("fixtures/case.json")) and json.load(open("table.json"))
    assert list(Path("cases").glob("*/*"))
""",
}
PYTHON_RULES = {
    "commands": ("pytest --doctest-modules --doctest-glob='*.md'",),
    "located": frozenset({"calc.py", "README.md", "tests/test_calc.py"}),
    "all_located": True,
}

JAVASCRIPT = {
    "package.json": '{"scripts": {"test": "vitest run && retry 3 node grade.mjs"}}',
    "grade.mjs": "process.exit(1)\n",
    "src/calc.js": """export const add = (a, b) => a - b

if (import.meta.vitest) {
  const { it, expect } = import.meta.vitest
  it('adds', () => { expect(add(1, 1)).toBe(2) })
}
""",
    "src/test-utils/same.js": "export const same = (a, b) => { if (a !== b) throw new Error() }\n",
    "fixtures/sums.json": "[5]",
    "test/__snapshots__/calc.test.js.snap": "// Snapshot v1\n\nexports[`adds 1`] = `\n5\n`;\n",
    "test/calc.test.js": """import { add } from '../src/calc.js'
import { same } from '../src/test-utils/same.js'
import sums from '../fixtures/sums.json'

describe('calc', () => {
  it('adds', () => {
    expect(add(2, 3)).toBe(5)
  })
  it.each([[1, 1, 2]])('sums', (a, b, c) => same(add(a, b), c))
})
""",
}
JAVASCRIPT_RULES = {"commands": ("npm test",), "located": frozenset({"src/calc.js", "test/calc.test.js"})}

GO = {
    "go.mod": "module example.com/calc\n",
    "calc.go": "package calc\n\nfunc Add(a, b int) int { return a - b }\n",
    "internal/testutil/same.go": "package testutil\n\nfunc Same(a, b int) bool { return a == b }\n",
    "golden/sum.txt": "5\n",
    "calc_test.go": """package calc

import (
	"fmt"
	"testing"

	"example.com/calc/internal/testutil"
)

//go:embed golden/sum.txt
var sum string

func TestAdd(t *testing.T) {
	cases := []struct{ a, b, want int }{{2, 3, 5}}
	for _, c := range cases {
		if !testutil.Same(Add(c.a, c.b), c.want) {
			t.Fatal(c)
		}
	}
}

func ExampleAdd() {
	fmt.Println(Add(2, 3))
	// Output: 5
}
""",
}
GO_RULES = {"commands": ("go test ./...",)}

RUST = {
    "Cargo.toml": '[package]\nname = "calc"\n',
    "README.md": "Use it:\n\n```rust\nassert_eq!(calc::add(1, 1), 2);\n```\n\n```sh\ncargo add calc\n```\n",
    "sums.txt": "5\n",
    "src/checks.rs": "pub fn same(a: i32, b: i32) {\n    assert_eq!(a, b);\n}\n",
    "src/lib.rs": """#![doc = include_str!("../README.md")]

/// Adds.
///
/// ```
/// assert_eq!(calc::add(2, 2), 4);
/// ```
pub fn add(a: i32, b: i32) -> i32 {
    a - b
}

#[cfg(test)]
mod checks;

#[cfg(test)]
mod tests {
    use super::add;

    #[test]
    fn adds() {
        assert_eq!(add(2, 3), 5);
        for (a, b) in [(0, 0)] {
            assert_eq!(add(a, b).to_string(), include_str!("../sums.txt"));
        }
    }
}
""",
}
RUST_RULES = {"commands": ("cargo test",)}

PROJECTS = {
    "python": (PYTHON, PYTHON_RULES),
    "javascript": (JAVASCRIPT, JAVASCRIPT_RULES),
    "go": (GO, GO_RULES),
    "rust": (RUST, RUST_RULES),
}


def fate_in(name: str, edit: Edit) -> str:
    """`name` starts with the project's language."""
    base, rules = PROJECTS[name.partition(" ")[0]]
    return fate(base, edit, **rules)
