import json
import os

import anyio
import pytest

from gate.checkout import process
from gate.checkout.process import Output, excerpt, execute
from gate.redaction import Redactor, looks_secret
from gate.text import plain


def run(tmp_path, script, expected=None, timeout=30):
    output = Output(tmp_path / "output", expected)
    return anyio.run(execute, ["bash", "-c", script], os.environ, output, timeout, lambda: None), output


def test_output_of_any_size_is_searched_whole_and_kept_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(process, "_SPOOL", 2 << 20)
    flood = "head -c 5000000 /dev/zero | tr '\\0' x; echo"
    code, output = run(
        tmp_path, f"echo first; {flood}; printf '\\e[32m7 passed\\e[0m\\n'; {flood}; echo last", r"^7 passed$"
    )
    assert code == 0 and output.matched and output.path.stat().st_size < 4 << 20
    short = excerpt(output.text())
    assert short.startswith("first") and short.endswith("last") and len(short) < 9000


def test_output_of_any_encoding_and_a_daemon_that_holds_the_pipe(tmp_path):
    code, output = run(tmp_path, "sleep 600 & printf 'caf\\xe9\\0!' >&2; exit 3", "missing")
    assert (code, output.text(), output.matched) == (3, "caf\ufffd!", False)


def test_a_time_out_keeps_what_was_printed(tmp_path):
    code, output = run(tmp_path, "echo begun; sleep 600", timeout=1)
    assert (code, output.text()) == (None, "begun\n")


def test_an_excerpt_keeps_the_failure_from_the_middle():
    assert "FAILED test_middle" in excerpt("ok\n" * 9000 + "FAILED test_middle\n" + "ok\n" * 9000)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("key is hunter2-hunter2.", "key is [redacted]."),
        ("ghp_" + "a" * 36, "[redacted]"),
        ("postgres://me:pw@db/x", "postgres://me:[redacted]@db/x"),
        ("-----BEGIN RSA PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY----- ok", "[redacted] ok"),
        ("psql -U postgres; true; task-ant-colony", "psql -U postgres; true; task-ant-colony"),
    ],
)
def test_redaction(text, expected):
    assert Redactor.of({"MY_TOKEN": "hunter2-hunter2", "PGPASSWORD": "postgres", "USE_AUTH": "true"})(text) == expected


def test_a_secret_is_found_inside_json():
    secret = 'pa"ss\\wörd-99'
    assert (
        Redactor([secret])(json.dumps([secret]) + json.dumps(secret, ensure_ascii=False))
        == '["[redacted]"]"[redacted]"'
    )


def test_which_variables_look_secret():
    names = [
        "GITHUB_TOKEN",
        "AWS_SECRET_ACCESS_KEY",
        "DB_PASS",
        "SSH_AUTH_SOCK",
        "PATH",
        "TOKENIZERS_PARALLELISM",
        "PWD",
    ]
    assert [name for name in names if looks_secret(name, "x")] == names[:4]
    assert looks_secret("DATABASE_URL", "postgres://me:pw@db/x") and not looks_secret("DATABASE_URL", "sqlite:///x")


def test_control_codes_are_stripped():
    assert plain("a\x1b[2Jb\x1b]0;title\x07c\r\x9b\u202ed\n\t") == "abcd\n\t"
