"""Reads one word of a script as bash does: quotes, escapes and expansions."""

import re
from abc import ABC, abstractmethod

from gate.guard.limits import Allowance
from gate.guard.shell.tokens import UNKNOWN, Characters, Opaque, Part, Substitution, Token, Variable, Word
from gate.guard.verdict import Denied

WORD_END = " \t\n;&|()<>"
BLANKS = re.compile(r"(?:[ \t]|\\\n)*+")
ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\[.*?\])?(\+?)=", re.ASCII)

_BARE = re.compile(r"""[^ \t\n;&|()<>'"`$\\]+""")
_IN_QUOTES = re.compile(r'(?:[^"`$\\]|\\[^"`$\\\n])++')
_IN_HEREDOC = re.compile(r"(?:[^`$\\]|\\[^`$\\\n])++")
_IN_BRACKETS = re.compile(r"""[^'"`$\\()<>}]+""")
_CONTINUATIONS = re.compile(r"(?:\\\n)*+")
_GAP = re.compile(r"(?:[ \t\n]|\\\n|#[^\n]*)*+")
_VARIABLE = re.compile(r"([A-Za-z_]\w*|[\d@*#?$!-])|\{(\w+|[@*#?$!-])\}", re.ASCII)
_DEFAULTED = re.compile(r"""\{(\w+):?[-=]([^'"`$\\{}()<>]*+)\}""", re.ASCII)
_SINGLE = re.compile(r"'([^']*)'")
_ANSI_C = re.compile(r"'((?:[^'\\]|\\.)*+)'", re.DOTALL)
_BACKTICKS = re.compile(r"`((?:[^`\\]|\\.)*+)`", re.DOTALL)
_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{1,4}|U[0-9a-fA-F]{1,8}|[0-7]{1,3}|.)", re.DOTALL)
_ESCAPED = dict(zip("abeEfnrtv\\'\"?", "\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))


class WordReader(ABC):
    def __init__(self, text: str, allowance: Allowance) -> None:
        allowance.spend(chars=len(text))
        self.text = text
        self.at = 0
        self.allowance = allowance

    @abstractmethod
    def script(self, *, in_parentheses: bool = False) -> list[Token]:
        """Reads to the end of the text, or past the closing parenthesis."""

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        match = pattern.match(self.text, self.at)
        if match:
            self.at = match.end()
        return match

    def skip(self, text: str) -> bool:
        found = self.text.startswith(text, self.at)
        if found:
            self.at += len(text)
        return found

    def word(self) -> Word:
        parts: list[Part] = []
        while self.at < len(self.text):
            self.allowance.spend()
            if bare := self.take(_BARE):
                _add_bare(parts, bare[0])
            elif self.text[self.at] not in WORD_END or self.text.startswith(("<(", ">("), self.at):
                parts += self._special()
            elif self.text[self.at] == "(" and ASSIGNMENT.fullmatch(Word(parts).bare):
                parts.append(self._array())
            else:
                break
        if not parts:
            raise Denied("unparsable")
        return Word(parts)

    def heredoc_body(self, body: str) -> list[Part]:
        """The parts of a text in which expansions work and quotes mean nothing."""
        return type(self)(body, self.allowance)._quoted(_IN_HEREDOC)

    def arithmetic(self) -> Opaque | None:
        """At `((`, reads past `))`. Reads nothing if the two parentheses close apart, and so hold commands."""
        start = self.at
        if not self.skip("(("):
            return None
        inner = self._bracketed(")")
        if self.skip(")"):
            return inner
        self.allowance.spend(chars=self.at - start)
        self.at = start
        return None

    def _special(self) -> list[Part]:
        """Whatever starts at a quote, a backslash, a dollar sign or a process substitution."""
        char = self.text[self.at]
        if char == "'":
            return [Characters(self._need(_SINGLE), quoted=True)]
        if char == "`":
            return [self._backticks(quoted=False)]
        self.at += 1
        if char == "$":
            return self._dollar(quoted=False)
        if char == '"':
            return self._double_quoted()
        if char == "\\":
            return self._escaped()
        self.at += 1
        return [Substitution(self._nested_script(), quoted=True, kind="file")]

    def _escaped(self) -> list[Part]:
        char = self.text[self.at : self.at + 1]
        self.at += len(char)
        return [] if char == "\n" else [Characters(char or "\\", quoted=True)]

    def _double_quoted(self) -> list[Part]:
        parts = self._quoted(_IN_QUOTES)
        if not self.skip('"'):
            raise Denied("unparsable")
        return parts or [Characters("", quoted=True)]

    def _quoted(self, plain: re.Pattern[str]) -> list[Part]:
        parts: list[Part] = []
        while self.at < len(self.text):
            if text := self.take(plain):
                parts.append(Characters(text[0], quoted=True))
            elif self.skip("\\"):
                parts += self._escaped()
            elif self.skip("$"):
                parts += self._dollar(quoted=True)
            elif self.text[self.at] == "`":
                parts.append(self._backticks(quoted=True, in_string=plain is _IN_QUOTES))
            else:
                break
            self.allowance.spend()
        return parts

    def _dollar(self, *, quoted: bool) -> list[Part]:
        self.take(_CONTINUATIONS)
        if variable := self.take(_VARIABLE):
            return [Variable(variable[1] or variable[2], quoted)]
        if variable := self.take(_DEFAULTED):
            return [Variable(variable[1], quoted, variable[2])]
        if arithmetic := self.arithmetic():
            return [arithmetic]
        if self.skip("("):
            return [Substitution(self._nested_script(), quoted)]
        if self.text.startswith(("[", "{ ", "{\t", "{\n", "{|", "{\\"), self.at):
            raise Denied("unparsable")  # `$[…]` and `${ …; }` mean different things to different versions of bash
        if self.skip("{"):
            return [self._bracketed("}")]
        if not quoted and self.text.startswith("'", self.at):
            return [Characters(unescape(self._need(_ANSI_C)), quoted=True)]
        if not quoted and self.skip('"'):
            return self._double_quoted()
        return [Characters("$", quoted=True)]

    def _nested_script(self) -> list[Token]:
        with self.allowance:
            return self.script(in_parentheses=True)

    def _backticks(self, *, quoted: bool, in_string: bool = False) -> Substitution:
        script = re.sub(r'\\([$`\\"])' if in_string else r"\\([$`\\])", r"\1", self._need(_BACKTICKS))
        with self.allowance:
            return Substitution(type(self)(script, self.allowance).script(), quoted)

    def _bracketed(self, closer: str) -> Opaque:
        parts: list[Part] = []
        with self.allowance:
            while not self.skip(closer):
                self.allowance.spend()
                parts += self._inside_brackets(closer)
        return Opaque(parts)

    def _inside_brackets(self, closer: str) -> list[Part]:
        if self.at >= len(self.text):
            raise Denied("unparsable")
        if self.take(_IN_BRACKETS):
            return []
        if self.text[self.at] == "'":  # within double quotes these pair up, yet stop no expansion
            return self.heredoc_body(self._need(_SINGLE))
        if self.text[self.at] in '"`$\\' or (closer == "}" and self.text.startswith(("<(", ">("), self.at)):
            return self._special()
        if closer == ")" and self.skip("("):
            return [self._bracketed(")")]
        self.at += 1
        return []

    def _array(self) -> Opaque:
        self.at += 1
        parts: list[Part] = []
        with self.allowance:
            while self.take(_GAP) and not self.skip(")"):
                parts += self.word().parts
        return Opaque(parts)

    def _need(self, pattern: re.Pattern[str]) -> str:
        match = self.take(pattern)
        if not match:
            raise Denied("unparsable")
        return match[1]


def _add_bare(parts: list[Part], text: str) -> None:
    """Appends unquoted text. It joins any unquoted text just before it, from which a backslash-newline parted it."""
    last = parts[-1] if parts else None
    if isinstance(last, Characters) and not last.quoted:
        last.text += text
    else:
        parts.append(Characters(text, quoted=False))


def unescape(text: str) -> str:
    """Decodes backslash escapes, as `$'…'` and printf do."""
    return _ESCAPE.sub(lambda escape: _decode(escape[1]), text)


def _decode(escape: str) -> str:
    if escape[0] in "01234567":
        return chr(int(escape, 8) & 0xFF)  # a NUL cuts the string short, and rightly reads as UNKNOWN
    if len(escape) > 1:
        code = int(escape[1:], 16)
        return chr(code) if code < 0xD800 else "\ufffd"
    return _ESCAPED.get(escape, UNKNOWN if escape in "cx" else f"\\{escape}")
