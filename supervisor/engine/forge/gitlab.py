"""Asks GitLab for a merge request through push options, which needs no tool and no token."""

import re

from supervisor.engine.forge.description import INERT, Description

NOT_SUPPORTED = "does not support push options"  # git's words, where the other side is no GitLab

_LONGEST_DESCRIPTION = 50_000  # bytes; one push option must fit a packet of 65,520
_MERGE_REQUEST = re.compile(r"https?://\S+/merge_requests/\d+")


def push_options(base: str | None, description: Description, draft: bool) -> list[str]:
    """Arguments for `git push`. GitLab opens the branch's merge request, or updates the one that is open."""
    options = ["create", f"title={description.title}", f"description={_as_one_line(description.body)}"]
    if base:
        options.append(f"target={base}")
    if draft:
        options.append("draft")
    return [f"--push-option=merge_request.{option}" for option in options]


def merge_request_in(remote_said: str) -> str | None:
    found = _MERGE_REQUEST.search(remote_said)
    return found[0] if found else None


def _as_one_line(body: str) -> str:
    r"""An option holds no newline. GitLab turns `\n` into one, so a `\n` that the text already holds is broken up."""
    line = body.replace("\\n", f"\\{INERT}n").replace("\n", "\\n")
    if len(line.encode()) <= _LONGEST_DESCRIPTION:
        return line
    whole_lines = line.encode()[:_LONGEST_DESCRIPTION].decode(errors="ignore").rpartition("\\n")[0]
    return f"{whole_lines}\\n\\nThe rest is left out to fit. See `supervisor report`."
