"""What a container's engine is asked for. A script stands in for Docker."""

from pathlib import Path

import pytest

from gate.sandbox import Confinement
from gate.sandbox.container import Container


@pytest.fixture
def words(tmp_path, monkeypatch):
    def with_docker(script):
        (tmp_path / "docker").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "docker").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path))
        monkeypatch.setattr("os.getuid", lambda: 1000)
        return Container.probe("image", None, 10**9).wrap(Confinement("marker", Path("/tmp/own")))

    return with_docker


@pytest.mark.parametrize(("option", "names_a_user"), [("rootless", False), ("apparmor", True)])
def test_rootless_docker_is_given_no_user(words, option, names_a_user):
    assert ("--user" in words(f"printf ' Security Options:\\n  {option}\\n'")) == names_a_user


@pytest.mark.parametrize(
    ("reply", "is_limited"), [(":", True), ("exit 125", False), ("echo 'Limitation discarded.' >&2", False)]
)
def test_memory_is_limited_where_the_engine_can_do_that(words, reply, is_limited):
    assert ("--memory=1000000000" in words(f'case "$*" in *--memory*) {reply};; esac')) == is_limited
