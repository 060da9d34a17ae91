"""Parses tokens with tree-sitter, into the statements of a script."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, TypeAlias

from gate.guard.limits import MAX_OPERATORS, Allowance
from gate.guard.shell.lexer import CLOSERS
from gate.guard.shell.tokens import Redirect, Token, Word
from gate.guard.verdict import Denied

if TYPE_CHECKING:
    from tree_sitter import Node, Parser


@dataclass(slots=True)
class Command:
    words: list[Word]
    redirects: list[Redirect]
    piped: bool = False  # it reads the output of the command just before it
    forked: bool = False  # it runs in a process of its own, so its `cd` is lost


@dataclass(slots=True)
class Values:
    """Words that are expanded and not run: a loop's list for the variable `name`, or the words of a `case`."""

    name: str
    words: list[Word]


@dataclass(slots=True)
class Subshell:
    statements: list[Statement]


@dataclass(slots=True)
class Function:
    name: str
    statements: list[Statement]


Statement: TypeAlias = Command | Values | Subshell | Function

_CONTAINERS = frozenset(
    {"program", "list", "pipeline", "redirected_statement", "compound_statement", "do_group", "while_statement"}
    | {"if_statement", "elif_clause", "else_clause", "case_statement", "case_item"}
)


@cache
def parser() -> Parser:
    import tree_sitter_bash  # here, so that importing the denylist loads no parser
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_bash.language()))


def parse(tokens: list[Token], allowance: Allowance) -> list[Statement]:
    """Every command, in the order written, whatever branch or loop it is in."""
    operators = sum(isinstance(token, str) for token in tokens)
    if operators > MAX_OPERATORS:
        raise Denied("too-large")
    if not operators:  # one simple command, with no grammar to parse
        return [_simple_command(tokens)]
    tree = _Tree(tokens, allowance)
    root = parser().parse(tree.outline).root_node
    if root.has_error:
        raise Denied("unparsable")
    statements = tree.statements([root])
    if tree.unread:  # fail closed, should the parser ever pass over a word
        raise Denied("unparsable")
    return statements


def _simple_command(tokens: list[Token]) -> Command:
    words = [token for token in tokens if isinstance(token, Word)]
    return Command(words, [token for token in tokens if isinstance(token, Redirect)])


class _Tree:
    """Turns tree-sitter's tree into statements. It parses an outline of the script, in which `w7` means token 7."""

    def __init__(self, tokens: list[Token], allowance: Allowance) -> None:
        self._tokens = tokens
        self._allowance = allowance
        self.unread = {index for index, token in enumerate(tokens) if not isinstance(token, str)}
        self.outline = " ".join(_outline(tokens)).encode()

    def statements(self, nodes: list[Node]) -> list[Statement]:
        statements: list[Statement] = []
        todo = nodes[::-1]  # no recursion: a long chain of `&&` is a deep tree
        while todo:
            node = todo.pop()
            if node.type in _CONTAINERS:
                todo += reversed(node.named_children)
            elif node.type == "for_statement":
                name, *values, body = node.named_children
                statements.append(Values(self._word(name).bare, [self._word(value) for value in values]))
                todo.append(body)
            else:
                statements.append(self._statement(node))
        return statements

    def _statement(self, node: Node) -> Statement:
        if node.type in ("command", "file_redirect"):
            return self._command(node)
        if node.type == "subshell":
            with self._allowance:
                return Subshell(self.statements(node.named_children))
        if node.type == "function_definition":
            name, *body = node.named_children
            with self._allowance:
                return Function(self._word(name).bare, self.statements(body))
        return Values("", [self._word(node)])

    def _command(self, node: Node) -> Command:
        indices = self._indices(node)
        tokens = self._tokens[indices[0] : indices[-1] + 1]
        before = self._tokens[max(indices[0] - 2, 0) : indices[0]]
        after = self._tokens[indices[-1] + 1 : indices[-1] + 2]
        in_pipe = before[-1:] == ["|"]
        command = _simple_command(tokens)
        command.piped = in_pipe and not isinstance(before[0], str)
        command.forked = in_pipe or after in (["|"], ["&"])
        return command

    def _word(self, node: Node) -> Word:
        token, *more = (self._tokens[index] for index in self._indices(node))
        if more or not isinstance(token, Word):
            raise Denied("unparsable")
        return token

    def _indices(self, node: Node) -> list[int]:
        try:
            indices = [int(name.lstrip(b">w")) for name in self.outline[node.start_byte : node.end_byte].split()]
        except ValueError:  # a reserved word or a parenthesis, where bash would have none
            raise Denied("unparsable") from None
        if not indices:
            raise Denied("unparsable")
        self.unread.difference_update(indices)
        return indices


def _outline(tokens: list[Token]) -> list[str]:
    """The tokens as tree-sitter will see them. A command's redirects are shown as words, or it would be cut short."""
    names: list[str] = []
    after_block = False
    for index, token in enumerate(tokens):
        if isinstance(token, str):
            after_block = token in CLOSERS
            names.append(token)
        elif after_block and isinstance(token, Word):
            raise Denied("unparsable")
        else:
            names.append(f">w{index}" if after_block else f"w{index}")
    return names
