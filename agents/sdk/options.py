"""The SDK's options. Several of its defaults are unsafe, and each comment says how."""

import claude_agent_sdk as sdk

from agents import binary
from agents.hooks import write_shell_prefix
from agents.request import Request
from gate.checkout.checkouts import Checkout
from gate.sandbox import MARKER, SDK_SANDBOX
from gate.store.journal import Journal
from gate.text import plain


def safe_options(
    request: Request, checkout: Checkout, journal: Journal, marker: str, longest_command: float
) -> sdk.ClaudeAgentOptions:
    """All but the hooks and the conversation, which belong to the process."""
    plan, limits = journal.state.plan, journal.state.plan.limits
    role, cap = plan.roles[request.role], limits.max_budget_usd
    system = checkout.slot / "system.md"  # a file: one argument holds at most 128 KB
    system.write_text(journal.redact(plain(request.system)), encoding="utf-8")
    env = binary.binary_environment(request.role, request.job, longest_command) | write_shell_prefix(checkout)
    env |= {
        "CLAUDE_CODE_SHELL_PREFIX": binary.prefix(checkout.shell_prefix),
        "CLAUDE_CODE_TMPDIR": str(checkout.exchange),
    }
    native = sdk.SandboxSettings(
        enabled=True,
        failIfUnavailable=True,
        allowUnsandboxedCommands=False,
        filesystem={
            "allowWrite": [str(folder) for folder in (checkout.tmp, checkout.cache, checkout.exchange)],
            "denyRead": [str(path) for path in checkout.shared.private],
            "allowRead": [str(checkout.slot), str(checkout.shared.objects)],
        },
    )
    return sdk.ClaudeAgentOptions(
        cwd=checkout.path,
        env=env | {MARKER: marker},
        model=role.model,
        effort=role.effort,  # the default on the wire is medium
        system_prompt={"type": "file", "path": str(system)},
        tools=list(request.tools),
        output_format={"type": "json_schema", "schema": request.reply.model_json_schema()} if request.reply else None,
        # No allowed_tools, so nothing runs without the hook's explicit allow.
        permission_mode="default",
        sandbox=native if checkout.shared.sandbox.name == SDK_SANDBOX else None,
        setting_sources=[],  # a repository's own hooks and MCP servers would run past the guard
        strict_mcp_config=True,
        verbatim_prompts=True,  # "@/path" in a prompt would inline that file past the guard
        max_buffer_size=64 << 20,  # one edit of a 2 MB file overflows the default
        include_partial_messages=True,
        max_turns=limits.max_turns,
        max_budget_usd=None if cap is None else max(cap - journal.state.budget.usd, 1e-6),
        extra_args={} if request.thread else {"no-session-persistence": None},
    )
