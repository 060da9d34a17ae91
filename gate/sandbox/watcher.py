"""Runs one command, and stops it if it fills the disk, takes too much memory or starts processes without end.

The command then fails like any other, with a line that says why, and the run goes on. This is a script that stands
outside the sandbox, in front of every command of the gate and of the agents. It must start quickly, so it imports
nothing slow until the machine is in trouble.
"""

import os
import resource
import signal
import sys
import time

STOPPED = 125  # the exit code of a command that was stopped
_RESERVE = 1 << 30  # bytes that a command must leave free; on a fuller disk, a quarter of what it found
_RESERVE_FILES = 10_000
_INTERVAL = 0.1
_ROUNDS = 20  # a process may fork while it is being stopped

Written = tuple[int, float, str]  # a file's size on disk, when it was written, and its path


class Disk:
    """The file system of some of the command's folders."""

    def __init__(self, folders: list[str]) -> None:
        self._folders = folders
        self._started = time.time()
        self.free_at_start, files = self._free()
        self.reserve = min(_RESERVE, self.free_at_start // 4)
        self._reserve_files = min(_RESERVE_FILES, files // 4)

    def _free(self) -> tuple[int, int]:
        """Bytes and files. A file system that does not count files says 0."""
        try:
            found = os.statvfs(self._folders[0])
        except OSError:  # the checkout is being removed
            return _RESERVE, _RESERVE_FILES
        return found.f_bavail * found.f_frsize, found.f_favail

    def is_filled(self) -> bool:
        """Whether less than the reserve is free, and this command wrote much of it. Other commands run beside it."""
        free, files = self._free()
        if free >= self.reserve and files >= self._reserve_files:
            return False
        written = self._written()
        if free < self.reserve:
            return sum(size for size, _, _ in written) >= self.reserve // 2
        return len(written) >= self._reserve_files // 2

    def is_nearly_full(self) -> bool:
        """Whether almost nothing is free, whoever filled it: a file that is deleted but open shows in no folder."""
        return self._free()[0] < self.reserve // 4

    def take_back(self) -> list[str]:
        """Removes the bulk of what the command wrote, largest and newest first, so that small edits stay."""
        written = sorted(self._written(), reverse=True)
        left = sum(max(size, 1) for size, _, _ in written) * 0.9
        removed = []
        for size, _, path in written:
            if left <= 0:
                break
            try:
                os.unlink(path)
            except OSError:
                continue
            left -= max(size, 1)
            removed.append(path)
        return removed

    def _written(self) -> list[Written]:
        written = []
        for folder in self._folders:
            for parent, _, names in os.walk(folder):
                for name in names:
                    path = os.path.join(parent, name)
                    try:
                        found = os.lstat(path)
                    except OSError:
                        continue
                    if found.st_ctime >= self._started:
                        written.append((found.st_blocks * 512, found.st_ctime, path))
        return written


class Watcher:
    def __init__(self, most_processes: int, most_memory: int, folders: list[str], engine: str) -> None:
        self._most_processes, self._most_memory, self._engine = most_processes, most_memory, engine
        by_device: dict[int, list[str]] = {}
        for folder in filter(os.path.isdir, folders):
            by_device.setdefault(os.stat(folder).st_dev, []).append(folder)
        self._disks = [Disk(together) for together in by_device.values()]
        self._processes_at_start = _processes_on_linux()
        self._forked_without_end = False
        self._took_too_much_memory = False
        self._disk_is_full = False

    def run(self, argv: list[str], most_tasks: int) -> int:
        self._set_limits(most_tasks)
        self._child = os.posix_spawnp(argv[0], argv, os.environ, setsigdef=(signal.SIGPIPE, signal.SIGXFSZ))
        signal.signal(signal.SIGALRM, self._look)
        signal.setitimer(signal.ITIMER_REAL, _INTERVAL)
        _, status = os.waitpid(self._child, 0)
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        if why := self._why_it_fails():
            os.write(2, os.fsencode(f"\nsupervisor: error: {why}\n"))
            return STOPPED
        code = os.waitstatus_to_exitcode(status)
        return code if code >= 0 else 128 - code

    def _set_limits(self, most_tasks: int) -> None:
        """Sets the kernel's own limits, which stop a command that runs away between two of the watcher's looks."""
        _lower(resource.RLIMIT_NPROC, most_tasks)
        # Only where room is short, since the limit also counts the holes of a sparse file.
        if self._disks and 0 < (checkouts := self._disks[0]).reserve < _RESERVE:
            _lower(resource.RLIMIT_FSIZE, checkouts.free_at_start - checkouts.reserve // 2)

    def _look(self, *_: object) -> None:
        self._disk_is_full = any(disk.is_filled() or disk.is_nearly_full() for disk in self._disks)
        self._forked_without_end = self._has_too_many_processes()
        self._took_too_much_memory = _has_more_memory_than(self._most_memory)
        if self._disk_is_full or self._forked_without_end or self._took_too_much_memory:
            self._stop()
        else:
            signal.setitimer(signal.ITIMER_REAL, _INTERVAL)

    def _has_too_many_processes(self) -> bool:
        if sys.platform == "linux" and _processes_on_linux() - self._processes_at_start < self._most_processes // 2:
            return False  # much cheaper than finding out whose they are
        return len(_descendants()) > self._most_processes

    def _stop(self) -> None:
        """Kills the command's processes. All are frozen first, or a killed one's children could not be found."""
        frozen: set[int] = set()
        for _ in range(_ROUNDS):
            if not (running := _descendants() - frozen):
                break
            _signal_all(running, signal.SIGSTOP)
            frozen |= running
        _signal_all(frozen, signal.SIGKILL)
        if self._engine:
            from gate.sandbox.base import MARKER
            from gate.sandbox.container import end_containers

            end_containers(self._engine, os.environ[MARKER])

    def _why_it_fails(self) -> str:
        if self._forked_without_end:
            return (
                f"this command was stopped because it had more than {self._most_processes} processes at once. "
                "If it needs that many, raise `max_processes` under [limits]."
            )
        if self._took_too_much_memory:
            return (
                f"this command was stopped because it took more than {self._most_memory // 10**6:,} MB of memory. "
                "If it needs that much, raise `max_memory` under [limits]."
            )
        why = "this command was stopped because the disk was nearly full."
        for disk in self._disks:
            if disk.is_filled() and (removed := disk.take_back()):
                return f"{why} Its largest files were removed ({len(removed)} in all), starting with {removed[0]}."
        return why if self._disk_is_full else ""


def _lower(kind: int, limit: int) -> None:
    now, _ = resource.getrlimit(kind)
    if now == resource.RLIM_INFINITY or limit < now:
        resource.setrlimit(kind, (limit, limit))


def _processes_on_linux() -> int:
    return len(os.listdir("/proc")) if sys.platform == "linux" else 0


def _has_more_memory_than(limit: int) -> bool:
    """Whether the command's processes and temporary files take more memory than the limit.

    The cheap measures come first. Only the last one counts a page once where several processes share it.
    """
    if sys.platform == "linux" and _used_by_the_machine() < limit:
        return False
    processes = _descendants()
    limit -= _in_temporary_files(processes)
    return all(sum(_memory_of(process, exactly) for process in processes) > limit for exactly in (False, True))


def _used_by_the_machine() -> int:
    with open("/proc/meminfo") as lines:
        size = {name: int(kilobytes) << 10 for name, kilobytes, *_ in map(str.split, lines)}
    return size["MemTotal:"] - size["MemAvailable:"] + size["SwapTotal:"] - size["SwapFree:"]


def _memory_of(pid: int, exactly: bool) -> int:
    import psutil

    try:
        process = psutil.Process(pid)
        if exactly and sys.platform == "linux":
            return int(process.memory_full_info().pss)
        return int(process.memory_info().rss)
    except psutil.AccessDenied:  # a process may keep its details to itself
        return _memory_of(pid, exactly=False) if exactly else 0
    except psutil.Error:  # it has ended
        return 0


def _in_temporary_files(processes: set[int]) -> int:
    """The bytes in the sandbox's own tmpfs mounts, which hold a command's writes to its home folder and to overlays."""
    for pid in processes:
        try:
            if not os.path.samefile(f"/proc/{pid}/root", "/"):
                return sum(map(_bytes_in, _own_tmpfs_mounts(pid)))
        except OSError:  # it has ended, or this is not Linux
            continue
    return 0


def _own_tmpfs_mounts(pid: int) -> list[bytes]:
    """A path to each tmpfs that the process has and the watcher has not, unless another mount covers it.

    /dev is left out, since the shared memory in it is already counted for the processes that use it.
    """
    machines, found = {device for device, _ in _tmpfs_mounts(os.getpid())}, {}
    for device, place in _tmpfs_mounts(pid):
        path = b"/proc/%d/root%s" % (pid, place)
        if device not in machines and place != b"/dev" and os.path.exists(path) and os.stat(path).st_dev == device:
            found[device] = path
    return list(found.values())


def _tmpfs_mounts(pid: int) -> list[tuple[int, bytes]]:
    """The device and the mount point of each. The kernel writes a space in a path in octal."""
    with open(f"/proc/{pid}/mountinfo", "rb") as lines:
        mounts = [line.split() for line in lines if b" - tmpfs " in line]
    return [(os.makedev(*map(int, fields[2].split(b":"))), fields[4].replace(rb"\040", b" ")) for fields in mounts]


def _bytes_in(mount: bytes) -> int:
    found = os.statvfs(mount)
    return (found.f_blocks - found.f_bfree) * found.f_frsize


def _descendants() -> set[int]:
    import psutil

    return {process.pid for process in psutil.Process().children(recursive=True)}


def _signal_all(processes: set[int], number: int) -> None:
    for process in processes:
        try:
            os.kill(process, number)
        except OSError:  # it has ended
            continue


def main(arguments: list[str]) -> int:
    end = arguments.index("--")
    import_path, most_processes, most_tasks, most_memory, engine, *folders = arguments[:end]
    sys.path += import_path.split(os.pathsep)
    return Watcher(int(most_processes), int(most_memory), folders, engine).run(arguments[end + 1 :], int(most_tasks))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
