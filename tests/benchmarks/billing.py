"""What the API would bill for a scripted night's requests, by the rules of its prompt cache."""

import json
from dataclasses import dataclass

CACHE_READ, CACHE_WRITE = 0.1, 1.25  # of the price of plain input
CACHE_LIFE = 300  # seconds since an entry was last used


@dataclass(frozen=True)
class Charge:
    """One request's input, in bytes."""

    role: str
    model: str
    read: int  # from the cache
    written: int

    @property
    def billed(self):
        """As so many bytes of plain input."""
        return CACHE_READ * self.read + CACHE_WRITE * self.written


class Prefix:
    """A node in the tree of all prompts. It is cached once a request that marked it has been answered."""

    def __init__(self):
        self.longer = {}
        self.used = []  # when each request that wrote or read it was answered

    def is_cached(self, now):
        return any(0 <= now - then <= CACHE_LIFE for then in self.used)


def charges(calls):
    roots = {}
    for call in sorted((call for call in calls if call.end), key=lambda call: call.start):
        prefix, size, read = roots.setdefault(call.body["model"], Prefix()), 0, 0
        for text, is_marked in _parts(call.body):
            prefix = prefix.longer.setdefault(text, Prefix())
            size += len(text)
            if prefix.is_cached(call.start):
                read = size
            if is_marked or read == size:
                prefix.used.append(call.end)
        yield Charge(call.role, call.body["model"], read, size - read)


def _parts(body):
    """The prompt in the order in which the API reads it. The binary's first system block is a header, not prompt."""
    blocks = [
        *body.get("tools", []),
        *(block for block in body["system"] if "billing-header" not in block["text"][:40]),
    ]
    for message in body["messages"]:
        is_plain = isinstance(message["content"], str)
        blocks += [{"type": "text", "text": message["content"]}] if is_plain else message["content"]
    for block in map(dict, blocks):
        mark = block.pop("cache_control", None)
        yield json.dumps(block, sort_keys=True), mark is not None
