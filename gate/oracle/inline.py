"""Compares the tests inside a source file or a document, such as doctests and `#[cfg(test)]` modules."""

import re
from functools import lru_cache

from gate import filekinds, grammars
from gate.oracle import edits
from gate.oracle.edits import Objection
from gate.oracle.languages import language_of
from gate.oracle.languages.language import InlineTests
from gate.oracle.languages.reading import doctests, fenced_examples
from gate.text import decode


def has_tests(path: str, content: bytes) -> bool:
    return any(part.examples is None or part.examples for part in _parts(path, content))


def has_only_examples(path: str, content: bytes) -> bool:
    return not _has_code(_parts(path, content))


def tests_in(path: str, content: bytes) -> list[str]:
    """The file's test code, followed by each of its examples. Two versions that agree in this have the same tests."""
    parts = _parts(path, content)
    examples = [example for part in parts for example in part.examples or ()]
    return [_test_code(content, parts).decode(errors="replace"), *examples]


def objection_to(path: str, old: bytes, new: bytes) -> Objection | None:
    """What makes the edit of this file's tests a matter for a person. None if it is free."""
    before, after = _parts(path, old), _parts(path, new)
    in_code = edits.objection_to(path, _test_code(old, before), _test_code(new, after)) if _has_code(before) else None
    changed = [part for part in before if part.examples and not any(_keeps(part, later) for later in after)]
    if not changed:
        return in_code._replace(how=f"its own tests: {in_code.how}") if in_code else None
    names = [part.names[-1] for part in changed]
    if not all(names) or (in_code and in_code.tests is None):
        return Objection("an example in it changed")
    return Objection("an example in it changed", (*names, *(in_code.tests or () if in_code else ())))


def graft(path: str, source: bytes, tests: bytes) -> bytes:
    """One version of a file, `source`, with the tests of another in place of its own."""
    wanted = {part.names: part for part in _parts(path, tests)}
    grafted, position = [], 0
    for part in _parts(path, source):
        other = wanted.pop(part.names, None)
        if other and (other.examples is None or other.examples != part.examples):
            replacement = tests[other.start : other.end]
        elif part.examples is None:
            replacement = b""
        elif part.examples and not other and (no_examples := language_of(path).no_examples):
            replacement = no_examples
        else:
            continue
        grafted += [source[position : part.start], replacement]
        position = part.end
    missing = [part for part in wanted.values() if part.examples is None and len(part.names) == 1]
    return b"".join([*grafted, source[position:], *(b"\n" + tests[part.start : part.end] + b"\n" for part in missing)])


def _has_code(parts: list[InlineTests]) -> bool:
    return any(part.examples is None for part in parts)


def _test_code(content: bytes, parts: list[InlineTests]) -> bytes:
    return b"".join(content[part.start : part.end] + b"\n" for part in parts if part.examples is None)


def _keeps(old: InlineTests, new: InlineTests) -> bool:
    """Whether the new part has all of the old one's examples, in their order.

    A Python docstring is one test, whose examples share their names. So new ones may only follow the old.
    """
    if old.names[0] == "docstring":
        return (new.examples or ())[: len(old.examples or ())] == old.examples
    remaining = iter(new.examples or ())
    return all(example in remaining for example in old.examples or ())


@lru_cache(maxsize=8)
def _parts(path: str, content: bytes) -> list[InlineTests]:
    """The stretches of the file that may hold tests, in order. One that lies inside another is left out."""
    root = grammars.parse(path, content)
    if root is None:
        return [InlineTests(("",), 0, len(content), _examples_in_text(path, decode(content)))]
    found = language_of(path).inline_tests(root)
    parts: list[InlineTests] = []
    seen: set[tuple[str, ...]] = set()
    for part in sorted(found, key=lambda part: (part.start, -part.end)):
        names = part.names
        while names in seen:  # an overload, or the two branches of an `if`
            names = (*names[:-1], f"{names[-1]}'")
        if not parts or part.start >= parts[-1].end:
            parts.append(part._replace(names=names))
            seen.add(names)
    return parts


def _examples_in_text(path: str, text: str) -> tuple[str, ...]:
    """The runnable examples in a document, or in source for which there is no grammar."""
    text = text.replace("\r\n", "\n")
    if (examples := language_of(path).examples_in(text)) is not None:
        return examples
    if ">>>" in text or filekinds.is_source(path):
        return doctests(re.sub(r"(?m)^[ \t]*```+[ \t]*$", "", text))
    return fenced_examples(text)
