"""Turns words into arguments, as far as that can be known without running anything."""

import re
from collections.abc import Mapping

from gate.guard.patterns import WILDCARD, expand_braces
from gate.guard.shell.tokens import UNKNOWN, Characters, Opaque, Part, Variable, Word

_MARK = "\ud800"  # no command holds a lone surrogate
_NEEDS_WORK = re.compile(r"[{ \t\n]")
_BLANKS = re.compile(r"[ \t\n]+")


class Guess(str):
    """An argument with a variable's value in it. The script may have changed that value unseen."""


def is_certain(argument: str) -> bool:
    return not isinstance(argument, Guess) and UNKNOWN not in argument and not WILDCARD.search(argument)


def expand(word: Word, values: Mapping[str, str]) -> list[str]:
    """The arguments that a word becomes. Globs stay as written, and a substitution is UNKNOWN."""
    bare = word.bare
    if bare and not _NEEDS_WORK.search(bare):
        return [bare]
    arguments = [argument for parts in _braces(word.parts) for argument in _split(parts, values)]
    if any(isinstance(part, Variable) for part in word.parts):
        return [Guess(argument) for argument in arguments]
    return arguments


def join(word: Word, values: Mapping[str, str]) -> str:
    """Expands a word to one string, as bash does in an assignment or a heredoc: no splitting and no braces."""
    return "".join(_value(part, values) for part in word.parts)


def _braces(parts: list[Part]) -> list[list[Part]]:
    bare = {index: part.text for index, part in enumerate(parts) if isinstance(part, Characters) and not part.quoted}
    if not any("{" in text for text in bare.values()):
        return [parts]
    # Braces in quotes or in a value mean nothing, so those parts are held back by number.
    template = "".join(bare.get(index, f"{_MARK}{index}{_MARK}") for index in range(len(parts)))
    return [_filled_in(text, parts) for text in expand_braces(template)]


def _filled_in(template: str, parts: list[Part]) -> list[Part]:
    """Puts back the parts that were held back: every second piece between the marks is the number of one."""
    pieces = enumerate(template.split(_MARK))
    return [parts[int(piece)] if index % 2 else Characters(piece, quoted=False) for index, piece in pieces]


def _split(parts: list[Part], values: Mapping[str, str]) -> list[str]:
    fields: list[list[str]] = [[]]
    for part in parts:
        text = _value(part, values)
        if _stays_one_word(part):
            fields[-1].append(text)
            continue
        for index, piece in enumerate(_BLANKS.split(text)):
            if index:
                fields.append([])
            if piece:
                fields[-1].append(piece)
    return ["".join(field) for field in fields if field]


def _stays_one_word(part: Part) -> bool:
    if isinstance(part, Opaque):
        return True
    is_every_argument = isinstance(part, Variable) and part.name == "@"  # "$@" splits even in quotes
    return part.quoted and not is_every_argument


def _value(part: Part, values: Mapping[str, str]) -> str:
    if isinstance(part, Characters):
        return part.text
    if isinstance(part, Variable):
        return values.get(part.name, UNKNOWN)
    return UNKNOWN
