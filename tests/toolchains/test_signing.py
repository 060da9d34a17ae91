"""Signed commits, with the real ssh-keygen and gpg and keys that are made for the test."""

import pytest
from harness import DONE, FIX, ending
from tools import needs

from gate.git.replaying import replay
from gate.git.repo import Repo

ADDS_UP = ["grep -q 'return sum(prices)$' shop.py"]
EMAIL = "own@example.invalid"


@pytest.fixture
def key(project, model):
    needs(project, "ssh-keygen")
    path = project.folder / "key"
    project.sh("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", str(path))
    allowed = project.folder / "allowed"
    allowed.write_text(f"{EMAIL} {path.with_suffix('.pub').read_text()}")
    settings = {"user.name": "Own", "user.email": EMAIL, "commit.gpgSign": "yes", "gpg.format": "ssh"}
    for name, value in (settings | {"user.signingKey": path, "gpg.ssh.allowedSignersFile": allowed}).items():
        project.git("config", name, str(value))
    model.script("maker", FIX)
    return path


def signatures(project, ref="supervisor/job"):
    return project.git("log", "--format=%G?", f"main..{ref}").split()


def test_commits_are_signed_and_stay_signed_through_a_rebase(project, key):
    summary = project.embed(checks=ADDS_UP)
    assert (ending(summary), signatures(project)) == (DONE, ["G"])
    assert "signer" not in str(summary["warnings"])
    project.commit({"later.txt": ""})
    assert project.embed(resume=True, rebase=True)["commit"] != summary["commit"]
    assert signatures(project) == ["G"]


def test_a_locked_key_is_named_at_the_start_and_harvest_signs_before_it_pushes(project, model, key):
    project.git("init", "-q", "--bare", remote := str(project.folder / "remote.git"))
    project.git("remote", "add", "origin", remote)
    project.sh("ssh-keygen", "-q", "-p", "-P", "", "-N", "a passphrase", "-f", str(key))
    early = []
    summary = project.embed(
        lambda event: model.calls or early.append(getattr(event, "text", "")), checks=ADDS_UP, level="L3"
    )
    assert any("the signer cannot run unattended" in text for text in early)
    assert (ending(summary), signatures(project)) == (("needs-human", "delivery-failed"), ["N"])
    assert project.git("ls-remote", "origin") == ""

    project.sh("ssh-keygen", "-q", "-p", "-P", "a passphrase", "-N", "", "-f", str(key))
    assert "Signed the run's commits" in project.cli("harvest", "job").stdout
    assert signatures(project) == ["G"]
    assert project.cli("harvest", "job", "--deliver").returncode == 0
    status, tip = project.status(), project.git("rev-parse", "supervisor/job")
    assert (ending(status), status["commit"]) == (DONE, tip)
    assert "signer" not in str(status["warnings"])
    assert project.git("ls-remote", "origin").split()[0] == tip

    requests = len(model.calls)
    assert ending(project.embed(resume=True)) == DONE
    assert len(model.calls) == requests


def test_a_signer_that_hangs_is_waited_for_once(inside, key, monkeypatch):
    monkeypatch.setattr("gate.git.committer.SIGNER_TIMEOUT", 2)
    calls = inside.folder / "calls"
    signer = inside.program("signer", f"#!/bin/sh\necho >> {calls}; sleep 100\n")
    inside.git("config", "gpg.ssh.program", str(signer))
    repo = Repo.find(inside.root)
    second = repo.commit(repo.tree_of("HEAD"), repo.commit(repo.tree_of("HEAD"), "HEAD", "One\n"), "Two\n")
    assert (signatures(inside, second), calls.read_text()) == (["N", "N"], "\n")


def test_gpg_signs_a_replayed_commit(inside):
    needs(inside, "gpg")
    theirs = inside.commit({"theirs.txt": ""})
    inside.git("reset", "-q", "--hard", "HEAD^")
    try:
        inside.sh("gpg", "--batch", "--passphrase", "", "--quick-generate-key", f"Own <{EMAIL}>", "ed25519")
        for name, value in {"user.name": "Own", "user.email": EMAIL, "commit.gpgSign": "true"}.items():
            inside.git("config", name, value)
        copy, _ = replay(Repo.find(inside.root), [theirs], inside.git("rev-parse", "HEAD"))
        assert signatures(inside, copy) == ["G"]
    finally:
        inside.sh("gpgconf", "--kill", "gpg-agent")  # the one that this test's own home started
