"""Listens for a proxy: inside each command's private network, or on the machine's loopback where there is none."""

import resource
import socket
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial

import anyio
from anyio.abc import ByteStream, SocketStream

from gate.network.proxy import Proxy
from gate.network.rules import LOCALHOST, WEB_PORTS, Grant, Target

Handler = Callable[[ByteStream], Awaitable[None]]
Listening = tuple[str, int]  # an address and a port inside the private network

PROXY_PORT = 61987  # above the range from which Linux picks free ports
MOST_FORWARDS = 100  # one message carries at most 253 sockets
_SPARE_SOCKETS = 4  # for local file hosts that an index names while the command runs
_HANDSHAKE_SECONDS = 30
_LAST_WORDS_SECONDS = 1  # what a command sent just before it ended still arrives


def stand_in_addresses(reach: Sequence[Grant]) -> dict[str, str]:
    """A loopback address for each host in `reach`, so that a client which knows no proxy gets there too."""
    named = (Target(grant.host, grant.port) for grant in reach if "*" not in grant.host)
    hosts = dict.fromkeys(target.host for target in named if not target.is_local and not target.address)
    return {host: f"127.99.0.{number}" for number, host in enumerate(list(hosts)[:MOST_FORWARDS], 1)}


class Gateway:
    def __init__(self, proxy: Proxy, stand_ins: dict[str, str]) -> None:
        self.proxy, self._stand_ins = proxy, stand_ins
        self.decoys: Sequence[int] = ()  # local ports at which a connection is noted as refused, and goes nowhere
        open_files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
        # A connection takes two descriptors, and the supervisor must keep enough for its journal.
        self._most_connections = 2048 if open_files == resource.RLIM_INFINITY else min(open_files // 6, 2048)
        self._connections = anyio.Semaphore(self._most_connections)
        self._bridges = anyio.Semaphore(self._most_connections)

    async def serve_bridges(self, listener: socket.socket) -> None:
        """Serves each command that starts. `listener` is the Unix socket to which its `bridge.py` connects."""
        await _accept(listener, self._serve_command, self._bridges)

    async def serve_directly(self, listener: socket.socket) -> None:
        await _accept(listener, partial(self._carry, self.proxy.serve), self._connections)

    def _handlers(self) -> dict[Listening, Handler]:
        """What serves each address and port on which the gateway listens in a private network."""
        handlers: dict[Listening, Handler] = {("127.0.0.1", PROXY_PORT): self.proxy.serve}
        targets = [*self._forwarded(), *(Target(LOCALHOST, port) for port in self.decoys)]
        for target in list(dict.fromkeys(targets))[:MOST_FORWARDS]:
            loopback = ("127.0.0.1", "::1") if target.host == LOCALHOST else (target.host,)
            for address in loopback if target.is_local else (self._stand_ins[target.host],):
                handlers.setdefault((address, target.port), partial(self._forward, target))
        return handlers

    def _forwarded(self) -> Iterator[Target]:
        for grant in self.proxy.grants:
            if grant.host in self._stand_ins or Target(grant.host, grant.port).is_local:
                yield from (Target(grant.host, port) for port in ([grant.port] if grant.port else WEB_PORTS.values()))

    async def _forward(self, target: Target, client: ByteStream) -> None:
        if target in self._forwarded():
            await self.proxy.forward(target, client)
        else:
            self.proxy.note_refusal(target)

    async def _serve_command(self, control: socket.socket) -> None:
        """Listens in one command's network for as long as that command lasts."""
        with ExitStack() as stack:
            unused = [stack.enter_context(each) for each in await _receive_sockets(control, list(self._handlers()))]
            room = anyio.Semaphore(self._most_connections * 3 // 4)  # one command cannot take them all
            served: set[Listening] = set()

            def listen() -> None:
                for place, handler in self._handlers().items():
                    if place not in served and (listener := _bind_one(unused, place)):
                        tasks.start_soon(_accept, listener, partial(carry, handler), room)
                    served.add(place)

            async def carry(handler: Handler, connection: socket.socket) -> None:
                async with self._connections:
                    await self._carry(handler, connection)

            async with anyio.create_task_group() as tasks:
                listen()
                with self.proxy.on_new_grants(listen), suppress(OSError):
                    control.send(b".")
                    await anyio.wait_readable(control)
                tasks.cancel_scope.deadline = anyio.current_time() + _LAST_WORDS_SECONDS

    async def _carry(self, handler: Handler, connection: socket.socket) -> None:
        async with await SocketStream.from_socket(socket.socket(fileno=connection.detach())) as client:
            await handler(client)


async def _accept(
    listener: socket.socket, serve: Callable[[socket.socket], Awaitable[None]], room: anyio.Semaphore
) -> None:
    """Serves each connection in a task of its own, as many at once as `room` allows.

    The others wait in the kernel's queue. An error in one connection ends only that one.
    """

    async def serve_one(connection: socket.socket) -> None:
        try:
            with connection, suppress(Exception):
                connection.setblocking(False)
                await serve(connection)
        finally:
            room.release()

    listener.setblocking(False)
    async with anyio.create_task_group() as tasks:
        while True:
            await anyio.wait_readable(listener)
            await room.acquire()
            try:
                tasks.start_soon(serve_one, listener.accept()[0])
            except OSError:  # the client has gone, or there is no free descriptor just now
                room.release()
                await anyio.sleep(0.05)


async def _receive_sockets(control: socket.socket, places: Sequence[Listening]) -> list[socket.socket]:
    """Asks `bridge.py` for unbound sockets of its network: one for each place, and some to spare."""
    six = sum(":" in address for address, _ in places)
    four = len(places) - six + _SPARE_SOCKETS
    control.send(bytes([four, six]))
    with anyio.fail_after(_HANDSHAKE_SECONDS):
        await anyio.wait_readable(control)
    _, descriptors, _, _ = socket.recv_fds(control, 1, four + six)
    received = []
    for descriptor in descriptors:
        try:
            received.append(socket.socket(fileno=descriptor))
        except OSError:  # it is no socket
            socket.close(descriptor)
        else:
            received[-1].set_inheritable(False)
    return received


def _bind_one(unused: list[socket.socket], place: Listening) -> socket.socket | None:
    family = socket.AF_INET6 if ":" in place[0] else socket.AF_INET
    listener = next((each for each in unused if each.family == family and each.type == socket.SOCK_STREAM), None)
    if listener is None:
        return None
    try:
        listener.bind(place)
        listener.listen(1024)
    except OSError:  # IPv6 is switched off, or the command itself listens there
        return None
    unused.remove(listener)
    return listener
