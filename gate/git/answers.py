"""A cache of git's answers about objects, since starting git takes longer than most of what is done with them."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable

_ROOM = 8 << 20  # bytes
_OVERHEAD = 1000  # what an entry costs beside its answer


class Answers:
    """Keeps the most recently used answers. Ask it only about full object ids, whose content never changes."""

    def __init__(self) -> None:
        self._kept: OrderedDict[Hashable, bytes] = OrderedDict()
        self._size = 0
        self._lock = threading.Lock()

    def get(self, question: Hashable, ask: Callable[[], bytes]) -> bytes:
        with self._lock:
            if question in self._kept:
                self._kept.move_to_end(question)
                return self._kept[question]
        answer = ask()
        with self._lock:
            if question not in self._kept and len(answer) < _ROOM // 2:
                self._kept[question] = answer
                self._size += len(answer) + _OVERHEAD
            while self._size > _ROOM:
                self._size -= len(self._kept.popitem(last=False)[1]) + _OVERHEAD
        return answer


def is_object_id(name: str) -> bool:
    return len(name) in (40, 64) and not name.strip("0123456789abcdef")
