"""A run with a house rule, a tool of your own and a check written in Python.

    python hook_and_tool.py PATH-TO-A-REPOSITORY

It calls a real model, up to the cap below.
"""

import re
import sys
from pathlib import Path

from claude_agent_sdk import HookMatcher, create_sdk_mcp_server, tool

from supervisor import Supervisor, SupervisorError

TICKETS = {"T-1": "The tests fail. Mend the code, and leave the tests as they are."}  # your tracker goes here


async def no_downloads(call, tool_use_id, context) -> dict:
    """A hook sees each call that the guard would allow. It returns {} to let the call through."""
    if not re.search(r"\b(curl|wget)\b", call["tool_input"]["command"]):
        return {}
    denial = {"permissionDecision": "deny", "permissionDecisionReason": "House rule: download nothing."}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **denial}}


@tool("ticket", "Reads a ticket from the team's tracker.", {"id": str})
async def ticket(arguments: dict) -> dict:
    text = TICKETS.get(arguments["id"], "There is no such ticket.")
    return {"content": [{"type": "text", "text": text}]}


def no_breakpoints(checkout: Path) -> bool:
    """A check gets a clean checkout of the commit that is being judged."""
    return not any(re.search(rb"^\s*breakpoint\(\)", path.read_bytes(), re.M) for path in checkout.rglob("*.py"))


def main(repository: str) -> int:
    desk = {
        "instructions": "Read the ticket with the desk's tool before you start.",
        "mcp_servers": {"desk": create_sdk_mcp_server("desk", tools=[ticket])},
    }
    try:
        result = Supervisor(
            repository,
            goal="resolve ticket T-1",
            checks=["pytest -q", no_breakpoints],
            hooks={"PreToolUse": [HookMatcher(matcher="Bash", hooks=[no_downloads])]},
            roles={"maker": desk, "verifier": desk, "seeker": desk},  # the reviewers judge against the ticket too
            tier="light",
            max_budget_usd=2,
        ).run_sync()
    except SupervisorError as error:
        print(error, file=sys.stderr)
        return 1
    print(f"{result.outcome} on {result.branch}: {result.detail}")
    return result.exit_code


if __name__ == "__main__":
    sys.exit(main(sys.argv[1] if len(sys.argv) > 1 else "."))
