"""Which hosts and addresses may be connected to, and what the proxy reads in a request. No connection is opened."""

from ipaddress import ip_address

import anyio
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gate.network import heads
from gate.network.heads import Refusal
from gate.network.indexes import Indexes
from gate.network.proxy import Proxy
from gate.network.rules import ANY_PUBLIC_ADDRESS, Target, allowed_addresses, parse_reach, scope_of
from gate.network.upstream import upstream_for

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
PUBLIC, PRIVATE, LOOPBACK, METADATA = "93.184.216.34", "10.0.0.5", "127.0.0.1", "169.254.169.254"


def judged(grants, target, *answers):
    """The addresses that the proxy would connect to, or its refusal; and the names that it looked up."""
    looked_up = []

    async def resolver(host):
        looked_up.append(host)
        return list(map(ip_address, answers[len(looked_up) - 1]))

    proxy = Proxy(grants, Indexes((), {}, list), {}, resolver)
    try:
        return list(map(str, anyio.run(proxy.judge, Target.parse(target)))), looked_up
    except Refusal:
        return proxy.refused, looked_up


@pytest.mark.parametrize(
    ("address", "scope"),
    [
        *((each, "public") for each in (PUBLIC, "2606:4700::1111", f"64:ff9b::{PUBLIC}")),
        *((each, "private") for each in (PRIVATE, "192.168.1.1", "100.64.0.1", "fd00::1", "fec0::1", "2002:a00:5::")),
        *((each, "loopback") for each in ("127.8.8.8", "0.0.0.0", "::", "::1", "::ffff:127.0.0.1", "64:ff9b::7f00:1")),
        *((each, "special") for each in (METADATA, f"::ffff:{METADATA}", "fe80::1", "224.0.0.1", "fd00:ec2::254")),
    ],
)
def test_an_address_is_judged_by_where_it_leads(address, scope):
    assert scope_of(ip_address(address)) == scope


def test_the_machines_own_public_address_is_not_public():
    own = [ip_address(PUBLIC)]
    assert allowed_addresses([ANY_PUBLIC_ADDRESS], Target(PUBLIC, 80), own, own) == []


@pytest.mark.parametrize(
    ("entry", "target", "address", "is_allowed"),
    [
        ("api.example.com", "API.example.com.:8443", PUBLIC, True),
        ("db.example.com:5432", "db.example.com:5432", PRIVATE, True),
        ("db.example.com:5432", "db.example.com:22", PRIVATE, False),
        ("*.example.com", "a.b.example.com:443", PUBLIC, True),
        ("*.example.com", "notexample.com:443", PUBLIC, False),
        ("example.com", "example.com.evil.test:443", PUBLIC, False),
        ("example.com", "example.com:80", METADATA, False),
        ("example.com", "example.com:5432", LOOPBACK, False),
        ("127.0.0.1:5432", "[::1]:5432", LOOPBACK, True),
        ("localhost:5432", "localhost:6379", LOOPBACK, False),
        (f"{PRIVATE}:80", f"{PRIVATE}:80", PRIVATE, True),
    ],
)
def test_what_an_entry_of_reach_allows(entry, target, address, is_allowed):
    assert (address in judged([parse_reach(entry)], target, [address])[0]) == is_allowed


@pytest.mark.parametrize("entry", ["", "*", "localhost", "https://example.com", "a:0", "a:65536", "a b", "*.1", "é.fr"])
def test_a_bad_entry_of_reach_is_refused_with_examples(entry):
    with pytest.raises(ValueError, match="Write it like localhost:5432"):
        parse_reach(entry)


def test_a_refused_name_is_noted_and_never_looked_up():
    assert judged([parse_reach("example.com")], "secret.evil.test:443") == (["secret.evil.test"], [])


def test_a_name_for_the_loopback_needs_that_local_port():
    named = parse_reach("myapp.test")
    assert judged([named], "myapp.test:8000", [LOOPBACK])[0] == ["localhost:8000"]
    assert judged([named, parse_reach("localhost:8000")], "myapp.test:8000", [LOOPBACK])[0] == [LOOPBACK]


_ANSWER = st.lists(st.ip_addresses() | st.sampled_from([PUBLIC, PRIVATE, METADATA]), min_size=1, max_size=4)


@seeded
@given(st.tuples(_ANSWER, _ANSWER))
def test_a_name_is_resolved_once_and_only_its_public_addresses_are_used(answers):
    result, looked_up = judged([ANY_PUBLIC_ADDRESS], "example.com:443", *answers)
    public = [str(address) for address in map(ip_address, answers[0]) if scope_of(address) == "public"]
    assert looked_up == ["example.com"]
    assert result == public or (not public and result in (["example.com"], ["localhost:443"]))


_PIECES = ["GET", "CONNECT", " ", "http://", "a.test", ":80", "@", "/", "[::1]", " HTTP/1.1", "\r\n", "\n", "Host: b"]


@seeded
@given(
    st.sampled_from([b"", b"GET http://a.test", b"GET http://a.test/ HTTP/1.1\r\n", b"CONNECT "]),
    st.lists(st.sampled_from([piece.encode() for piece in _PIECES]) | st.binary(max_size=3), max_size=10),
)
def test_any_head_is_refused_or_sent_on_with_the_one_host_that_was_judged(start, pieces):
    try:
        request = heads.parse(start + b"".join(pieces))
    except Refusal:
        return
    sent = request.head(for_proxy=True).removesuffix(heads.END)
    assert heads.parse(sent) == request
    assert sum(line.lower().startswith(b"host:") for line in sent.splitlines()) == 1


@pytest.mark.parametrize(
    "head",
    [
        b"GET /path HTTP/1.1",
        b"GET http://allowed.test@other.test/ HTTP/1.1",
        b"GET http://a.test/ HTTP/1.1\r\nX: 1\nHost: other.test",
        b"GET http://a.test/" + b"x" * heads.MOST_BYTES + b" HTTP/1.1",
    ],
    ids=range(4),
)
def test_an_unusual_head_is_refused(head):
    with pytest.raises(Refusal):
        heads.parse(head)


@pytest.mark.parametrize(
    ("no_proxy", "target", "goes_through"),
    [
        ("", "a.test:443", True),
        ("", "localhost:443", False),
        ("x, .corp.test", "git.corp.test:443", False),
        ("corp.test", "notcorp.test:443", True),
        ("10.0.0.0/8", f"{PRIVATE}:443", False),
        ("*", "a.test:443", False),
    ],
)
def test_the_users_proxy_is_used_where_the_user_would_use_it(no_proxy, target, goes_through):
    variables = {"HTTPS_PROXY": "proxy.test:3128", "no_proxy": no_proxy}
    assert bool(upstream_for(variables, Target.parse(target), "https")) == goes_through
