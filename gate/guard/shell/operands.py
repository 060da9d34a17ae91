"""Which of a command's arguments are files, which of those it writes, and what it prints."""

import re
from itertools import pairwise

from gate.guard.shell.options import read_options
from gate.guard.shell.tokens import UNKNOWN
from gate.guard.shell.words import unescape

VIEWERS = frozenset({"cat", "tac", "nl", "head", "tail", "less", "more", "base64", "xxd", "od", "strings"})
_TEXT_ONLY = frozenset({"echo", "printf", "tr", "basename", "dirname", "export", "[[", "(("})
_PATTERN_FIRST = frozenset({"grep", "egrep", "fgrep", "rg", "ag", "sed", "awk", "jq"})
_PATTERN_VALUED = ("-e", "--regexp", "--expression", "-f", "--file", "-A", "-B", "-C", "-m", "-g", "--glob", "-t")
_TEXT_OPTIONS = frozenset({"-m", "-am", "--message", "--grep", "-S", "-G", "-k", "-name", "-path", "-regex"})
_COPIERS = {
    "cp": ("-t", "--target-directory", "-S"),
    "mv": ("-t", "--target-directory", "-S"),
    "ln": ("-t", "--target-directory", "-S"),
    "install": ("-t", "--target-directory", "-S", "-m", "-o", "-g"),
    "rsync": ("-e", "--exclude", "--include", "--filter", "-f"),
}
_OUTPUT_OPTIONS = {"curl": ("-o", "--output"), "wget": ("-O", "--output-document"), "sort": ("-o", "--output")}
# `eval "$(pyenv init -)"` and its kin only set up the environment.
_ACTIVATORS = frozenset(
    {"brew", "conda", "direnv", "fnm", "mamba", "micromamba", "mise", "nodenv", "opam", "pixi", "poetry", "pyenv"}
    | {"rbenv", "ssh-agent"}
)
_ACTIVATIONS = re.compile(r"init.*|hook|env|shell.*|activate|export|-s")


def mentioned_files(name: str, arguments: list[str]) -> list[str]:
    """The arguments that may name a file. A commit message or a search pattern does not, even if it has a path."""
    if name in _TEXT_ONLY:
        return []
    if name in _PATTERN_FIRST:
        options = read_options(arguments, _PATTERN_VALUED, anywhere=True)
        files = options.values("-f", "--file")
        pattern_is_an_option = bool(files or options.values("-e", "--regexp", "--expression"))
        return files + (options.operands if pattern_is_an_option else options.operands[1:])
    if name == "ln":  # a relative target starts at the link, not at the working directory
        return [argument for argument in arguments[:-1] if not argument.startswith(".")] + arguments[-1:]
    takes_no_text = name in VIEWERS or name in _COPIERS or name == "ls"
    files = []
    for previous, argument in pairwise(["", *arguments]):
        if takes_no_text or previous not in _TEXT_OPTIONS:
            files.append(argument.partition("=")[2] if argument.startswith(("-", "if=")) else argument)
    return files


def written_files(name: str, arguments: list[str]) -> list[str]:
    if name in ("tee", "sponge", "touch", "truncate"):
        return read_options(arguments, () if name == "tee" else ("-r", "-s", "-d", "-t"), anywhere=True).operands
    if name == "dd":
        return [argument.removeprefix("of=") for argument in arguments if argument.startswith("of=")]
    if name == "sed" and any(re.match(r"-[Enrsz]*i|--in-place", argument) for argument in arguments):
        return mentioned_files(name, arguments)
    if name in _OUTPUT_OPTIONS:
        return read_options(arguments, _OUTPUT_OPTIONS[name], anywhere=True).values(*_OUTPUT_OPTIONS[name])
    return []


def copied_files(name: str, arguments: list[str]) -> tuple[list[str], str]:
    """The sources and the destination of cp and its kin. The destination may be a folder."""
    if name == "git" and arguments[:1] == ["mv"]:
        name, arguments = "mv", arguments[1:]
    if name not in _COPIERS:
        return [], ""
    options = read_options(arguments, _COPIERS[name], anywhere=True)
    if name != "rsync" and (folders := options.values("-t", "--target-directory")):
        return options.operands, f"{folders[-1]}/"
    if name == "ln" and len(options.operands) == 1:
        return options.operands, "./"
    return options.operands[:-1], "".join(options.operands[-1:])


def printed(name: str, arguments: list[str], stdin: str) -> str:
    """A command's output, for the few commands whose output is plain from the command line."""
    if name == "echo":
        flags = 0
        while flags < len(arguments) and re.fullmatch(r"-[neE]+", arguments[flags]):
            flags += 1
        text = " ".join(arguments[flags:])
        return UNKNOWN if "\\" in text else text  # whether echo decodes escapes depends on the shell
    if name == "printf" and arguments:
        return _printf(arguments[0], arguments[1:])
    if name == "tee" or (name == "cat" and arguments in ([], ["-"])):
        return stdin
    if name == "which" and len(arguments) == 1:
        return f"{UNKNOWN}/{arguments[0]}"
    if name in _ACTIVATORS and (not arguments or _ACTIVATIONS.fullmatch(arguments[0])):
        return f": {UNKNOWN}"
    return UNKNOWN


def _printf(template: str, arguments: list[str]) -> str:
    if template in ("%s", "%s\\n"):
        return unescape(template[2:]).join(arguments)
    return UNKNOWN if "%" in template or template.startswith("-") else unescape(template)
