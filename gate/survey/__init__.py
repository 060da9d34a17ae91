"""Read-only questions about a commit."""
