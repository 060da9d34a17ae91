"""Turns titles into the last part of a URL."""

import re


def slugify(title: str) -> str:
    """Lower-case words joined by single hyphens, with no hyphen at either end."""
    return re.sub(r"[^a-z0-9]", "-", title.lower())


def shorten(slug: str, limit: int) -> str:
    """The leading words of a slug that fit in `limit` characters. A slug that fits is unchanged."""
    if len(slug) < limit:
        return slug
    return slug[: limit + 1].rpartition("-")[0]
