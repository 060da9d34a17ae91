"""The one adapter that touches the Claude Agent SDK. The SDK takes seconds to import, so import this late."""

import logging

logging.getLogger("claude_agent_sdk").addHandler(logging.NullHandler())  # embedded, we print nothing
