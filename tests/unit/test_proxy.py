"""The proxy, between a client and servers on the loopback. Made-up names are resolved by the test."""

import socket
from ipaddress import ip_address

import anyio
import pytest
from servers import Site

from gate.network.gateway import Gateway
from gate.network.indexes import Indexes
from gate.network.proxy import Proxy
from gate.network.rules import parse_reach


def exchange(sent, reach=(), variables=None, resolves=True):
    """All that the proxy answers to these bytes."""

    async def resolver(host):
        return [ip_address("127.0.0.1")] if resolves else []

    async def talk():
        proxy = Proxy(list(map(parse_reach, reach)), Indexes((), {}, list), variables or {}, resolver)
        with socket.create_server(("127.0.0.1", 0)) as listener, anyio.fail_after(30):
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(Gateway(proxy, {}).serve_directly, listener)
                async with await anyio.connect_tcp(*listener.getsockname()) as client:
                    await client.send(sent.encode())
                    await client.send_eof()
                    answer = b"".join([chunk async for chunk in client])
                tasks.cancel_scope.cancel()
        return answer.decode()

    return anyio.run(talk)


@pytest.fixture
def site():
    with Site({"/": "marker-page", "http://a.test/": "marker-page", "a.test:443": "marker-tunnel"}) as made:
        yield made


def test_a_plain_request_arrives_under_the_name_that_was_judged(site):
    sent = f"GET http://a.test:{site.port} HTTP/1.1\r\nHost: other.test\r\nProxy-Authorization: x\r\nA: b\r\n\r\n"
    assert exchange(sent, ["a.test", f"localhost:{site.port}"]).endswith("marker-page")
    assert dict(site.headers[0]) == {"Host": f"a.test:{site.port}", "A": "b", "Connection": "close"}


def test_a_tunnel_carries_what_came_with_its_head(site):
    sent = f"CONNECT localhost:{site.port} HTTP/1.1\r\n\r\nGET / HTTP/1.0\r\n\r\n"
    answer = exchange(sent, [f"localhost:{site.port}"])
    assert answer.startswith("HTTP/1.1 200") and answer.endswith("marker-page")


def test_a_refusal_names_the_line_and_connects_to_nothing(site):
    answer = exchange(f"GET {site.url}/ HTTP/1.1\r\n\r\n")
    assert " 403 " in answer and f'reach = ["localhost:{site.port}"]' in answer and not site.asked


def test_a_head_that_is_cut_short_is_refused():
    assert " 400 " in exchange("GET http://a.test/ HT")


def test_the_users_proxy_gets_the_tunnel_and_the_users_login(site):
    variables = {"https_proxy": f"http://me:p%40ss@127.0.0.1:{site.port}"}
    answer = exchange("CONNECT a.test:443 HTTP/1.1\r\n\r\n", ["a.test"], variables, resolves=False)
    assert answer.endswith("marker-tunnel") and site.headers[0]["Proxy-Authorization"] == "Basic bWU6cEBzcw=="


def test_the_users_proxy_is_asked_for_nothing_that_the_rules_refuse(site):
    variables = {"all_proxy": site.url}
    assert " 403 " in exchange("CONNECT b.test:443 HTTP/1.1\r\n\r\n", ["a.test"], variables, resolves=False)
    chunked = "POST http://a.test/ HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
    assert " 411 " in exchange(chunked, ["a.test"], variables, resolves=False) and not site.asked
    assert exchange("GET http://a.test/ HTTP/1.1\r\n\r\n", ["a.test"], variables, resolves=False).endswith("-page")
