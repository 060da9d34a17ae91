"""Which of a repository's instruction files an agent gets."""

from types import SimpleNamespace

import pytest

from agents.instructions import MOST_CHARACTERS, paths_named_in, read_instructions, render
from gate.git.repo import Entry


class Link(str):
    """A symbolic link's target."""


def governing(files, *paths):
    """The texts that apply to these paths, or to the root, in a commit that holds `files`."""
    entries = {path: Entry("120000" if isinstance(text, Link) else "100644", path) for path, text in files.items()}
    blobs = {path: text if isinstance(text, bytes) else text.encode() for path, text in files.items()}
    repo = SimpleNamespace(entries=lambda _: entries, blob=blobs.get)
    return read_instructions(repo, "base", lambda path: path == ".env").governing(paths or [""])


def test_every_kind_of_root_file_is_read():
    names = ["CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md", ".claude/rules/deep/style.md"]
    assert set(governing(dict.fromkeys([*names, "README.md", "NOT-CLAUDE.md"], "text"))) == set(names)


@pytest.mark.parametrize(
    "text", ["@docs/a.md", "See @docs/a.md.", "- style: @./docs/a.md#money", "(@docs/a.md)", "**@docs/a.md**"]
)
def test_an_import_is_followed(text):
    assert "docs/a.md" in governing({"CLAUDE.md": text, "docs/a.md": "rule"})


@pytest.mark.parametrize(
    "text",
    ["`@a.md`", "```\n@a.md\n```", "<!-- @a.md -->", "me@a.md", "@../a.md", "@/a.md", "@~/a.md", "@.env", "@link"],
)
def test_what_is_no_import_or_is_out_of_bounds_is_not_followed(text):
    files = {"CLAUDE.md": text, "a.md": "rule", ".env": "secret", "link": Link(".env")}
    assert list(governing(files)) == ["CLAUDE.md"]


def test_an_import_starts_from_its_own_file_and_may_circle():
    files = {"AGENTS.md": "@docs/a.md", "docs/a.md": r"@b\ c.md", "docs/b c.md": "@../AGENTS.md"}
    assert list(governing(files)) == list(files)


def test_imports_end_after_five_hops():
    files = {"CLAUDE.md": "@1"} | {str(number): f"@{number + 1}" for number in range(1, 9)}
    assert list(governing(files))[-1] == "5"


@pytest.mark.parametrize("twin", [Link("AGENTS.md"), "the rule\n", "@AGENTS.md"])
def test_one_text_under_two_names_is_paid_for_once(twin):
    assert render(governing({"AGENTS.md": "the rule", "CLAUDE.md": twin})).count("the rule") == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_however_it_was_saved(encoding):
    assert governing({"CLAUDE.md": "é\r\nb\r\n".encode(encoding)}) == {"CLAUDE.md": "é\nb"}


@pytest.mark.parametrize(
    ("path", "expected"),
    [("", []), ("api", ["api"]), ("api/v1/x.py", ["api", "v1"]), ("api-docs/x.py", []), ("web/api/x.py", [])],
)
def test_a_folders_file_governs_that_folder_from_the_outside_in(path, expected):
    assert list(governing({"api/v1/AGENTS.md": "v1", "api/CLAUDE.md": "api"}, path).values()) == expected


@pytest.mark.parametrize("paths", ['\n  - "src/**/*.{ts,tsx}"\n  - lib/*', ' ["lib/*", "src/**/*.{ts,tsx}"]'])
def test_a_rule_that_names_paths_governs_only_those(paths):
    files = {".claude/rules/web.md": f"---\npaths:{paths}\n---\nthe rule"}
    assert list(governing(files, "src/a/b.tsx").values()) == ["the rule"]
    assert governing(files, "", "src/a/b.py") == {}


def test_a_file_that_does_not_fit_is_named_and_not_cut():
    text = render({"CLAUDE.md": "x" * (MOST_CHARACTERS + 1), "AGENTS.md": "short"})
    assert text == "From AGENTS.md:\nshort\n\nToo long to show here, so read what you need of: CLAUDE.md"


def test_paths_are_found_in_a_diff_and_in_prose():
    assert paths_named_in("+++ b/api/x.py\nAt ./web/y.ts:3, in the api folder") >= {"api/x.py", "web/y.ts"}
    assert "api" not in paths_named_in("in the api folder")


@pytest.mark.parametrize(
    ("paths", "governed", "other"),
    [
        ('\n  - "*.[ch]"', "src/a.h", "src/a.py"),
        ("\n  - app/[id]/**", "app/[id]/page.tsx", "app/page.tsx"),
        ("\n  # not docs/*\n  - lib/*  # nor tools/*", "lib/a.py", "tools/a.py"),
        (" src/*.{ts,tsx}, my docs/*", "my docs/a.md", "docs/a.md"),
    ],
)
def test_paths_are_read_as_yaml(paths, governed, other):
    files = {".claude/rules/one.md": f"---\npaths:{paths}\n---\nthe rule"}
    assert list(governing(files, governed).values()) == ["the rule"] and not governing(files, other)
