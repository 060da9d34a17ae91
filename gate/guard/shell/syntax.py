"""Parses tokens with tree-sitter, into the steps that a script may take."""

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
    steps: list[Step]


@dataclass(slots=True)
class Function:
    name: str
    steps: list[Step]


Step: TypeAlias = Command | Values | Subshell | Function

_CONTAINERS = frozenset(
    {"program", "list", "pipeline", "redirected_statement", "compound_statement", "do_group", "while_statement"}
    | {"if_statement", "elif_clause", "else_clause", "case_statement", "case_item"}
)


@cache
def parser() -> Parser:
    import tree_sitter_bash  # here, so that importing the denylist loads no parser
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_bash.language()))


def parse(tokens: list[Token], budget: Allowance) -> list[Step]:
    """Every command, in the order written, whatever branch or loop it is in."""
    operators = sum(isinstance(token, str) for token in tokens)
    if operators > MAX_OPERATORS:
        raise Denied("too-large")
    if not operators:  # one simple command, with no grammar to parse
        return [_simple_command(tokens)]
    tree = _Tree(tokens, budget)
    root = parser().parse(tree.outline).root_node
    if root.has_error:
        raise Denied("unparsable")
    steps = tree.steps([root])
    if tree.unread:  # fail closed, should the parser ever pass over a word
        raise Denied("unparsable")
    return steps


def _simple_command(tokens: list[Token]) -> Command:
    words = [token for token in tokens if isinstance(token, Word)]
    return Command(words, [token for token in tokens if isinstance(token, Redirect)])


class _Tree:
    """The parser sees an outline, in which `w7` stands for the word or redirect that is token 7."""

    def __init__(self, tokens: list[Token], budget: Allowance) -> None:
        self._tokens = tokens
        self._budget = budget
        self.unread = {index for index, token in enumerate(tokens) if not isinstance(token, str)}
        self.outline = " ".join(_outline(tokens)).encode()

    def steps(self, nodes: list[Node]) -> list[Step]:
        steps: list[Step] = []
        todo = nodes[::-1]  # no recursion: a long chain of `&&` is a deep tree
        while todo:
            node = todo.pop()
            if node.type in _CONTAINERS:
                todo += reversed(node.named_children)
            elif node.type == "for_statement":
                name, *values, body = node.named_children
                steps.append(Values(self._word(name).bare, [self._word(value) for value in values]))
                todo.append(body)
            else:
                steps.append(self._step(node))
        return steps

    def _step(self, node: Node) -> Step:
        if node.type in ("command", "file_redirect"):
            return self._command(node)
        if node.type == "subshell":
            with self._budget:
                return Subshell(self.steps(node.named_children))
        if node.type == "function_definition":
            name, *body = node.named_children
            with self._budget:
                return Function(self._word(name).bare, self.steps(body))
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
    """A command's redirects pass for words, so that the words after them stay with the command."""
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
