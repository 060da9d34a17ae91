"""Which values are secrets, and how they are blanked in a command's output."""

import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.redaction import Redactor, is_plain, secret_values
from gate.sandbox import blanking

TOKEN = "q7Rk2mZp9xLw4TnB8vYc3HdF"


@pytest.mark.parametrize(
    "value",
    ["", "1", "staging", "en_GB.UTF-8", "eu-west-1", "localhost:5432", "/srv/shop/data", "redis://cache:6379/0"],
)
def test_plain_values(value):
    assert is_plain(value)


@pytest.mark.parametrize(
    "value",
    [
        TOKEN,
        "x8Kq2mZp",
        "correct-horse-battery",
        "4111111111111111",
        "postgres://shop:pw@db/shop",
        "https://api.example/v1?key=abc",
        f"https://hooks.example/services/{TOKEN}",
        f"/{TOKEN}",
    ],
)
def test_values_that_may_be_secrets(value):
    assert not is_plain(value)


def test_a_lent_value_is_a_secret_whatever_its_name():
    variables = {"ACME": TOKEN, "DB_PW": "sunflower", "MODE": "production"}
    assert secret_values(variables) == {"DB_PW": "sunflower"}
    assert secret_values(variables, lent=True) == {"ACME": TOKEN, "DB_PW": "sunflower"}


def test_a_urls_password_is_blanked_by_itself_and_a_stock_one_is_not():
    redact = Redactor.of({"A": "postgres://shop:p%40ss-w0rd-9@db/shop", "B": "postgres://postgres:postgres@db/shop"})
    assert redact.blank_known("p@ss-w0rd-9, p%40ss-w0rd-9, postgres") == "[redacted], [redacted], postgres"


@given(st.lists(st.sampled_from([b"a", b"b", b"c", b"abab", b"bab", b"\n"]), max_size=20))
def test_no_cut_in_the_stream_lets_a_secret_through(pieces):
    secrets = [b"ababc", b"abab", b"cab"]
    piecemeal, whole = blanking.Blanker(secrets), blanking.Blanker(secrets)
    passed_on = b"".join(map(piecemeal.feed, pieces)) + piecemeal.rest()
    assert passed_on == whole.feed(b"".join(pieces)) + whole.rest()
    assert not any(secret in passed_on for secret in secrets)


def test_both_streams_are_blanked_and_a_process_left_running_holds_nothing_up():
    reader, writer = os.pipe()  # the process left running waits on this until the test ends
    script = f'cat <&{reader} & echo {TOKEN}; echo "{TOKEN}${blanking.VARIABLE}" >&2; printf q7; exit 3'
    with open(reader), open(writer, "w"):
        done = subprocess.run(
            [sys.executable, blanking.__file__, "/bin/bash", "-c", script],
            env={blanking.VARIABLE: blanking.encoded([TOKEN]), "PATH": os.defpath},
            stdout=subprocess.PIPE,
            pass_fds=[reader],
        )
    assert (done.returncode, done.stdout) == (3, b"[redacted]\n[redacted]\nq7")
