"""Finding the user's package indexes, and the hosts that serve their files. Every index here is on the loopback."""

import json

import pytest
from servers import Site

from gate.files import private_folder, write_script
from gate.network.file_hosts import example_pages, file_hosts, links_in
from gate.network.indexes import Indexes
from gate.network.rules import Target
from gate.network.tools import TOOLS, ToolSettings

FILES = "http://files.test:8080"


def settings_of(home, files=(), **variables):
    for name, text in dict(files).items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    return [ToolSettings(tool, {"HOME": str(home), "PATH": str(home / "bin"), **variables}) for tool in TOOLS]


def written(settings):
    return [url for each in settings for url in each.written_indexes if ".test" in url]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".config/pip/pip.conf", "\ufeff[global]\r\n# index-url = http://no.test\r\nextra-index-url =\r\n  {}\r\n"),
        (".config/uv/uv.toml", 'publish-url = "http://no.test"\n[[index]]\nurl = "{}"\ndefault = true\n'),
        (".npmrc", "proxy=http://no.test\n@shop:registry={}\n"),
        (".cargo/config.toml", '[source.mirror]\nregistry = "sparse+{}"\n'),
        (".config/go/env", "GOPROXY={},direct\n"),
        (".m2/settings.xml", '<settings xmlns="http://no.test"><!-- <url>http://no.test</url> --><url>{}</url>'),
    ],
)
def test_an_index_is_read_from_each_tools_own_file(tmp_path, name, text):
    assert written(settings_of(tmp_path, {name: text.format("https://index.test/x")})) == ["https://index.test/x"]


def test_only_a_tools_own_variables_name_an_index(tmp_path):
    variables = {"UV_INDEX": "shop=https://a.test", "npm_config_registry": "https://b.test", "URL": "https://no.test"}
    others = {"INDEX_URL": "https://no.test", "DOCKER_REGISTRY": "https://no.test"}
    assert written(settings_of(tmp_path, **variables, **others)) == ["https://a.test", "https://b.test"]


def test_a_tool_is_asked_only_once_a_command_needs_more(tmp_path):
    write_script(private_folder(tmp_path / "bin") / "npm", "#!/bin/sh\necho https://asked.test/\n")
    indexes = Indexes(settings_of(tmp_path), {}, lambda: ["web/package.json"])
    assert not any(grant.host == "asked.test" for grant in indexes.grants)
    assert indexes.find_more() and any(grant.covers(Target("asked.test", 443)) for grant in indexes.grants)


def test_a_mirror_takes_the_place_of_the_default(tmp_path):
    write_script(private_folder(tmp_path / "bin") / "cargo", "#!/bin/sh\n")
    asked = [url for each in settings_of(tmp_path) for url in each.asked_indexes()]
    mirrored = settings_of(tmp_path, {".cargo/config.toml": '[source.crates-io]\nreplace-with = "mirror"\n'})
    assert len(asked) == 1 and not [url for each in mirrored for url in each.asked_indexes()]


def test_the_copy_that_commands_get_has_the_indexes_and_no_login(tmp_path):
    files = {
        ".npmrc": "registry=https://a.test/\n//a.test/:_authToken=marker\n  _password = marker\nkey=marker\n",
        ".pip/pip.conf": "[global]\nindex-url = https://me:marker@b.test/simple\nproxy = http://marker.test\n",
    }
    copies = [copy for each in settings_of(tmp_path, files) if (copy := each.copy())]
    assert copies == ["[global]\nindex-url = https://b.test/simple\n", "registry=https://a.test/\n"]


@pytest.mark.parametrize(
    ("format", "pages"),
    [
        ("python", {"/i/pip/": f'<a data-x="1" href="{FILES}/pip.whl#sha256=1">pip</a>'}),
        ("python", {"/i/pip/": json.dumps({"files": [{"url": f"{FILES}/pip.whl"}]})}),
        ("python", {"/i/": '<a href="own/">', "/i/own/": '<a href="../../f">', "/f": ("redirect", f"{FILES}/f")}),
        ("npm", {"/i/npm/latest": json.dumps({"dist": {"tarball": f"{FILES}/npm.tgz"}})}),
        ("npm", {"/i/ms": json.dumps({"versions": {"1": {"dist": {"tarball": f"{FILES}/ms.tgz"}}}})}),
        ("cargo", {"/i/config.json": json.dumps({"dl": FILES + "/{crate}", "api": "http://no.test"})}),
    ],
)
def test_the_second_host_is_learnt_from_the_indexs_own_answer(format, pages):
    with Site(pages) as index:
        answers = [file_hosts(page, format, {}) for page in example_pages(f"{index.url}/i", format)]
    assert {Target("files.test", 8080)} in answers


def test_a_packages_author_cannot_choose_a_host():
    page = {"dist": {"tarball": "a.tgz"}, "homepage": FILES, "readme": f'<a href="{FILES}">'}
    assert links_in(json.dumps(page), "npm") == ["a.tgz"]


@pytest.mark.parametrize("page", ["", "[]", "null", '{"files": 1}', '{"files": [{"url": 1}], "dl": 2}', "[" * 5000])
def test_nonsense_from_an_index_teaches_nothing(page):
    assert not [link for format in ("python", "npm", "cargo") for link in links_in(page, format)]


def test_an_index_elsewhere_cannot_open_this_machines_ports(tmp_path, monkeypatch):
    named = {Target("localhost", 5432), Target("files.test", 443)}
    monkeypatch.setattr("gate.network.indexes.file_hosts", lambda *_: named)
    indexes = Indexes(settings_of(tmp_path, PIP_INDEX_URL="https://93.184.216.34/simple"), {}, lambda: ["a.py"])
    while indexes.find_more():
        pass
    learnt = [(grant.host, grant.scopes) for grant in indexes.grants if grant.host != "93.184.216.34"]
    assert learnt == [("files.test", {"public"})]
