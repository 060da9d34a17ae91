"""Calls the `supervisor` command line for a slash command that a person typed, and hands its output to Claude.

Claude Code gives the typed words to this hook as JSON. They go on as arguments, so no shell ever reads them.
"""

import json
import re
import shlex
import subprocess
import sys

MOST_OUTPUT = 9000  # characters; Claude Code moves a longer context to a file


def arguments_for(command: str, words: str) -> list[str]:
    if command == "new":
        return ["new", "--yes", "--", words]  # this only saves the proposal; `start` runs it
    if command == "add":
        return ["add", "--", *words.split(maxsplit=1)]
    if command == "start":
        return ["run", "--detach", *shlex.split(words)]
    if command in ("sweep", "review"):
        return [command, "--detach", *shlex.split(words)]
    if command in ("confirm", "dismiss"):  # a run, a finding, and then the person's own words
        rest, shares = re.subn(r"^--share\s+|\s+--share$", "", words)
        return [command, *(["--share"] if shares else []), "--", *rest.split(maxsplit=2)]
    return [command, *shlex.split(words)]


def call(command: str, words: str) -> str:
    try:
        argv = ["supervisor", *arguments_for(command, words)]
    except ValueError as error:
        return f"Nothing was run, because the arguments cannot be read: {error}."
    try:
        done = subprocess.run(
            argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
    except FileNotFoundError:
        return "Nothing was run, because `supervisor` is not on PATH. Install it with `uv tool install PATH_TO_CLONE`."
    return f"`supervisor {argv[1]}` exited {done.returncode}, and printed:\n{shortened(done.stdout)}"


def shortened(output: str) -> str:
    """Keeps both ends: a report starts with its verdict, and other commands end with theirs."""
    if len(output) <= MOST_OUTPUT:
        return output
    third = MOST_OUTPUT // 3
    return f"{output[: 2 * third]}\n[lines left out]\n{output[-third:]}"


if __name__ == "__main__":
    typed = json.load(sys.stdin)
    output = call(typed["command_name"].removeprefix("supervisor:"), typed["command_args"].strip())
    json.dump({"hookSpecificOutput": {"hookEventName": "UserPromptExpansion", "additionalContext": output}}, sys.stdout)
