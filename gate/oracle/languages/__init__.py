"""What the oracle knows of each programming language, one file each.

To add a language, subclass `Language` in a new file and list it here. A few patterns are enough to begin with. For
comparisons by syntax, also add its grammar to `gate/grammars.py`.
"""

from gate.oracle.languages.go import Go
from gate.oracle.languages.javascript import JavaScript
from gate.oracle.languages.jvm import Jvm
from gate.oracle.languages.language import Language
from gate.oracle.languages.others import C, CSharp, Document, Elixir, Shell, Zig
from gate.oracle.languages.php import Php
from gate.oracle.languages.python import Python
from gate.oracle.languages.ruby import Ruby
from gate.oracle.languages.rust import Rust

LANGUAGES = tuple(
    kind() for kind in (Python, JavaScript, Rust, Go, Jvm, Ruby, Php, CSharp, C, Shell, Elixir, Zig, Document)
)

_BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in language.suffixes}
_UNKNOWN = Language()


def language_of(path: str) -> Language:
    """The file's language, by its suffix. An unknown one gets the defaults of `Language`, which find nothing."""
    return _BY_SUFFIX.get(path.rpartition(".")[2], _UNKNOWN)
