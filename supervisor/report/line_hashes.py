"""The fingerprint by which GitHub code scanning knows an alert again: `primaryLocationLineHash`.

It is a base-37 hash, in 64 bits, of the 100 UTF-16 units from the start of the line, not counting spaces and tabs.
The file ends with the unit 0xFFFF and then zeros. A count after the colon tells equal lines apart.
"""

import struct

_WINDOW = 100
_END = "\uffff".encode("utf-16-le")


def line_hash(content: bytes, line: int) -> str | None:
    """The fingerprint of that line, counted from 1. None if the file has no such line."""
    text = content.decode(errors="replace").replace("\r\n", "\n").replace("\r", "\n")
    lines = [f"{each}\n".encode("utf-16-le") for each in text.replace(" ", "").replace("\t", "").split("\n")]
    if not 1 <= line <= len(lines):
        return None
    units = b"".join(lines)[:-2] + _END + bytes(2 * _WINDOW)
    windows, start = [], 0
    for each in lines[:line]:
        windows.append(units[start : start + 2 * _WINDOW])
        start += len(each)
    value = 0
    for unit in struct.unpack(f"<{_WINDOW}H", windows[-1]):
        value = (value * 37 + unit) % 2**64
    return f"{value:x}:{windows.count(windows[-1])}"
