"""Cuts a script into words, redirects, operators and reserved words.

tree-sitter-bash misreads many words without reporting an error: substitutions in heredocs and in `${x:-…}`,
adjacent or nested backticks, backslash-newline, words after a redirect, a newline before a backslash or after a
long pipeline. So words are read here, and tree-sitter gets only the grammar around them.
"""

import re

from gate.guard.shell.tokens import Characters, Opaque, Part, Redirect, Token, Word
from gate.guard.shell.words import BLANKS, WordReader
from gate.guard.verdict import Denied

PATTERN_END = " )"  # of a case pattern; told apart from the end of a subshell
CLOSERS = ("fi", "done", "esac", "}", ")")
_RESERVED = frozenset({"if", "then", "elif", "else", "fi", "while", "until", "do", "done", "esac", "{", "}"})
_LOOPS = ("for", "select")
_HEADERS = (*_LOOPS, "case", "function")  # reserved words that a name follows, not a command
_SAME_AS = {"|&": "|", ";&": ";;", ";;&": ";;"}

_OPERATOR = re.compile(r";;&|;;|;&|&&|\|\||\|&|\([ \t]*\)|[;&|()\n]")
_REDIRECT = re.compile(r"&>>?|(?:\d+|\{\w+\})?(<<<|<<-|<<|<>|<&|>>|>&|>\||[<>](?!\())")
_PLAIN_WORD = re.compile(r"""([^ \t\n;&|()<>'"`$\\#][^ \t\n;&|()<>'"`$\\]*+)(?:[ \t]+|(?=[\n;&|)])|\Z)""")
_SOME_BLANKS = re.compile(r"(?:[ \t]|\\\n)++")
_COMMENT = re.compile(r"#[^\n]*")
_TIME_OPTION = re.compile(r"[ \t]*-p(?=[ \t])")
_OPTION = re.compile(r"[ \t]*-")
_TEST_GAP = re.compile(r"(?:[ \t\n&|()]|[<>](?!\()|\\\n)*+")
_LINE = re.compile(r"([^\n]*)\n?")
_JOINED_LINE = re.compile(r"((?:[^\n\\]|\\.?)*+)\n?", re.DOTALL)


class Lexer(WordReader):
    def script(self, *, in_parentheses: bool = False) -> list[Token]:
        return _Script(self, in_parentheses).read()


class _Script:
    """The state of one script; a substitution inside it has its own."""

    def __init__(self, reader: Lexer, in_parentheses: bool) -> None:
        self._reader = reader
        self._in_parentheses = in_parentheses
        self._tokens: list[Token] = []
        self._heredocs: list[Redirect] = []  # whose bodies start after the next newline
        self._subshells = 0
        self._in_pattern = False
        self._test_end = -1  # a reserved word may follow `]]` or `))` with no `;` between

    def read(self) -> list[Token]:
        reader = self._reader
        while reader.at < len(reader.text):
            if plain := reader.take(_PLAIN_WORD):
                reader.allowance.spend()
                self._word(Word([Characters(plain[1], quoted=False)]))
            elif reader.take(_SOME_BLANKS):
                continue
            elif self._in_parentheses and not (self._subshells or self._in_pattern) and reader.skip(")"):
                return self._finish(closed=True)
            else:
                self._token()
        return self._finish(closed=False)

    def _finish(self, *, closed: bool) -> list[Token]:
        if self._heredocs or closed != self._in_parentheses:
            raise Denied("unparsable")
        return self._tokens

    def _token(self) -> None:
        reader = self._reader
        reader.allowance.spend()
        if redirect := reader.take(_REDIRECT):
            self._redirect(redirect[1] or redirect[0])
        elif (self._at_command() or self._back(1) == "for") and (arithmetic := reader.arithmetic()):
            self._arithmetic(arithmetic)
        elif operator := reader.take(_OPERATOR):
            self._operator(_SAME_AS.get(operator[0], operator[0]))
        elif not reader.take(_COMMENT):
            self._word(reader.word())

    def _back(self, steps: int) -> str | None:
        """The operator or reserved word that many tokens back. Empty for a word or a redirect."""
        if steps > len(self._tokens):
            return None
        token = self._tokens[-steps]
        return token if isinstance(token, str) else ""

    def _at_command(self) -> bool:
        last = self._back(1)
        if last == "":
            return self._back(2) == "function"
        return not self._in_pattern and last != "in" and last not in _HEADERS

    def _word(self, word: Word) -> None:
        bare = word.bare
        if bare == "in" and self._back(1) == "" and self._back(2) in (*_LOOPS, "case"):
            self._in_pattern = self._back(2) == "case"
            self._tokens.append(bare)
        elif bare == "do" and self._back(1) == "" and self._back(2) in _LOOPS:
            self._tokens += [";", bare]
        elif bare == "esac" and self._in_pattern and self._back(1) in ("in", ";;"):
            self._in_pattern = False
            self._tokens.append(bare)
        elif self._test_end == len(self._tokens):
            self._tokens.append(";")
            self._first_word(word, bare)
        elif self._at_command():
            self._first_word(word, bare)
        else:
            self._tokens.append(word)

    def _first_word(self, word: Word, bare: str) -> None:
        if bare in _RESERVED or bare in _HEADERS:
            self._tokens.append(bare)
        elif bare == "[[":
            self._tokens += [word, self._test()]
            self._test_end = len(self._tokens)
        elif bare != "!" and not (bare == "time" and self._skip_time()):  # neither changes what runs
            self._tokens.append(word)

    def _skip_time(self) -> bool:
        """Reads past `-p`, and says whether this `time` is the reserved word. With other options it is the program."""
        self._reader.take(_TIME_OPTION)
        return not _OPTION.match(self._reader.text, self._reader.at)

    def _test(self) -> Word:
        """What stands between `[[` and `]]`, where operators redirect nothing and start no command."""
        parts: list[Part] = []
        while True:
            self._reader.take(_TEST_GAP)
            word = self._reader.word()
            if word.bare == "]]":
                return Word([Opaque(parts)])
            parts += word.parts

    def _arithmetic(self, expression: Opaque) -> None:
        """`((…))` becomes a command, and `for ((…))` a loop over one unknown word."""
        name = Word([Characters("((", quoted=False)])
        if self._back(1) == "for":
            self._tokens += [name, "in", Word([expression]), ";"]
            self._test_end = -1
        else:
            self._tokens += [name, Word([expression])]
            self._test_end = len(self._tokens)

    def _operator(self, operator: str) -> None:
        if operator == "\n":
            self._newline()
        elif self._in_pattern and operator in "()":
            self._in_pattern = operator == "("
            if not self._in_pattern:
                self._tokens.append(PATTERN_END)
        elif operator == ";;":
            self._in_pattern = True
            self._end_with(operator)
        elif operator == ";":
            self._end_with(operator)
        else:
            self._subshells += {"(": 1, ")": -1}.get(operator, 0)
            defines_function = operator.startswith("(") and operator.endswith(")")
            self._tokens.append("()" if defines_function else operator)

    def _end_with(self, operator: str) -> None:
        if self._back(1) == ";":
            self._tokens.pop()
        self._tokens.append(operator)

    def _newline(self) -> None:
        """A newline that ends a command becomes `;`, and any other is dropped."""
        last = self._back(1)
        if last in CLOSERS or (last == "" and self._back(2) not in ("case", "function")):
            self._tokens.append(";")
        for heredoc in self._heredocs:
            self._read_heredoc(heredoc)
        self._heredocs.clear()

    def _redirect(self, operator: str) -> None:
        self._reader.take(BLANKS)
        redirect = Redirect(operator, self._reader.word())
        self._tokens.append(redirect)
        if operator in ("<<", "<<-"):
            self._heredocs.append(redirect)

    def _read_heredoc(self, heredoc: Redirect) -> None:
        texts = [part for part in heredoc.target.parts if isinstance(part, Characters)]
        if len(texts) != len(heredoc.target.parts):
            raise Denied("unparsable")
        literal = any(text.quoted for text in texts)
        body = self._lines_until("".join(text.text for text in texts), literal, strip=heredoc.operator == "<<-")
        heredoc.target = Word([Characters(body, quoted=True)] if literal else self._reader.heredoc_body(body))

    def _lines_until(self, delimiter: str, literal: bool, *, strip: bool) -> str:
        reader = self._reader
        lines = []
        for match in (_LINE if literal else _JOINED_LINE).finditer(reader.text, reader.at):
            line = match[1].replace("\\\n", "")
            line = line.lstrip("\t") if strip else line
            reader.at = match.end()
            if line == delimiter:
                break
            if self._in_parentheses and line.startswith(delimiter) and ")" in line:  # bash ends it at `EOF)` too
                reader.at = match.end(1) - len(line) + len(delimiter)
                break
            lines.append(line)
        return "\n".join(lines) + "\n"
