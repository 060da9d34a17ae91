"""The yardstick for `overhead`: the same four calls in order and the check once, with no guard, sandbox or record."""

import subprocess
import sys

import anyio
from claude_agent_sdk import ClaudeAgentOptions, ResultMessage, query


async def ask(role):
    options = ClaudeAgentOptions(
        tools=["Read", "Write"],
        permission_mode="acceptEdits",
        system_prompt=role,
        setting_sources=[],
        output_format=None if role == "seeker" else {"type": "json_schema", "schema": {"type": "object"}},
        env={"ANTHROPIC_CUSTOM_HEADERS": f"x-supervisor-role: {role}"},
    )
    async for message in query(prompt="Go.", options=options):
        assert not (isinstance(message, ResultMessage) and message.is_error)


async def main():
    await ask("analyzer")
    await ask("maker")
    await anyio.run_process(sys.argv[1], stdout=subprocess.DEVNULL)
    await ask("verifier")
    await ask("seeker")


anyio.run(main)
