"""Records what an agent was told and what it said, for `export`. Secrets are blanked, and the size is limited."""

import json
import time
from pathlib import Path

from gate.files import private_file
from gate.redaction import Redactor
from gate.text import clip

_ENTRY = 20_000
FILE_BYTES = 2 << 20
FOLDER_BYTES = 200 << 20


class Transcript:
    def __init__(self, path: Path, redact: Redactor) -> None:
        self._path, self._redact, self._size = private_file(path), redact, 0

    def add(self, kind: str, content: object) -> None:
        if self._size > FILE_BYTES:
            return
        text = content if isinstance(content, str) else json.dumps(content, default=str, ensure_ascii=False)
        entry = {"time": time.time(), "kind": kind, "text": clip(self._redact(clip(text, 4 * _ENTRY)), _ENTRY)}
        with self._path.open("a") as file:
            self._size += file.write(json.dumps(entry) + "\n")
