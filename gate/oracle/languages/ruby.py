"""Ruby: RSpec's and minitest's markers, and the `Gemfile`."""

import re
from collections.abc import Collection

from gate.oracle.languages.language import HASH_COMMENT, Language
from gate.oracle.languages.reading import SOURCES, Steering, code_lines, unless_empty


def _gemfile(text: str, programs: Collection[str]) -> Steering:
    located = re.compile(r"\b(?:git|github|path|source)\b\s*(?::|=>|['\"(])")
    return unless_empty(SOURCES, sorted(filter(located.search, code_lines(text, "#"))))


class Ruby(Language):
    suffixes = ("rb",)
    manifests = {"Gemfile": _gemfile}

    comment = HASH_COMMENT
    test_start = r"def test|(?:it|test|specify)(?:\(| ['\"])"
    focus_marker = r"^\s*(?:RSpec\.)?f(?:it|describe|context)\s+\"|,\s*(?::focus\b|focus:\s*true)"
    skip_marker = (
        rf"{focus_marker}|^\s*(?:skip|pending|omit)\b(?!\s*[=.:])|^\s*(?:RSpec\.)?x(?:it|describe|context|specify)\b"
        r"|,\s*(?::(?:skip|pending)\b|(?:skip|pending):\s*(?:true|\"))|\{\s*(?:skip|pending)\b(?!\s*[=.:])"
    )

    follows_imports = True

    def imported_paths(self, text: str) -> list[str]:
        return re.findall(r"""\brequire(?:_relative)?[ (]*["']([^"'\n]+)["']""", text)
