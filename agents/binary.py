"""The Claude Code binary: where it is, how it is started, and the files that it leaves."""

import importlib.util
import os
import shlex
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from agents.login import Login
from gate.errors import SupervisorError
from gate.files import private_folder, remove, write_script
from gate.plan import Effort
from gate.store.home import claude_config

_MAKERS_CONTEXT = 200_000  # tokens; left alone it grows to nearly a million, and every turn pays to read it all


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
    script = f'#!/bin/sh\nexec {shlex.join([*words, str(binary)])} "$@"\n'
    return write_script(private_folder(folder) / "claude", script)


def binary_environment(login: Login, role: str, job: str, effort: Effort, longest_command: float) -> dict[str, str]:
    """What the binary gets on top of our own environment: the login, defaults that the user may change, and rules."""
    headers = [login.variable("ANTHROPIC_CUSTOM_HEADERS").strip()]
    headers += [f"x-supervisor-role: {role}", f"x-supervisor-job: {job}"]
    defaults = {
        "CLAUDE_CODE_MAX_RETRIES": "2",  # enough to refresh a login; the long back-off is ours
        "BASH_DEFAULT_TIMEOUT_MS": "600000",
        "BASH_MAX_TIMEOUT_MS": str(int(longest_command * 1000)),
    }
    if role == "maker":
        defaults["CLAUDE_CODE_AUTO_COMPACT_WINDOW"] = str(_MAKERS_CONTEXT)
        defaults["CLAUDE_CODE_PROMPT_CACHE_TTL"] = "1h"  # the usual five minutes are over before a slow check is
    unset = {name: value for name, value in defaults.items() if not login.variable(name)}
    rules = {
        "ANTHROPIC_CUSTOM_HEADERS": "\n".join(filter(None, headers)),
        "CLAUDE_CODE_EFFORT_LEVEL": effort,  # the user's own would override the tier's
        "CLAUDE_CODE_SIMPLE": "0",  # this mode skips every hook, and so the guard
        "CLAUDE_CODE_SAFE_MODE": "0",
        "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",  # else the first result after a resume can be an empty success
        "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
        "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS": "1",
        "CLAUDE_CODE_SHELL": shutil.which("bash") or "bash",
        # The binary runs git in its working directory, unconfined, and an agent can write that repository's config.
        "GIT_DIR": os.devnull,
    }
    return login.binary_variables() | unset | rules


def prefix(script: Path) -> str:
    """The script, in the form that the binary takes as its shell prefix.

    The binary cuts its shell prefix into program and options at the last " -", so give it one to cut at.
    """
    return f"{script} -c" if " -" in str(script) else str(script)


def conversation_files(conversation: str) -> list[Path]:
    return list(claude_config().glob(f"projects/*/{conversation}*"))


def forget(conversation: str) -> None:
    for path in conversation_files(conversation):
        remove(path)
    remove(claude_config() / "session-env" / conversation)
