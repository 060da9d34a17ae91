"""The pieces of a shell script."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

# Stands for text that is not known until the command runs. No command may hold it, so it cannot be forged.
UNKNOWN = "\0"


@dataclass(slots=True)
class Characters:
    text: str
    quoted: bool


@dataclass(slots=True)
class Variable:
    name: str
    quoted: bool
    default: str = ""  # the plain text of `${name:-text}`


@dataclass(slots=True)
class Substitution:
    """`$(…)`, backticks, `<(…)` or `>(…)`."""

    tokens: "list[Token]"
    quoted: bool
    kind: Literal["output", "file"] = "output"


@dataclass(slots=True)
class Opaque:
    """Arithmetic, an array, `${x%…}` and the like: the value is unknown, but substitutions inside it still run."""

    parts: "list[Part]"


Part: TypeAlias = Characters | Variable | Substitution | Opaque


@dataclass(slots=True)
class Word:
    parts: list[Part]
    bare: str = field(init=False)  # the text of a word that has no quoting and no expansion; else empty

    def __post_init__(self) -> None:
        only = self.parts[0] if len(self.parts) == 1 else None
        self.bare = only.text if isinstance(only, Characters) and not only.quoted else ""


@dataclass(slots=True)
class Redirect:
    operator: str
    target: Word  # for a heredoc, its body


Token: TypeAlias = Word | Redirect | str  # a str is an operator or a reserved word
