"""Programs that run other programs, and what each of them would run."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from gate.guard.shell.forbidden import GUARDED, git_options
from gate.guard.shell.options import Options, program_name, read_options
from gate.guard.shell.tokens import UNKNOWN


@dataclass(slots=True)
class Inner:
    """A command line or a script that a wrapper runs."""

    runs: list[str] | str
    parameters: list[str] = field(default_factory=list)  # a script's $0, $1, …
    folder: str = ""
    perhaps: bool = False  # it may be no command at all, so only what is plainly forbidden counts


@dataclass(frozen=True)
class _Prefix:
    """A program that takes options, then `skip` operands, then a command. Options are named as on its man page."""

    valued: str = ""
    skip: int = 0
    script: str = ""  # options whose value is a script
    folder: str = ""  # options whose value is the working directory
    joins: bool = False  # the command's words are joined, and go to a shell


_NPX = _Prefix("-p --package -w --workspace --registry --cache", script="-c --call")
_UV_VALUED = (
    "-p --python -w --with --with-editable --with-requirements --from --extra --group --only-group --no-group "
    "--package --project --env-file --index --default-index -i --index-url --extra-index-url --cache-dir --config-file"
)
_UV = _Prefix(_UV_VALUED, folder="--directory")
_CONDA = _Prefix("-n --name -p --prefix -e --environment", folder="--cwd")
_PREFIXES = {
    **dict.fromkeys(("!", "builtin", "busybox", "command", "coproc", "corepack", "nohup", "setsid"), _Prefix()),
    **dict.fromkeys(("caffeinate", "chronic", "cross-env", "fakeroot", "noglob", "unbuffer", "valgrind"), _Prefix()),
    **dict.fromkeys(("dbus-run-session", "eatmydata", "prlimit", "proxychains", "setpriv", "torsocks"), _Prefix()),
    **dict.fromkeys(("chroot", "chrt", "taskset"), _Prefix(skip=1)),
    **dict.fromkeys(("timeout", "gtimeout"), _Prefix("-s --signal -k --kill-after", skip=1)),
    **dict.fromkeys(("strace", "ltrace"), _Prefix("-e -o -p -s -u -E -P")),
    **dict.fromkeys(("su", "runuser", "script"), _Prefix("-u -s -g", script="-c --command")),
    **dict.fromkeys(("npx", "pnpx", "bunx"), _NPX),
    "doas": _Prefix("-u -C"),
    "dotenv": _Prefix("-e -f -v"),
    "env": _Prefix("-u --unset -a --argv0 -P", script="-S --split-string", folder="-C --chdir"),
    "exec": _Prefix("-a"),
    "flock": _Prefix("-w --wait --timeout -E --conflict-exit-code", skip=1, script="-c --command"),
    "ionice": _Prefix("-c --class -n --classdata"),
    "nice": _Prefix("-n --adjustment"),
    "ssh-agent": _Prefix("-a -E -t"),
    "sshpass": _Prefix("-p -f -d -P"),
    "stdbuf": _Prefix("-i -o -e --input --output --error"),
    "sudo": _Prefix("-u --user -g --group -h --host -p --prompt -C -R -r -t -T -U", folder="-D --chdir"),
    "time": _Prefix("-f --format -o --output"),
    "unshare": _Prefix("-S -G -R", folder="-w --wd"),
    "uvx": _UV,
    "watch": _Prefix("-n --interval", joins=True),
    "xvfb-run": _Prefix("-n -s -f -e -p -w --server-args --server-num"),
}
# Programs that are wrappers under some subcommands.
_RUNNERS = {
    **dict.fromkeys(("poetry", "pdm", "pipenv", "hatch", "rye"), (("run",), _Prefix("-C --directory -p --project"))),
    **dict.fromkeys(("conda", "mamba", "micromamba", "pixi"), (("run",), _CONDA)),
    **dict.fromkeys(("npm", "bun"), (("exec", "x"), _Prefix(f"{_NPX.valued} --prefix --cwd", script=_NPX.script))),
    **dict.fromkeys(("pnpm", "yarn"), (("exec", "dlx"), _Prefix("--package -F --filter -C --dir --cwd"))),
    **dict.fromkeys(("bundle", "pyenv", "rbenv", "asdf"), (("exec",), _Prefix())),
    "direnv": (("exec",), _Prefix(skip=1)),
    "pipx": (("run",), _Prefix("--spec --python")),
    "rustup": (("run",), _Prefix(skip=1)),
    "uv": (("run",), _UV),
}
SHELLS = frozenset({"sh", "bash", "dash", "ash", "ksh", "mksh", "zsh", "fish", "csh", "tcsh", "rbash"})
STDIN = ("-", "/dev/stdin", "/dev/fd/0", "/proc/self/fd/0")
# What stands for `<(…)` in a command line. The text after it is what the command prints.
PRINTED_FILE = f"/dev/fd/{UNKNOWN}"

PYTHON = re.compile(r"(python|pypy)[\d.]*|py")
_PLUS_OPTION = re.compile(r"\+[A-Za-z]+")
_SETTING = re.compile(r"[^=/\0]+=")
_XARGS_VALUED = "-a --arg-file -d --delimiter -E -I -J -L -n --max-args -P --max-procs -s --max-chars"
_FIND_ACTIONS = ("-exec", "-execdir", "-ok", "-okdir")


def inner_commands(name: str, arguments: list[str], stdin: str) -> list[Inner]:
    """What a program would run with these arguments. Nothing, unless it is a known wrapper or a shell."""
    if name in _PREFIXES:
        return list(_prefixed(name, _PREFIXES[name], arguments))
    if name in _RUNNERS:
        return list(_runner(name, arguments))
    if name in SHELLS:
        return _shell(arguments, stdin)
    if name in ("source", "."):
        return _script_file(arguments, stdin) if arguments else []
    if name in _SPECIAL:
        return list(_SPECIAL[name](arguments))
    return list(_python(arguments)) if PYTHON.fullmatch(name) else []


def unknown_program(arguments: list[str], stdin: str) -> list[Inner]:
    """What an unknown program would run, were it a wrapper, a shell or Python."""
    start = next((at for at, argument in enumerate(arguments) if _is_watched(argument)), len(arguments))
    inners = [Inner(arguments[start:]), *_shell(arguments, stdin), *_python(arguments)]
    return [Inner(inner.runs, inner.parameters, perhaps=True) for inner in inners]


def _is_watched(argument: str) -> bool:
    """Whether it names a program that the guard has a rule for, or one that could run such a program."""
    name = program_name(argument)
    return name in GUARDED or name in SHELLS or name in _PREFIXES or name == "eval"


def _read(prefix: _Prefix, arguments: list[str], *, anywhere: bool = False) -> Options:
    return read_options(arguments, f"{prefix.valued} {prefix.script} {prefix.folder}".split(), anywhere=anywhere)


def _prefixed(name: str, prefix: _Prefix, arguments: list[str]) -> Iterator[Inner]:
    options = _read(prefix, arguments)
    if name == "command" and options.values("-v", "-V"):
        return
    if name in ("su", "runuser", "script", "flock"):  # their -c may come after an operand
        late = _read(prefix, arguments, anywhere=True)
        yield from (Inner(script, perhaps=True) for script in late.values(*prefix.script.split()))
    command = options.operands[prefix.skip :]
    while command and (command[0] in ("-", "--") or _SETTING.match(command[0])):
        del command[0]
    folder = "".join(options.values(*prefix.folder.split())[-1:])
    if scripts := options.values(*prefix.script.split()):
        if name == "env":  # the text of `env -S` is more of env's own arguments
            scripts.insert(0, "env")
        yield Inner(" ".join([*scripts, *command]), folder=folder)
    elif command:
        yield Inner(" ".join(command) if prefix.joins else command, folder=folder)
        yield from _after_unlisted_option(options, command)
    elif name in ("su", "chroot", "sudo", "doas") and "-c" not in arguments and "-v" not in arguments:
        yield Inner(["sh"])


def _after_unlisted_option(options: Options, command: list[str]) -> Iterator[Inner]:
    """The command as it would be if its first word were an option's value, since no table knows every option."""
    if not options.given or program_name(command[0]) in ("echo", "printf", "grep", "rg"):
        return
    rest = read_options(command[1:]).operands
    if rest and _is_watched(rest[0]):
        yield Inner(rest, perhaps=True)


def _runner(name: str, arguments: list[str]) -> Iterator[Inner]:
    subcommands, prefix = _RUNNERS[name]
    operands = _read(prefix, arguments).operands
    if name == "uv" and operands[:1] == ["tool"]:
        operands = operands[1:]
    if not operands:
        return
    if operands[0] in subcommands:
        for inner in _prefixed(name, prefix, operands[1:]):
            yield inner
            if name in ("pnpm", "yarn") and len(inner.runs) == 1:  # these may hand it to a shell
                yield Inner(inner.runs[0], perhaps=True)
    elif name == "yarn" and operands[0] in ("workspace", "workspaces"):
        yield Inner(["yarn", *operands[2:]], perhaps=True)
    elif name in ("pnpm", "yarn", "bun"):  # they run an installed program by its name
        yield Inner(operands[1:] if operands[0] == "run" else operands, perhaps=True)


def _shell(arguments: list[str], stdin: str) -> list[Inner]:
    letters, operands = shell_options(arguments)
    if "c" in letters:
        return [Inner(operands[0], operands[1:])] if operands else []
    if "n" in letters and not any(map(_PLUS_OPTION.fullmatch, arguments)):  # a syntax check, unless `+n` undoes it
        return []
    if "s" in letters or not operands:
        return [] if "--version" in arguments or "--help" in arguments else [Inner(stdin, ["sh", *operands])]
    return _script_file(operands, stdin)


def shell_options(arguments: list[str]) -> tuple[str, list[str]]:
    """A shell's option letters, and its operands.

    Unlike getopt, a shell takes the value of `-o` from the next argument wherever the `o` stands.
    """
    arguments = [f"-{word[1:]}" if _PLUS_OPTION.fullmatch(word) else word for word in arguments]
    letters, index = "", 0
    while index < len(arguments) and arguments[index].startswith("-"):
        word = arguments[index]
        index += 1
        if word in ("-", "--"):
            break
        if word.startswith("--"):
            if word in ("--rcfile", "--init-file"):
                index += 1
        else:
            letters += word
            index += word.count("o") + word.count("O")
    return letters, arguments[index:]


def _script_file(operands: list[str], stdin: str) -> list[Inner]:
    """The script that a shell is fed through a pipe or `<(…)`. A script on disk is left to the sandbox."""
    if operands[0].startswith(PRINTED_FILE):
        return [Inner(operands[0].removeprefix(PRINTED_FILE), operands)]
    return [Inner(stdin, operands)] if operands[0] in STDIN else []


def _python(arguments: list[str]) -> Iterator[Inner]:
    for index, argument in enumerate(arguments):
        if module := re.fullmatch(r"-[bBdEIOPqsSuv]*m(.*)", argument):
            following = arguments[index + 1 :]
            if module[1]:  # `-mpytest`
                following.insert(0, module[1])
            name, *rest = following or [""]
            yield Inner([name.partition(".")[0], *rest], perhaps=True)
            return
        if argument == "-c" or (not argument.startswith("-") and arguments[index - 1] not in ("-W", "-X")):
            if program_name(argument) in GUARDED:
                yield Inner(arguments[index:], perhaps=True)
            return


def _eval(arguments: list[str]) -> Iterator[Inner]:
    yield Inner(" ".join(arguments[1:] if arguments[:1] == ["--"] else arguments))


def _trap(arguments: list[str]) -> Iterator[Inner]:
    operands = read_options(arguments).operands
    if len(operands) > 1 and operands[0] != "-":
        yield Inner(operands[0])


def _alias(arguments: list[str]) -> Iterator[Inner]:
    for argument in arguments:
        if "=" in argument:  # an alias takes whatever arguments follow it later
            yield Inner(f'{argument.partition("=")[2]} "$_"')


def _xargs(arguments: list[str]) -> Iterator[Inner]:
    options = read_options(arguments, _XARGS_VALUED.split())
    marks = [mark or "{}" for mark in options.values("-I", "-J", "-i", "--replace")]
    if options.operands and marks:
        yield Inner([word.replace(marks[-1], UNKNOWN) for word in options.operands])
    elif options.operands:
        yield Inner([*options.operands, UNKNOWN])


def _parallel(arguments: list[str]) -> Iterator[Inner]:
    operands = read_options(arguments, ("-j", "--jobs", "-n", "-N", "-P", "-a")).operands
    end = operands.index(":::") if ":::" in operands else len(operands)
    if end:
        yield Inner(" ".join([*operands[:end], UNKNOWN]).replace("{}", UNKNOWN))
    else:
        yield from map(Inner, operands[1:] or [UNKNOWN])


def _find(arguments: list[str]) -> Iterator[Inner]:
    command: list[str] | None = None
    for argument in [*arguments, ";"]:
        if command is None:
            command = [] if argument in _FIND_ACTIONS else None
        elif argument == ";" or (argument == "+" and command[-1:] == [UNKNOWN]):
            yield Inner(command)
            command = None
        else:
            command.append(argument.replace("{}", UNKNOWN) if "{}" in argument else argument)


def _git(arguments: list[str]) -> Iterator[Inner]:
    options = git_options(arguments)
    for setting in options.values("-c"):  # a pager, an editor, a monitor
        yield Inner(setting.partition("=")[2], perhaps=True)
    subcommand, *rest = options.operands or [""]
    if subcommand == "bisect" and rest[:1] == ["run"]:
        yield Inner(rest[1:])
    elif subcommand == "submodule" and "foreach" in rest:
        command = read_options(rest[rest.index("foreach") + 1 :]).operands
        yield Inner(command[0] if len(command) == 1 else command)
    elif subcommand == "difftool":
        yield from map(Inner, read_options(rest, ("-x", "--extcmd"), anywhere=True).values("-x", "--extcmd"))


def _after_dashes(arguments: list[str]) -> Iterator[Inner]:
    if "--" in arguments:
        yield Inner(arguments[arguments.index("--") + 1 :], perhaps=True)


def _session(arguments: list[str]) -> Iterator[Inner]:
    """What tmux or screen may run. They take a command as one word or as several, under many subcommands."""
    yield from (Inner(argument, perhaps=True) for argument in arguments if " " in argument)
    yield from unknown_program(arguments, UNKNOWN)[:1]


_SPECIAL: dict[str, Callable[[list[str]], Iterator[Inner]]] = {
    **dict.fromkeys(("mise", "fnm", "doppler", "op", "aws-vault"), _after_dashes),
    **dict.fromkeys(("tmux", "screen"), _session),
    "alias": _alias,
    "eval": _eval,
    "find": _find,
    "git": _git,
    "parallel": _parallel,
    "trap": _trap,
    "xargs": _xargs,
}
