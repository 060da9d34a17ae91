"""Builds the SDK's options for a request. Several of its defaults are unsafe, and the comments say why."""

import claude_agent_sdk as sdk

from agents import binary
from agents.hooks import write_shell_prefix
from agents.request import Request
from agents.sdk.servers import prepare_servers
from agents.sdk.service import Service
from gate.checkout.checkouts import Checkout
from gate.sandbox import MARKER
from gate.text import plain


def safe_options(service: Service, request: Request, checkout: Checkout, marker: str) -> sdk.ClaudeAgentOptions:
    """The options for one request. `Process` adds its hooks and its conversation.

    The binary gets no cost cap, since it would apply that to its own guess at the price. The meter holds the cap.
    """
    plan = service.journal.state.plan
    role = plan.roles[request.role]
    system = checkout.slot / "system.md"  # a file: one argument holds at most 128 KB
    system.write_text(service.journal.redact(plain(request.system)), encoding="utf-8")
    label = "probe" if request.is_probe else request.role
    env = binary.binary_environment(service.login, plan, role, label, request.job)
    servers = prepare_servers(request.servers, checkout)
    env |= write_shell_prefix(checkout) | servers.variables
    env |= {
        "CLAUDE_CODE_SHELL_PREFIX": binary.prefix(servers.prefix),
        "CLAUDE_CODE_TMPDIR": str(checkout.exchange),
        MARKER: marker,
    }
    return sdk.ClaudeAgentOptions(
        cli_path=service.launcher,
        cwd=checkout.path,
        env=env,
        model=role.model,
        effort=role.effort,  # the default on the wire is medium
        system_prompt={"type": "file", "path": str(system)},
        tools=list(request.tools),
        output_format={"type": "json_schema", "schema": request.reply.model_json_schema()} if request.reply else None,
        # No allowed_tools, so nothing runs without the hook's explicit allow.
        permission_mode="default",
        setting_sources=[],  # a repository's own hooks and MCP servers would run past the guard
        settings=service.login.binary_settings(),  # with no sources, the user's key helper would be lost
        mcp_servers=servers.configs,
        strict_mcp_config=True,
        verbatim_prompts=True,  # "@/path" in a prompt would inline that file past the guard
        max_buffer_size=64 << 20,  # one edit of a 2 MB file overflows the default
        include_partial_messages=True,
        max_turns=1 if request.is_probe else plan.limits.max_turns,
        extra_args={} if request.thread else {"no-session-persistence": None},
    )
