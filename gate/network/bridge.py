"""The first program in a command's private network: it hands sockets of that network to the supervisor.

The supervisor listens on them from outside, so no relay has to run inside. This script then becomes the command.
It runs before every command, and also under a container's own Python, so it imports only built-in modules.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import os
import sys

_KEPT_OPEN = 99  # the supervisor stops listening once every process that has this descriptor has ended


def main(path: str, *command: str) -> None:
    control = _socket.socket(_socket.AF_UNIX)
    control.connect(path)
    four, six = control.recv(2, _socket.MSG_WAITALL)  # how many sockets are wanted, for IPv4 and for IPv6
    made = [_socket.socket(_socket.AF_INET) for _ in range(four)]
    try:  # noqa: SIM105
        made += [_socket.socket(_socket.AF_INET6) for _ in range(six)]
    except OSError:  # this kernel has no IPv6
        pass
    descriptors = b"".join(each.fileno().to_bytes(4, sys.byteorder) for each in made)
    control.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptors)])
    if not control.recv(1):
        raise ConnectionError("its proxy hung up")
    os.dup2(control.fileno(), _KEPT_OPEN)
    for ignored_by_python in (_signal.SIGPIPE, _signal.SIGXFSZ):
        _signal.signal(ignored_by_python, _signal.SIG_DFL)
    os.execvp(command[0], command)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except (OSError, ValueError) as error:
        print("supervisor: error: this command's network could not be set up:", error, file=sys.stderr)
        sys.exit(125)
