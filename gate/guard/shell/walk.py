"""Walks a shell script: every command in it, through every wrapper, whether or not its branch would be taken.

Nothing is run. The guard walks an agent's command to judge it, and the oracle walks a check to find its scripts.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import takewhile

from gate.guard.limits import Allowance
from gate.guard.shell.expansion import expand, join
from gate.guard.shell.lexer import Lexer
from gate.guard.shell.operands import printed
from gate.guard.shell.options import program_name, read_options
from gate.guard.shell.scope import ShellState
from gate.guard.shell.syntax import Command, Function, Statement, Subshell, Values, parse
from gate.guard.shell.tokens import UNKNOWN, Characters, Opaque, Part, Redirect, Substitution, Token, Variable, Word
from gate.guard.shell.words import ASSIGNMENT
from gate.guard.shell.wrappers import PRINTED_FILE, Inner, inner_commands, unknown_program
from gate.guard.verdict import Denied

_DECLARERS = frozenset({"export", "local", "declare", "typeset", "readonly", "env", "sudo"})
_SAME_SHELL = frozenset({"eval", "source", ".", "command", "builtin", "time"})
_HOLDS_COMMAND = re.compile(r"\w*(EDITOR|PAGER|_COMMAND)")
_IN_DOUBT = ("unparsable", "dynamic-command")


@dataclass(slots=True)
class Invocation:
    """One command, with its words expanded as far as they are known."""

    words: list[str]
    name: str  # of the program; UNKNOWN if the shell has yet to work it out
    scope: ShellState
    stdin: str
    inners: list[Inner]  # what it runs in its turn, if it is a wrapper
    perhaps: bool  # it may be no command at all

    @property
    def arguments(self) -> list[str]:
        return self.words[1:]

    @property
    def is_opaque(self) -> bool:
        """Whether the program is a variable or a shell function, so that we cannot tell what it runs."""
        return self.name == UNKNOWN or self.words[0] in self.scope.functions


class Walk:
    """One walk. A subclass overrides the `on_` methods.

    It raises Denied where a script cannot be parsed, or is too large. The private methods that return text give what
    the command would print.
    """

    def __init__(self) -> None:
        self.allowance = Allowance()
        self._perhaps = False

    def on_call(self, call: Invocation) -> None:
        """A command, before those that it wraps."""

    def on_return(self, call: Invocation) -> None:
        """The same command, after those that it wraps."""

    def on_assignment(self, name: str, value: str, scope: ShellState) -> None:
        """A variable is given a value."""

    def on_redirect(self, operator: str, path: str, scope: ShellState) -> None:
        """A redirect of the next command names a file."""

    def on_folder(self, folder: str, scope: ShellState) -> None:
        """A wrapper is about to run its command in another folder."""

    def script(self, text: str, scope: ShellState) -> None:
        self._tokens(Lexer(text, self.allowance).script(), scope)

    def _tokens(self, tokens: list[Token], scope: ShellState) -> str:
        return self._statements(parse(tokens, self.allowance), scope)

    def _statements(self, statements: list[Statement], scope: ShellState) -> str:
        output = UNKNOWN
        for statement in statements:
            match statement:
                case Command():
                    stdin = output if statement.piped else UNKNOWN
                    output = self._command(statement, scope.child(captured=True) if statement.forked else scope, stdin)
                case Values():
                    self._values(statement, scope)
                case Subshell():
                    self._statements(statement.statements, scope.child())
                case Function():
                    self._function(statement, scope)
        return output if _is_one_pipeline(statements) else UNKNOWN

    def _values(self, statement: Values, scope: ShellState) -> None:
        names: set[str] = set()
        words = [self._substitute(word, scope, names) for word in statement.words]
        values = [value for reading in scope.readings(names) for value in self._arguments(words, reading)]
        scope.assign(statement.name, values or [UNKNOWN])

    def _function(self, statement: Function, scope: ShellState) -> None:
        scope.functions |= {statement.name}
        inside = scope.child()
        inside.set_parameters([UNKNOWN, f"{UNKNOWN}/_"])  # its arguments are judged where it is called
        self._statements(statement.statements, inside)

    def _substitute(self, word: Word, scope: ShellState, names: set[str]) -> Word:
        """Judges the word's substitutions, puts their output in their place, and collects its variables' names."""
        return word if word.bare else Word([self._part(part, scope, names) for part in word.parts])

    def _part(self, part: Part, scope: ShellState, names: set[str]) -> Part:
        if isinstance(part, Variable):
            names.add(part.name)
            if part.default:
                scope.assign(part.name, [*scope.variables.get(part.name, [UNKNOWN]), part.default])
        elif isinstance(part, Opaque):
            self._substitute(Word(part.parts), scope, set())
        elif isinstance(part, Substitution):
            with self.allowance:
                output = self._tokens(part.tokens, scope.child(captured=True)).rstrip("\n")
            if part.kind == "file":
                return Characters(PRINTED_FILE + output, quoted=True)
            return Characters(output, part.quoted)
        return part

    def _arguments(self, words: list[Word], reading: Mapping[str, str]) -> list[str]:
        arguments = []
        for word in words:
            expanded = expand(word, reading)
            self.allowance.spend(len(expanded), sum(map(len, expanded)))
            arguments += expanded
        return arguments

    def _command(self, command: Command, scope: ShellState, stdin: str) -> str:
        names: set[str] = set()
        words = [self._substitute(word, scope, names) for word in command.words]
        redirects = [Redirect(each.operator, self._substitute(each.target, scope, names)) for each in command.redirects]
        assignments = list(takewhile(_is_assignment, words))
        outputs = set()
        start = scope.cwd, scope.earlier
        for reading in scope.readings(names):
            scope.cwd, scope.earlier = start
            for word in assignments:
                self._assign(join(word, reading), scope)
            fed = self._redirects(redirects, reading, scope, stdin)
            outputs.add(self._run(self._arguments(words[len(assignments) :], reading), scope, fed))
        return outputs.pop() if len(outputs) == 1 and command.words else UNKNOWN

    def _redirects(self, redirects: list[Redirect], reading: Mapping[str, str], scope: ShellState, stdin: str) -> str:
        """Reports each redirect to `on_redirect`, and returns the text that the command gets as its input."""
        inputs = []
        for redirect in redirects:
            if redirect.operator.startswith("<<"):
                inputs.append(join(redirect.target, reading))
                self.allowance.spend(chars=len(inputs[-1]))
                continue
            for path in self._arguments([redirect.target], reading):
                self.on_redirect(redirect.operator, path, scope)
                if redirect.operator.startswith("<"):
                    inputs.append(path.removeprefix(PRINTED_FILE) if path.startswith(PRINTED_FILE) else UNKNOWN)
        # Descriptors are not followed, so any of these may be the one that is read.
        if stdin != UNKNOWN or not inputs:
            inputs.append(stdin)
        return "\n".join(inputs)

    def _assign(self, assignment: str, scope: ShellState) -> None:
        match = ASSIGNMENT.match(assignment)
        if not match:
            return
        name, value = match[1], assignment[match.end() :]
        self.allowance.spend(chars=len(value))
        self.on_assignment(name, value, scope)
        if _HOLDS_COMMAND.fullmatch(name):
            self._inner(Inner(value, perhaps=True), scope.child(), UNKNOWN)
        changes_a_part = bool(match[2] or match[3])  # `name[1]=…` or `name+=…`
        scope.assign(name, [UNKNOWN if changes_a_part else value])

    def _run(self, words: list[str], scope: ShellState, stdin: str) -> str:
        if not words:
            return UNKNOWN
        name, arguments = program_name(words[0]), words[1:]
        call = Invocation(words, name, scope, stdin, inner_commands(name, arguments, stdin), self._perhaps)
        if call.is_opaque:
            call.inners += unknown_program(arguments, stdin)
        self.on_call(call)
        for inner in call.inners:
            self._inner(inner, scope if name in _SAME_SHELL else scope.child(), stdin)
        self.on_return(call)
        self._update(name, arguments, scope)
        return UNKNOWN if words[0] in scope.functions else printed(name, arguments, stdin)

    def _update(self, name: str, arguments: list[str], scope: ShellState) -> None:
        if name in ("cd", "pushd", "popd"):
            scope.change_directory(name, arguments)
        elif name in _DECLARERS:
            for argument in arguments:
                self._assign(argument, scope)
        elif name == "read":
            for variable in read_options(arguments).operands:
                scope.assign(variable, [UNKNOWN])
        elif name == "set" and arguments[:1] == ["--"]:
            scope.set_parameters(arguments)

    def _inner(self, inner: Inner, scope: ShellState, stdin: str) -> None:
        if inner.folder:
            self.on_folder(inner.folder, scope)
            scope.enter(inner.folder)
        if inner.parameters:
            scope.set_parameters(inner.parameters)
        outer, self._perhaps = self._perhaps, self._perhaps or inner.perhaps
        try:
            with self.allowance:
                if isinstance(inner.runs, str):
                    self.script(inner.runs, scope)
                else:
                    self.allowance.spend(len(inner.runs))
                    self._run(inner.runs, scope, stdin)
        except Denied as denied:
            if not inner.perhaps or denied.verdict.rule not in _IN_DOUBT:
                raise
        finally:
            self._perhaps = outer


def _is_one_pipeline(statements: list[Statement]) -> bool:
    commands = [statement for statement in statements if isinstance(statement, Command)]
    if len(commands) < len(statements):
        return False
    return not any(command.piped for command in commands[:1]) and all(command.piped for command in commands[1:])


def _is_assignment(word: Word) -> bool:
    if word.bare:
        return bool(ASSIGNMENT.match(word.bare))
    bare = (part.text if isinstance(part, Characters) and not part.quoted else UNKNOWN for part in word.parts)
    return bool(ASSIGNMENT.match("".join(bare)))
