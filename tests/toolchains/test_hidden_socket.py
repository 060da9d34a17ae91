"""Tests that skip themselves when the sandbox hides their daemon."""

import socket

import pytest
from harness import FIXED, PYTEST

NEEDS_DAEMON = """import os, socket, pytest


@pytest.mark.skipif(bool(socket.socket(socket.AF_UNIX).connect_ex(os.environ["SHOP_DAEMON"])), reason="no daemon")
def test_daemon():
    pass
"""


@pytest.fixture
def daemon(project, tmp_path_factory):
    """A bare socket under /tmp, which the sandbox replaces with its own."""
    address = tmp_path_factory.mktemp("d") / "s"
    if not address.is_relative_to("/tmp"):
        pytest.skip("the temporary folder is not under /tmp")
    project.env["SHOP_DAEMON"] = str(address)
    project.commit({"shop.py": FIXED, "tests/test_daemon.py": NEEDS_DAEMON})
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(address))
        server.listen(64)
        yield address


def test_preflight_says_what_was_skipped_and_the_likely_socket(project, model, daemon):
    warning = next(text for text in project.embed()["warnings"] if "skipped" in text)
    assert "1 test was skipped" in warning
    assert f"the socket {daemon}" in warning


def test_check_finds_the_socket_that_a_skipped_test_needs(project, daemon):
    done = project.cli("check", "--check", PYTEST)
    assert done.returncode == 0
    assert f'    lend = ["{daemon}"]\n' in done.stdout
