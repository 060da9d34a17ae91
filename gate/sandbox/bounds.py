"""How many processes and how much memory a command may have, and the words that put the watcher in front of it."""

import os
import resource
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import psutil

from gate.sandbox import watcher

_THREADS_A_PROCESS = 8
_FEWEST_PROCESSES = 32


def default_memory() -> int:
    """In bytes: half of the machine's memory, or of what the container that the supervisor is in may use."""
    total = psutil.virtual_memory().total
    with suppress(OSError, ValueError):  # it says "max" where there is no limit
        total = min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return int(total // 2)


@dataclass(frozen=True)
class Bounds:
    processes: int  # past this, the watcher stops the command
    tasks: int  # the kernel's limit on all of the user's processes and threads, as the command sees it
    memory: int  # bytes; past this, the watcher stops the command

    @classmethod
    def measure(cls, wanted: int, memory: int | None = None) -> Self:
        """At most `wanted` processes, and fewer where the supervisor could otherwise start none of its own."""
        in_use = _tasks_in_use()
        room = _room_for_tasks(in_use)
        processes = min(wanted, max(room // 2, _FEWEST_PROCESSES))
        tasks = in_use + min(max(wanted, 1000) * _THREADS_A_PROCESS, room * 3 // 4)
        return cls(processes, tasks, memory or default_memory())

    def watch(self, folders: Sequence[Path], sweeper: Sequence[str]) -> list[str]:
        """The words to put before a command that writes in these folders. The first is on the run's own disk."""
        import_path = os.pathsep.join([str(Path(psutil.__file__).parents[1]), str(Path(__file__).parents[2])])
        settings = [import_path, str(self.processes), str(self.tasks), str(self.memory), "".join(sweeper)]
        return [sys.executable, "-I", "-S", watcher.__file__, *settings, *map(str, folders), "--"]


def _tasks_in_use() -> int:
    """What the kernel counts against the user's limit: threads on Linux, and processes elsewhere."""
    total = 0
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.uids().real == os.getuid():
                total += process.num_threads() if sys.platform == "linux" else 1
    return total


def _room_for_tasks(in_use: int) -> int:
    """How many more processes the user's limit allows, and that of the container that the supervisor may be in."""
    limit, _ = resource.getrlimit(resource.RLIMIT_NPROC)
    room = sys.maxsize if limit == resource.RLIM_INFINITY else limit - in_use
    with suppress(OSError, ValueError):  # it says "max" where there is none
        most, now = (int(Path("/sys/fs/cgroup", name).read_text()) for name in ("pids.max", "pids.current"))
        room = min(room, most - now)
    return max(room, _FEWEST_PROCESSES)
