"""Ends all that a run started, once the supervisor is gone.

It runs as a script and waits for its input to close, which the kernel does even after SIGKILL. A daemon escapes
its process group and its parent, but keeps its environment, so processes are found by a marker there.
"""

import contextlib
import shutil
import subprocess
import sys

_ROUNDS = 10  # a process may fork while it is being killed


def kill_marked(name: str, marker: str) -> None:
    import psutil

    for _ in range(_ROUNDS):
        found = False
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error, OSError):
                if f"{process.environ().get(name)}/".startswith(f"{marker}/"):
                    found = True
                    for each in (*process.children(recursive=True), process):
                        with contextlib.suppress(psutil.Error):
                            each.kill()
        if not found:
            return


def remove_containers(engine: str, label: str) -> None:
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        listing = [engine, "ps", "--all", "--quiet", f"--filter=label={label}"]
        if ids := subprocess.run(listing, capture_output=True, text=True, timeout=30).stdout.split():
            subprocess.run([engine, "kill", *ids], capture_output=True, timeout=30)
            subprocess.run([engine, "rm", "--force", *ids], capture_output=True, timeout=30)


def main(name: str, token: str, temporary: str, engine: str | None = None) -> None:
    sys.stdin.buffer.read()
    kill_marked(name, token)
    if engine:
        remove_containers(engine, f"{name}={token}")
    if temporary:
        shutil.rmtree(temporary, ignore_errors=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
