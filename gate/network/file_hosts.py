"""Learns, from an index's own answer, which other hosts serve its files."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from html import unescape
from http.client import HTTPException
from typing import Any
from urllib.parse import urljoin, urlsplit

from gate.network.rules import Target
from gate.network.tools import IndexFormat
from gate.network.upstream import basic_login, upstream_for

_SECONDS = 10
_MOST_BYTES = 4 << 20
_MOST_REQUESTS = 5
# A page that nearly every index of this kind has. A private Python index may lack pip, but lists what it has.
_EXAMPLES: dict[IndexFormat, tuple[str, ...]] = {
    "python": ("pip/", ""),
    "npm": ("npm/latest", "ms"),
    "cargo": ("config.json",),
    "other": (),
}
_HREF = re.compile(r"""<a\s[^>]{0,2000}?href=["']?([^"'\s>]+)""", re.IGNORECASE)


def example_pages(index: str, format: IndexFormat) -> list[str]:
    return [f"{index.rstrip('/')}/{page}" for page in _EXAMPLES[format]]


def file_hosts(page: str, format: IndexFormat, variables: Mapping[str, str]) -> set[Target] | None:
    """The other hosts to which this page of an index leads, by links and redirects. None if it shows no file.

    Only the index itself is asked: the other hosts have not been judged yet.
    """
    index, url, login = Target.of_url(page), page, basic_login(page)
    for step in range(_MOST_REQUESTS):
        links, answered = _links_at(url, format, login, variables)
        if others := {target for target in map(_target_of, links) if target and target != index}:
            return others
        if not links:
            return set() if answered and step and not url.endswith("/") else None
        url = links[-1]
    return None


def _target_of(url: str) -> Target | None:
    with suppress(ValueError):
        return Target.of_url(url)
    return None


def _links_at(url: str, format: IndexFormat, login: str, variables: Mapping[str, str]) -> tuple[list[str], bool]:
    """Fetches the URL. Returns its redirect or its links to files, and whether it answered without an error."""
    from urllib import request  # slow to import, and seldom needed

    try:
        parts = urlsplit(url)
        url = parts._replace(netloc=parts.netloc.rpartition("@")[2], fragment="").geturl()
        upstream = upstream_for(variables, Target.of_url(url), parts.scheme)
        opener = request.OpenerDirector()  # with no handler that follows a redirect
        proxies = request.ProxyHandler({parts.scheme: upstream.url} if upstream else {})
        for handler in (proxies, request.HTTPHandler(), request.HTTPSHandler()):
            opener.add_handler(handler)
        headers = {"Accept": "text/html, application/json, */*"} | ({"Authorization": login} if login else {})
        with opener.open(request.Request(url, headers=headers), timeout=_SECONDS) as answer:
            if answer.status // 100 == 3 and (location := answer.headers.get("Location")):
                return [urljoin(url, location)], True
            if answer.status != 200:
                return [], False
            links = links_in(answer.read(_MOST_BYTES).decode(errors="replace"), format)
        return [link for link in (urljoin(url, link) for link in links) if _target_of(link)], True
    except (OSError, HTTPException, ValueError):
        return [], False


def links_in(page: str, format: IndexFormat) -> list[str]:
    """The page's links to files, and no others: a package's author writes the rest, and must not choose a host."""
    try:
        return [link for link in _links_in_json(json.loads(page), format) if isinstance(link, str)]
    except ValueError:
        return list(map(unescape, _HREF.findall(page))) if format == "python" else []
    except (LookupError, TypeError, AttributeError, RecursionError):
        return []


def _links_in_json(page: Any, format: IndexFormat) -> Iterator[object]:
    if format == "python":
        yield from (file["url"] for file in page["files"])
    elif format == "npm":
        yield from (version["dist"]["tarball"] for version in page.get("versions", {"": page}).values())
    elif format == "cargo":
        template = page["dl"] if "{" in page["dl"] else page["dl"] + "/{crate}/{version}/download"
        example = {"crate": "libc", "version": "0.2.0", "prefix": "li/bc", "lowerprefix": "li/bc"}
        yield re.sub(r"\{([\w-]+)}", lambda marker: example.get(marker[1], ""), template)
