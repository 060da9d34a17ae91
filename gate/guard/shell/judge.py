"""Judges a shell command: every command in it, through every wrapper, whether or not its branch would be taken."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from gate.guard.limits import MAX_COMMAND_CHARS, Budget
from gate.guard.paths import Paths
from gate.guard.shell.expansion import expand, join
from gate.guard.shell.files import check_operands, check_redirect
from gate.guard.shell.forbidden import check_program, check_unknown_program, check_variable
from gate.guard.shell.lexer import Lexer
from gate.guard.shell.operands import printed
from gate.guard.shell.options import program_name, read_options
from gate.guard.shell.scope import Scope
from gate.guard.shell.strict import Allowlist
from gate.guard.shell.syntax import Command, Function, Step, Subshell, Values, parse, parser
from gate.guard.shell.tokens import UNKNOWN, Opaque, Part, Redirect, Substitution, Text, Token, Variable, Word
from gate.guard.shell.words import ASSIGNMENT
from gate.guard.shell.wrappers import PRINTED_FILE, Inner, inner_commands, unknown_program
from gate.guard.verdict import Denied

_DECLARERS = frozenset({"export", "local", "declare", "typeset", "readonly", "env", "sudo"})
_SAME_SHELL = frozenset({"eval", "source", ".", "command", "builtin", "time"})
_HOLDS_COMMAND = re.compile(r"\w*(EDITOR|PAGER|_COMMAND)")
_IN_DOUBT = ("unparsable", "dynamic-command")


class Shell:
    def __init__(self, paths: Paths, *, may_commit: bool) -> None:
        self._paths = paths
        self._may_commit = may_commit
        self._allowlist: Allowlist | None = None
        self._checks: frozenset[str] = frozenset()
        parser()  # loaded now, so that the first verdict is as quick as the rest

    def restrict(self, checks: Sequence[str], allow: Sequence[str]) -> None:
        """Turns strict mode on."""
        allowlist = Allowlist(allow)
        for check in checks:
            with suppress(Denied):  # the programs seen up to a denial still count
                self._walk(check, self._paths.workspace, lambda command: allowlist.add(command[0]))
        self._allowlist = allowlist
        self._checks = frozenset(check.strip() for check in checks)

    def check(self, command: str, cwd: str) -> None:
        if len(command) > MAX_COMMAND_CHARS:
            raise Denied("too-large")
        self._walk(command, cwd, self._admit if self._allowlist and command.strip() not in self._checks else None)

    def _admit(self, command: list[str]) -> None:
        if self._allowlist and not self._allowlist.allows(command):
            raise Denied("strict", command[0])

    def _walk(self, script: str, cwd: str, admit: Callable[[list[str]], None] | None) -> None:
        _Walk(self._may_commit, admit).script(script, Scope(self._paths, cwd))


class _Walk:
    """One judgment. Its methods raise Denied; those that return text give what the command would print."""

    def __init__(self, may_commit: bool, admit: Callable[[list[str]], None] | None) -> None:
        self._may_commit = may_commit
        self._admit = admit
        self._budget = Budget()
        self._perhaps = False

    def script(self, text: str, scope: Scope) -> None:
        self._tokens(Lexer(text, self._budget).script(), scope)

    def _tokens(self, tokens: list[Token], scope: Scope) -> str:
        return self._steps(parse(tokens, self._budget), scope)

    def _steps(self, steps: list[Step], scope: Scope) -> str:
        output = UNKNOWN
        for step in steps:
            match step:
                case Command():
                    stdin = output if step.piped else UNKNOWN
                    output = self._command(step, scope.child() if step.forked else scope, stdin)
                case Values():
                    self._values(step, scope)
                case Subshell():
                    self._steps(step.steps, scope.child())
                case Function():
                    self._function(step, scope)
        one_pipeline = all(isinstance(step, Command) and step.piped == bool(at) for at, step in enumerate(steps))
        return output if one_pipeline else UNKNOWN

    def _values(self, step: Values, scope: Scope) -> None:
        names: set[str] = set()
        words = [self._substitute(word, scope, names) for word in step.words]
        values = [value for reading in scope.readings(names) for value in self._arguments(words, reading)]
        scope.assign(step.name, values or [UNKNOWN])

    def _function(self, step: Function, scope: Scope) -> None:
        scope.functions |= {step.name}
        inside = scope.child()
        inside.set_parameters([UNKNOWN, f"{UNKNOWN}/_"])  # its arguments are judged where it is called
        self._steps(step.steps, inside)

    def _substitute(self, word: Word, scope: Scope, names: set[str]) -> Word:
        """Judges the word's substitutions, puts their output in their place, and collects its variables' names."""
        return word if word.bare else Word([self._part(part, scope, names) for part in word.parts])

    def _part(self, part: Part, scope: Scope, names: set[str]) -> Part:
        if isinstance(part, Variable):
            names.add(part.name)
            if part.default:
                scope.assign(part.name, [*scope.variables.get(part.name, [UNKNOWN]), part.default])
        elif isinstance(part, Opaque):
            self._substitute(Word(part.parts), scope, set())
        elif isinstance(part, Substitution):
            with self._budget:
                output = self._tokens(part.tokens, scope.child()).rstrip("\n")
            if part.kind == "file":
                return Text(PRINTED_FILE + output, quoted=True)
            return Text(output, part.quoted)
        return part

    def _arguments(self, words: list[Word], reading: Mapping[str, str]) -> list[str]:
        arguments = []
        for word in words:
            expanded = expand(word, reading)
            self._budget.spend(len(expanded), sum(map(len, expanded)))
            arguments += expanded
        return arguments

    def _command(self, command: Command, scope: Scope, stdin: str) -> str:
        names: set[str] = set()
        words = [self._substitute(word, scope, names) for word in command.words]
        redirects = [Redirect(each.operator, self._substitute(each.target, scope, names)) for each in command.redirects]
        assignments = next((at for at, word in enumerate(words) if not _is_assignment(word)), len(words))
        outputs = set()
        start = scope.cwd, scope.earlier
        for reading in scope.readings(names):
            scope.cwd, scope.earlier = start
            for word in words[:assignments]:
                self._assign(join(word, reading), scope)
            fed = self._redirects(redirects, reading, scope, stdin)
            outputs.add(self._run(self._arguments(words[assignments:], reading), scope, fed))
        return outputs.pop() if len(outputs) == 1 and command.words else UNKNOWN

    def _redirects(self, redirects: list[Redirect], reading: Mapping[str, str], scope: Scope, stdin: str) -> str:
        """Returns what the command reads."""
        inputs = []
        for redirect in redirects:
            if redirect.operator.startswith("<<"):
                inputs.append(join(redirect.target, reading))
                self._budget.spend(chars=len(inputs[-1]))
                continue
            for path in self._arguments([redirect.target], reading):
                check_redirect(redirect.operator, path, scope, self._budget)
                if redirect.operator.startswith("<"):
                    inputs.append(path.removeprefix(PRINTED_FILE) if path.startswith(PRINTED_FILE) else UNKNOWN)
        # Descriptors are not followed, so any of these may be the one that is read.
        return "\n".join([*inputs, stdin] if stdin != UNKNOWN or not inputs else inputs)

    def _assign(self, assignment: str, scope: Scope) -> None:
        match = ASSIGNMENT.match(assignment)
        if not match:
            return
        name, value = match[1], assignment[match.end() :]
        self._budget.spend(chars=len(value))
        check_variable(name, value)
        if _HOLDS_COMMAND.fullmatch(name):
            self._inner(Inner(value, perhaps=True), scope.child(), UNKNOWN)
        scope.assign(name, [UNKNOWN if match[2] or match[3] else value])

    def _run(self, command: list[str], scope: Scope, stdin: str) -> str:
        if not command:
            return UNKNOWN
        name, arguments = program_name(command[0]), command[1:]
        # A bare `$x` could hold a whole command. `./$x` is a file, and the sandbox bounds those.
        is_path = "/" in command[0].partition(UNKNOWN)[0]
        if name == UNKNOWN and not is_path and not arguments and not stdin.strip(UNKNOWN):
            raise Denied("dynamic-command", command[0])
        check_program(name, arguments, may_commit=self._may_commit)
        inners = inner_commands(name, arguments, stdin)
        if name == UNKNOWN or command[0] in scope.functions:
            check_unknown_program(arguments, may_commit=self._may_commit)
            inners += unknown_program(arguments, stdin)
        for inner in inners:
            self._inner(inner, scope if name in _SAME_SHELL else scope.child(), stdin)
        if self._admit and not self._perhaps:
            self._admit(command)
        if name in ("git", "find") or all(inner.perhaps for inner in inners):  # else the inner command has them
            check_operands(name, arguments, scope, self._budget)
        self._update(name, arguments, scope)
        return UNKNOWN if command[0] in scope.functions else printed(name, arguments, stdin)

    def _update(self, name: str, arguments: list[str], scope: Scope) -> None:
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

    def _inner(self, inner: Inner, scope: Scope, stdin: str) -> None:
        if inner.folder:
            check_operands("cd", [inner.folder], scope, self._budget)
            scope.enter(inner.folder)
        if inner.parameters:
            scope.set_parameters(inner.parameters)
        outer, self._perhaps = self._perhaps, self._perhaps or inner.perhaps
        try:
            with self._budget:
                if isinstance(inner.runs, str):
                    self.script(inner.runs, scope)
                else:
                    self._budget.spend(len(inner.runs))
                    self._run(inner.runs, scope, stdin)
        except Denied as denied:
            if not inner.perhaps or denied.verdict.rule not in _IN_DOUBT:
                raise
        finally:
            self._perhaps = outer


def _is_assignment(word: Word) -> bool:
    if word.bare:
        return bool(ASSIGNMENT.match(word.bare))
    bare = (part.text if isinstance(part, Text) and not part.quoted else UNKNOWN for part in word.parts)
    return bool(ASSIGNMENT.match("".join(bare)))
