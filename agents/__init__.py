"""The roles, their prompts and lenses, and the one adapter to the Claude Agent SDK. Nothing here is public."""
