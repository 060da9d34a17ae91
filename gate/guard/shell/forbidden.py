"""Commands that no agent may run: they deliver work, publish it, or change the run."""

import re
from collections.abc import Sequence

from gate.guard.shell.expansion import is_certain
from gate.guard.shell.options import Options, read_options
from gate.guard.shell.tokens import UNKNOWN
from gate.guard.verdict import Denied

_GIT_VALUED = frozenset(
    {"-C", "-c", "--git-dir", "--work-tree", "--namespace", "--super-prefix", "--config-env", "--attr-source"}
    | {"--shallow-file"}
)
_GIT = {
    **dict.fromkeys(("push", "send-pack", "http-push"), "git-push"),
    **dict.fromkeys(("merge", "rebase", "pull"), "git-merge"),
}
_GIT_COMMITS = ("commit", "commit-tree")
_GIT_RENAMING = re.compile(r"'?(alias\.|help\.autocorrect)", re.IGNORECASE)


def _phrases(rule: str, text: str) -> list[tuple[str, list[str]]]:
    return [(rule, phrase.split()) for phrase in text.split(",")]


_PUBLISH = _phrases("publish", "publish")
_IMAGES = _phrases("publish", "push, image push, manifest push, compose push, plugin push")
_RUN_CONTROL = _phrases("run-control", "run, sweep, review, new, add, stop, accept, confirm, dismiss, delete, harvest")
_SUBCOMMANDS = {
    **dict.fromkeys(("bun", "deno", "jsr", "lerna", "changeset", "vsce", "ovsx"), _PUBLISH),
    **dict.fromkeys(("uv", "poetry", "pdm", "hatch", "flit", "rye", "wasm-pack"), _PUBLISH),
    **dict.fromkeys(("docker", "podman", "nerdctl", "buildah", "docker-compose", "helm"), _IMAGES),
    **dict.fromkeys(("supervisor", "gated-supervisor"), _RUN_CONTROL),
    **dict.fromkeys(("dart", "flutter"), _phrases("publish", "pub publish")),
    "npm": _phrases("publish", "publish, publis, publi, publ, pub, pu, unpublish"),  # npm completes a prefix
    "pnpm": _phrases("publish", "publish, unpublish, recursive publish"),
    "yarn": _phrases("publish", "publish, npm publish"),
    "twine": _phrases("publish", "upload"),
    "cargo": _phrases("publish", "publish, yank"),
    "gem": _phrases("publish", "push, pus, yank"),
    "maturin": _phrases("publish", "publish, upload"),
    "dotnet": _phrases("publish", "nuget push"),
    "nuget": _phrases("publish", "push"),
    "mix": _phrases("publish", "hex.publish"),
    "gh": _phrases("pr-merge", "pr merge") + _phrases("publish", "release create, release upload"),
    "glab": _phrases("pr-merge", "mr merge, mr accept"),
    "git-lfs": _phrases("git-push", "push"),
    "git-svn": _phrases("git-push", "dcommit") + _phrases("git-merge", "rebase"),
    "git-subtree": _phrases("git-push", "push") + _phrases("git-merge", "merge, pull"),
}
# Build tools that take a list of tasks, any of which may publish.
_TASKS = {
    "setup.py": re.compile("upload"),
    **dict.fromkeys(("mvn", "mvnw"), re.compile(r"deploy(:.+)?|release:perform")),
    **dict.fromkeys(("gradle", "gradlew"), re.compile(r"([\w:-]*:)?publish(?!\w*ToMavenLocal)([A-Z]\w*)?")),
}
_NAMES_NO_TASK = ("--tests", "-x", "--exclude-task", "--project-dir", "--projects", "-f", "--file", "-D", "-P")
GUARDED = frozenset({"git", *_SUBCOMMANDS, *_TASKS})
_LIKELIEST = ("npm", "twine", "gh")  # an unknown program is judged as if it were git, or one of these


def git_options(arguments: Sequence[str]) -> Options:
    return read_options(arguments, _GIT_VALUED)


def check_program(name: str, arguments: list[str], *, may_commit: bool) -> None:
    if name == "git":
        _check_git(arguments, may_commit)
    elif name in _SUBCOMMANDS:
        _check_subcommands(name, arguments)
    elif name in _TASKS:
        _check_tasks(name, arguments)
    elif name.startswith("git-"):
        _check_git([name.removeprefix("git-"), *arguments], may_commit)


def check_unknown_program(arguments: list[str], *, may_commit: bool) -> None:
    """Judges a program whose name is not known by its arguments: `$GIT push` is a push.

    Only known arguments count, since `"$PYTHON" "$script"` is everyday work.
    """
    subcommand = git_options(arguments).operands[:1]
    if subcommand:
        _check_git_subcommand(subcommand[0], may_commit)
    operands = [operand.replace(UNKNOWN, "_") for operand in read_options(arguments).operands[:2]]
    for name in _LIKELIEST:
        _check_subcommands(name, operands)


def check_variable(name: str, value: str) -> None:
    if name.startswith("GIT_CONFIG_") and _GIT_RENAMING.search(value):
        raise Denied("git-alias", name)


def _check_git(arguments: list[str], may_commit: bool) -> None:
    options = git_options(arguments)
    settings = options.values("-c", "--config-env")
    if options.operands:
        subcommand, *rest = options.operands
        _check_git_subcommand(subcommand, may_commit)
        if not is_certain(subcommand):
            raise Denied("dynamic-command", f"git {subcommand}")
        if f"git-{subcommand}" in _SUBCOMMANDS:
            _check_subcommands(f"git-{subcommand}", rest)
        if subcommand == "config":
            settings += rest[:-1]  # with no value after it, a key is only read
    for setting in settings:
        if _GIT_RENAMING.match(setting):
            raise Denied("git-alias", setting)
    if any(UNKNOWN in setting.partition("=")[0] for setting in options.values("-c")):
        raise Denied("dynamic-command", "git -c")


def _check_git_subcommand(subcommand: str, may_commit: bool) -> None:
    subcommand = subcommand.casefold()
    if subcommand in _GIT:
        raise Denied(_GIT[subcommand], f"git {subcommand}")
    if subcommand in _GIT_COMMITS and not may_commit:
        raise Denied("git-commit", f"git {subcommand}")


def _check_subcommands(name: str, arguments: list[str]) -> None:
    for rule, phrase in _SUBCOMMANDS[name]:
        if _starts_with(name, arguments, phrase):
            raise Denied(rule, " ".join([name, *phrase]))
    if _SUBCOMMANDS[name] is _IMAGES and "build" in arguments and "--push" in arguments:
        raise Denied("publish", f"{name} build --push")
    if name == "gh" and "api" in arguments and any(re.search(r"pulls/[^/]+/merge$", word) for word in arguments):
        raise Denied("pr-merge", "gh api")


def _check_tasks(name: str, arguments: list[str]) -> None:
    for task in read_options(arguments, _NAMES_NO_TASK, anywhere=True).operands:
        if _TASKS[name].fullmatch(task):
            raise Denied("publish", f"{name} {task}")
        if task.startswith(UNKNOWN):
            raise Denied("dynamic-command", f"{name} {task}")


def _starts_with(name: str, arguments: list[str], phrase: list[str]) -> bool:
    """Whether the operands may start with the phrase. A word after an option may be that option's value."""
    matched, after_option = 0, False
    for argument in arguments:
        if argument == phrase[matched]:
            matched += 1
            if matched == len(phrase):
                return True
        elif not after_option and not argument.startswith(("-", "+")):
            if UNKNOWN in argument:
                raise Denied("dynamic-command", f"{name} {argument}")
            return False
        after_option = argument.startswith("-") and "=" not in argument and argument != "--"
    return False
