"""The Claude Code binary: where it is, how it is started, and the files that it leaves."""

import importlib.util
import os
import shlex
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from agents.commands import longest_command
from agents.login import Login
from gate.errors import SupervisorError
from gate.files import private_folder, remove, write_script
from gate.plan import Plan, Role
from gate.store.home import claude_config

_MAKERS_CONTEXT = 200_000  # tokens; left alone it grows to nearly a million, and every turn pays to read it all
_USUAL_OUTPUT = 32_000  # tokens that the binary lets a model write, where it does not know the model
_SILENCE_LIMITS = ("API_TIMEOUT_MS", "CLAUDE_STREAM_IDLE_TIMEOUT_MS", "CLAUDE_BYTE_STREAM_IDLE_TIMEOUT_MS")
_WITHHELD = "SUPERVISOR_WITHHELD"  # the SDK can add to the binary's environment and not remove, so the launcher does


def find_binary(wanted: str | None) -> Path:
    if wanted:
        if found := shutil.which(os.path.expanduser(wanted)):
            return Path(found).absolute()
        raise SupervisorError(f"--claude: {wanted} is not a program. Drop the flag to use the SDK's own binary.")
    spec = importlib.util.find_spec("claude_agent_sdk")
    if spec and spec.origin and (bundled := Path(spec.origin).with_name("_bundled") / "claude").is_file():
        return bundled
    if found := shutil.which("claude"):
        return Path(found)
    raise SupervisorError("The Claude Code binary is missing. Reinstall claude-agent-sdk, or give --claude PATH.")


def version(binary: Path) -> str:
    with suppress(OSError, subprocess.SubprocessError):
        done = subprocess.run([binary, "--version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=30)
        if done.returncode == 0:
            return done.stdout.decode(errors="replace").strip()
    raise SupervisorError(f"{binary} does not start. Give another with --claude, or reinstall claude-agent-sdk.")


def write_launcher(binary: Path, folder: Path) -> Path:
    """Writes a script that starts the binary in its own session, and ends it with us.

    The binary would outlive a killed supervisor and keep calling the API, and would take Ctrl-C as its own.
    """
    words = []
    if setpriv := shutil.which("setpriv"):
        words += [setpriv, "--pdeathsig", "TERM"]
    if setsid := shutil.which("setsid"):
        words.append(setsid)
    script = f'#!/bin/sh\nunset ${_WITHHELD} {_WITHHELD}\nexec {shlex.join([*words, str(binary)])} "$@"\n'
    return write_script(private_folder(folder) / "claude", script)


def binary_environment(login: Login, plan: Plan, role: Role, label: str, job: str) -> dict[str, str]:
    """The variables to add to our own for the binary: the login, defaults that the user may change, and fixed rules.

    `label` and `job` go into each request's headers. `label` is the role's name, or `probe`.
    """
    headers = [login.variable("ANTHROPIC_CUSTOM_HEADERS").strip()]
    headers += [f"x-supervisor-role: {label}", f"x-supervisor-job: {job}"]
    defaults = {
        "CLAUDE_CODE_MAX_RETRIES": "2",  # enough to refresh a login; the long back-off is ours
        "BASH_DEFAULT_TIMEOUT_MS": "600000",
        "BASH_MAX_TIMEOUT_MS": str(int(longest_command(plan) * 1000)),
    }
    # The binary would drop a silent request after five minutes. A local model may need longer, so `stall` decides.
    defaults |= dict.fromkeys(_SILENCE_LIMITS, str(int((plan.limits.stall + 30) * 1000)))
    if login.is_third_party:
        defaults["CLAUDE_CODE_ATTRIBUTION_HEADER"] = "0"  # that line differs each time, so it defeats a server's cache
    if role.context:
        defaults["CLAUDE_CODE_MAX_OUTPUT_TOKENS"] = str(min(role.context // 4, _USUAL_OUTPUT))
    if label == "maker":
        defaults["CLAUDE_CODE_AUTO_COMPACT_WINDOW"] = str(_MAKERS_CONTEXT)
        defaults["CLAUDE_CODE_PROMPT_CACHE_TTL"] = "1h"  # the usual five minutes are over before a slow check is
    unset = {name: value for name, value in defaults.items() if not login.variable(name)}
    rules = {
        "ANTHROPIC_CUSTOM_HEADERS": "\n".join(filter(None, headers)),
        "CLAUDE_CODE_EFFORT_LEVEL": role.effort,  # the user's own would override the tier's
        "CLAUDE_CODE_SIMPLE": "0",  # this mode skips every hook, and so the guard
        "CLAUDE_CODE_SAFE_MODE": "0",
        "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",  # else the first result after a resume can be an empty success
        "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
        "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS": "1",
        "CLAUDE_CODE_SHELL": shutil.which("bash") or "bash",
        # The binary runs git in its working directory, unconfined, and an agent can write that repository's config.
        "GIT_DIR": os.devnull,
    }
    if role.context:
        rules["CLAUDE_CODE_MAX_CONTEXT_TOKENS"] = str(role.context)
    given = login.binary_variables() | unset | rules
    withheld = (name for name in os.environ if login.withholds(name) and name not in given and name.isidentifier())
    return given | {_WITHHELD: " ".join(withheld)}


def prefix(script: Path) -> str:
    """The value of CLAUDE_CODE_SHELL_PREFIX that runs this script.

    The binary splits that value into a program and its options at the last " -". So a path that holds " -" gets an
    option after it, which keeps the path in one piece.
    """
    return f"{script} -c" if " -" in str(script) else str(script)


def conversation_files(conversation: str) -> list[Path]:
    """The files from which the binary can resume a conversation."""
    return list(claude_config().glob(f"projects/*/{conversation}*"))


def forget(conversation: str) -> None:
    """Deletes the binary's own record of a conversation, which is not redacted."""
    for path in conversation_files(conversation):
        remove(path)
    remove(claude_config() / "session-env" / conversation)
