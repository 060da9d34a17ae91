"""Carries one connection of a confined command to the outside, if the rules allow it."""

import socket
import sys
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from ipaddress import ip_address

import anyio
from anyio.abc import ByteReceiveStream, ByteStream
from anyio.streams.buffered import BufferedByteReceiveStream
from anyio.streams.tls import TLSStream
from anyio.to_thread import run_sync

from gate.network import heads
from gate.network.heads import ProxyRequest, Refusal
from gate.network.indexes import Indexes
from gate.network.ports import own_addresses
from gate.network.rules import LOCALHOST, Grant, IPAddress, Target, allowed_addresses, granted_scopes, scope_of
from gate.network.upstream import Upstream, basic_login, upstream_for

Resolver = Callable[[str], Awaitable[Sequence[IPAddress]]]  # gives nothing for an unknown name

_BROKEN = (OSError, anyio.BrokenResourceError, anyio.ClosedResourceError, anyio.EndOfStream)
_HEAD_SECONDS = 30
_CONNECT_SECONDS = 10  # for each address
_MOST_REFUSALS = 50
_CHUNK = 1 << 16


async def resolve(host: str) -> list[IPAddress]:
    try:
        found = await anyio.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return []
    addresses = dict.fromkeys(ip_address(address[0]) for *_, address in found)
    return sorted(addresses, key=lambda address: address.version)  # IPv6 is more often there but broken


class Proxy:
    def __init__(
        self, grants: Sequence[Grant], indexes: Indexes, variables: Mapping[str, str], resolver: Resolver = resolve
    ) -> None:
        self._grants, self.indexes, self._variables, self._resolver = grants, indexes, variables, resolver
        self._own = own_addresses()
        self.refused: list[str] = []  # as entries of `reach`, oldest first
        self._watchers: list[Callable[[], None]] = []

    @property
    def grants(self) -> list[Grant]:
        return [*self._grants, *self.indexes.grants]

    @contextmanager
    def on_new_grants(self, watcher: Callable[[], None]) -> Iterator[None]:
        """Within this scope, `watcher` is called whenever an index may have named another host."""
        self._watchers.append(watcher)
        try:
            yield
        finally:
            self._watchers.remove(watcher)

    async def judge(self, target: Target, has_upstream: bool = False) -> list[IPAddress]:
        """Returns the target's addresses that may be connected to, or raises `Refusal`.

        The name is looked up once, so that it cannot give another answer later. Behind the user's own proxy, an allowed
        name that this machine cannot resolve gives an empty list.
        """
        addresses: Sequence[IPAddress] | None = None
        while True:
            grants = self.grants
            if granted_scopes(grants, target):
                if addresses is None:
                    addresses = await self._addresses_of(target)
                if allowed := allowed_addresses(grants, target, addresses, self._own):
                    return allowed
                if not addresses and has_upstream:
                    return []
                if not addresses:
                    raise Refusal("502 Bad Gateway", f"the name {target.host} was not found")
            if not await run_sync(self.indexes.find_more, abandon_on_cancel=True) and grants == self.grants:
                break
        is_loopback = addresses and not target.is_local and all(scope_of(each) == "loopback" for each in addresses)
        entry = self.note_refusal(Target(LOCALHOST, target.port) if is_loopback else target)
        raise Refusal(
            "403 Forbidden", f'the sandbox keeps commands from {target}. Its user can set reach = ["{entry}"]'
        )

    async def _addresses_of(self, target: Target) -> Sequence[IPAddress]:
        if target.host == LOCALHOST:
            return [ip_address("127.0.0.1"), ip_address("::1")]
        return [target.address] if target.address else await self._resolver(target.host)

    def note_refusal(self, target: Target) -> str:
        entry = target.as_reach
        self.refused = [*(earlier for earlier in self.refused if earlier != entry), entry][-_MOST_REFUSALS:]
        return entry

    async def serve(self, client: ByteStream) -> None:
        """Serves a client that knows that it talks to a proxy."""
        received = BufferedByteReceiveStream(client)
        try:
            request = heads.parse(await _read_head(received))
            upstream = upstream_for(self._variables, request.target, "https" if request.is_tunnel else "http")
            # The user's proxy would take whatever follows the body for another request, to any host.
            most = request.body_length if upstream and not request.is_tunnel else sys.maxsize
            server, answers = await self._open(request, upstream)
        except Refusal as refusal:
            await client.send(refusal.response)
            return
        async with server:
            if request.is_tunnel:
                await client.send(b"HTTP/1.1 200 Connection established" + heads.END)
            await _relay(client, received, server, answers, most)

    async def forward(self, target: Target, client: ByteStream) -> None:
        """Serves a client that believes that it talks to the target itself."""
        received = BufferedByteReceiveStream(client)
        if self.indexes.awaits_example(target):
            with anyio.move_on_after(1):
                received.feed_data(start := await client.receive())
                if start.startswith(b"GET /"):
                    await self._show_example(target, start.split()[1].decode("latin-1"))
        with suppress(Refusal):  # the client sees the connection close
            server, answers = await self._open(ProxyRequest("CONNECT", target), self._upstream_for_forward(target))
            async with server:
                await _relay(client, received, server, answers)

    def _upstream_for_forward(self, target: Target) -> Upstream | None:
        """The user's proxy, but only for HTTPS: any other client, such as a database's, would not have used it."""
        return upstream_for(self._variables, target, "https") if target.port == 443 else None

    async def _show_example(self, target: Target, path: str) -> None:
        with anyio.CancelScope(shield=True):  # each fetch has a time limit of its own
            await run_sync(self.indexes.learn_from, target, path)
        for watcher in self._watchers:
            watcher()

    async def _open(self, request: ProxyRequest, upstream: Upstream | None) -> tuple[ByteStream, ByteReceiveStream]:
        """A connection that is ready for the client's next bytes, and where to read its answers."""
        addresses = await self.judge(request.target, has_upstream=upstream is not None)
        if request.method == "GET" and self.indexes.awaits_example(request.target):
            await self._show_example(request.target, request.path)
        if upstream:
            server = await _connect(upstream.target, await self._addresses_of(upstream.target))
        else:
            server = await _connect(request.target, addresses)
        try:
            if upstream:
                return await _ask_upstream(server, upstream, request)
            if not request.is_tunnel:
                await server.send(request.head())
            return server, server
        except BaseException:
            await anyio.aclose_forcefully(server)
            raise


async def _connect(target: Target, addresses: Sequence[IPAddress]) -> ByteStream:
    for address in addresses:
        with suppress(OSError), anyio.fail_after(_CONNECT_SECONDS):
            return await anyio.connect_tcp(address, target.port)
    raise Refusal("502 Bad Gateway", f"nothing answers at {target}")


async def _ask_upstream(
    server: ByteStream, upstream: Upstream, request: ProxyRequest
) -> tuple[ByteStream, ByteReceiveStream]:
    """Sends the request to the user's proxy. It gets the host's name and not the address, as its rules go by names."""
    if upstream.uses_tls:
        server = await TLSStream.wrap(server, hostname=upstream.target.host, standard_compatible=False)
    await server.send(request.head(for_proxy=True, login=basic_login(upstream.url)))
    answers = BufferedByteReceiveStream(server)
    if request.is_tunnel and (await _read_head(answers)).split(maxsplit=2)[1:2] != [b"200"]:
        raise Refusal("502 Bad Gateway", f"your own proxy did not connect to {request.target}")
    return server, answers


async def _read_head(stream: BufferedByteReceiveStream) -> bytes:
    try:
        with anyio.fail_after(_HEAD_SECONDS):
            return await stream.receive_until(heads.END, heads.MOST_BYTES)
    except (TimeoutError, anyio.IncompleteRead, anyio.DelimiterNotFound):
        raise Refusal("400 Bad Request", "an HTTP head was too long, too slow or cut short") from None


async def _relay(
    client: ByteStream,
    requests: ByteReceiveStream,
    server: ByteStream,
    answers: ByteReceiveStream,
    most_sent: int = sys.maxsize,
) -> None:
    """Copies both ways until the server has no more to say."""

    async def send_requests() -> None:
        left = most_sent
        with suppress(*_BROKEN, NotImplementedError):  # TLS cannot close one direction alone
            try:
                while left:
                    chunk = await requests.receive(min(left, _CHUNK))
                    await server.send(chunk)
                    left -= len(chunk)
            except _BROKEN:
                await server.send_eof()

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(send_requests)
        with suppress(*_BROKEN):
            async for chunk in answers:
                await client.send(chunk)
        tasks.cancel_scope.cancel()
