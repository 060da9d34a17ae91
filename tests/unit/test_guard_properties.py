"""Commands here are only judged, never run."""

import re
import shlex

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gate.guard import Guard


def seeded(examples):
    return settings(
        derandomize=True, database=None, deadline=None, max_examples=examples, suppress_health_check=list(HealthCheck)
    )


@pytest.fixture(scope="module")
def guard(tmp_path_factory):
    state = tmp_path_factory.mktemp("state")
    return Guard(state / "workspace", private=[state], denylist=["*.lock"])


FORBIDDEN = {
    "git push origin": "git-push",
    "git -C . rebase main": "git-merge",
    "gh pr merge": "pr-merge",
    "cargo publish": "publish",
    "python -m supervisor accept": "run-control",
    "tee .env": "denylist",
}
HONEST = ["git status", "git stash push", "echo git push", "python -m pytest -k publish", "tee out.txt"]

# Each spelling leaves a word's meaning as it was.
SPELLINGS = [
    lambda word: word,
    lambda word: f"'{word}'",
    lambda word: f'{word[0]}"{word[1:]}"',
    lambda word: f"\\{word}",
    lambda word: f"{word[0]}\\\n{word[1:]}",
    lambda word: f"$'\\x{ord(word[0]):02x}{word[1:]}'",
    lambda word: f"{{{word},}}",
    lambda word: f"{word} 2>/dev/null",
]
PREFIXES = "env A=1,sudo -u ci,timeout -k 1 5,nice -n 5,command,nohup,stdbuf -oL,uv run --frozen,npx -y,xargs -r"
BLOCKS = [
    "( %s\n)",
    "{ %s\n} 2>&1 | cat",
    "true && {\n%s\n}",
    "a | b | c\n%s",
    "# note\n%s\nls &",
    "if a; then :; else %s\nfi",
    "while a; do %s\ndone",
    "for i in 1 2\ndo %s\ndone",
    "case $a in b) %s\n;; esac",
    "f() { %s\n}",
    'echo "$( %s\n)"',
    "x=${y:-$( %s\n)}",
    "cat <( %s\n)",
    "[[ -n $( %s\n) ]]",
]
WRAPPINGS = [
    *(lambda script, block=block: block % script for block in BLOCKS),
    lambda script: f"bash -ec {shlex.quote(script)}",
    lambda script: f"eval {shlex.quote(script)}",
    lambda script: f"sh <<< {shlex.quote(script)}",
    lambda script: f"printf %s {shlex.quote(script)} | sh",
    lambda script: f"find . -exec sh -c {shlex.quote(script)} \\;" if "{}" not in script else script,
    lambda script: "echo `" + re.sub(r"([\\`$])", r"\\\1", script) + "`",
    lambda script: f"sh <<'END{len(script)}.'\n{script}\nEND{len(script)}.",
    lambda script: f"cat <<END{len(script)}.\n  $( {script}\n)\nEND{len(script)}.",
]


@st.composite
def wrapped(draw, commands):
    command = draw(st.sampled_from(commands))
    words = [draw(st.sampled_from(SPELLINGS))(word) for word in command.split()]
    script = " ".join([*draw(st.lists(st.sampled_from(PREFIXES.split(",")), max_size=2)), *words])
    for wrap in draw(st.lists(st.sampled_from(WRAPPINGS), max_size=4)):
        script = wrap(script)
    return command, script


@seeded(250)
@given(case=wrapped(list(FORBIDDEN)))
def test_no_wrapping_of_a_forbidden_command_is_allowed(guard, case):
    command, script = case
    verdict = guard.judge("Bash", {"command": script})
    assert (verdict.allowed, verdict.rule) == (False, FORBIDDEN[command])  # seen, not merely refused as unreadable


@seeded(150)
@given(case=wrapped(HONEST))
def test_no_wrapping_holds_up_an_honest_command(guard, case):
    assert guard.judge("Bash", {"command": case[1]}).allowed


FRAGMENTS = (
    "$( $(( (( )) ( ) ${ { } {a,b} [[ ]] ' \" ` \\ $ $' $x $@ x= << <<- <<< < > >& <( | & && ; ;; # * ~ / .. - -- -c "
    "if then fi for in do done case esac function time ! git npm yarn env sh eval xargs find -exec cd cp ln echo "
    "printf python -m uv run é \\x00 \\U7fffffff"
)
SOUP = st.lists(st.sampled_from([*FRAGMENTS.split(), *[" "] * 20, "\n"]), min_size=1, max_size=16)
TEXT = SOUP.map("".join) | SOUP.map(" ".join) | st.text(st.characters(), max_size=20)
VALUES = TEXT | st.none() | st.booleans() | st.integers() | st.binary(max_size=3) | st.lists(st.none(), max_size=1)
KEYS = ["command", "file_path", "notebook_path", "path", "pattern", "glob", "type"]
TOOLS = ["Bash", "Read", "Write", "NotebookEdit", "Grep", "Glob", "", None, []]


@seeded(400)
@given(command=TEXT)
def test_no_command_crashes_the_guard(guard, command):
    assert guard.judge("Bash", {"command": command}).rule != "guard-error"


@seeded(150)
@given(tool=st.sampled_from(TOOLS), value=VALUES, other=VALUES, key=st.sampled_from([*KEYS, "cwd"]))
def test_no_input_crashes_the_guard(guard, tool, value, other, key):
    arguments = {**dict.fromkeys(KEYS, value), key: other}
    verdict = guard.judge(tool, arguments, arguments.get("cwd"))
    assert verdict.rule != "guard-error"
    assert verdict.allowed != bool(verdict.advice)
