"""Parses the head of a request to the proxy. A confined command wrote it, so anything unusual is refused."""

import re
from dataclasses import dataclass

from gate.network.rules import Target

END = b"\r\n\r\n"
MOST_BYTES = 32 << 10
_REQUEST_LINE = re.compile(r"([A-Z]{1,16}) ([!-~]+) (HTTP/1\.[01])")
_URL = re.compile(r"(?i:http)://([^/?#@]+)([/?][^#]*)?")
_HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+):([\t -~\x80-\xff]*)", re.ASCII)
_NOT_PASSED_ON = ("host", "connection", "keep-alive", "proxy-connection", "proxy-authorization")


class Refusal(Exception):
    """The proxy's own answer to a request that it does not carry out."""

    def __init__(self, status: str, why: str) -> None:
        super().__init__(why)
        self.status = status

    @property
    def response(self) -> bytes:
        body = f"supervisor: {self}\n".encode()
        head = f"HTTP/1.1 {self.status}\r\nContent-Type: text/plain\r\nContent-Length: {len(body)}\r\nConnection: close"
        return head.encode() + END + body


@dataclass(frozen=True)
class ProxyRequest:
    method: str
    target: Target
    path: str = ""
    version: str = "HTTP/1.1"
    headers: tuple[tuple[str, str], ...] = ()

    @property
    def is_tunnel(self) -> bool:
        return self.method == "CONNECT"

    @property
    def body_length(self) -> int:
        lengths = [value for name, value in self.headers if name.lower() == "content-length"] or ["0"]
        is_chunked = any(name.lower() == "transfer-encoding" for name, _ in self.headers)
        if is_chunked or len(lengths) > 1 or not re.fullmatch("[0-9]{1,15}", lengths[0]):
            raise Refusal("411 Length Required", "a request through your own proxy needs one Content-Length")
        return int(lengths[0])

    def head(self, for_proxy: bool = False, login: str = "") -> bytes:
        """The head to send on. It names the host that was judged, and asks that the connection serve no other."""
        authority = str(self.target) if self.is_tunnel else str(self.target).removesuffix(":80")
        wanted = authority if self.is_tunnel else f"http://{authority}{self.path}" if for_proxy else self.path
        lines = [f"{self.method} {wanted} {self.version}", f"Host: {authority}"]
        if login:
            lines.append(f"Proxy-Authorization: {login}")
        if not self.is_tunnel:
            lines += [*(f"{name}: {value}" for name, value in self.headers), "Connection: close"]
        return "\r\n".join(lines).encode("latin-1") + END


def parse(head: bytes) -> ProxyRequest:
    """Parses all that came before the empty line. Raises `Refusal`, and nothing else."""
    try:
        return _parse(head)
    except ValueError as error:
        raise Refusal("400 Bad Request", f"the sandbox's proxy cannot use this request: {error}") from None


def _parse(head: bytes) -> ProxyRequest:
    if len(head) > MOST_BYTES:
        raise ValueError("its head is too long")
    first, *lines = head.decode("latin-1").split("\r\n")
    if not (request_line := _REQUEST_LINE.fullmatch(first)):
        raise ValueError("it is not HTTP/1")
    method, wanted, version = request_line.groups()
    if method == "CONNECT":
        return ProxyRequest(method, Target.parse(wanted, 443))
    if not (url := _URL.fullmatch(wanted)):
        raise ValueError("it needs a whole http:// URL with no login, or CONNECT")
    headers = []
    for line in lines:
        if not (header := _HEADER.fullmatch(line)):
            raise ValueError("a header is malformed")
        if header[1].lower() not in _NOT_PASSED_ON:
            headers.append((header[1], header[2].strip(" \t")))
    return ProxyRequest(
        method, Target.parse(url[1], 80), "/" + (url[2] or "").removeprefix("/"), version, tuple(headers)
    )
