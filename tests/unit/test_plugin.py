"""The Claude Code plugin's hook: from the words that a person typed to the command line's arguments."""

import runpy
from pathlib import Path

import click
import pytest

from supervisor.cli import cli

HOOK = runpy.run_path(str(Path(__file__).parents[2] / "examples/claude-code-plugin/hooks/call_cli.py"))


@pytest.mark.parametrize(
    ("command", "words", "expected"),
    [
        ("sweep", "night --for 2h", {"name": "night", "detach": True}),
        ("report", "night", {"name": "night"}),
        ("accept", "night --inventory", {"name": "night", "inventory": True}),
        ("confirm", "night F1", {"finding": "F1", "note": ""}),
        ("confirm", "night F1 don't $(round) --ever", {"note": "don't $(round) --ever"}),
        ("dismiss", "night F2 it's meant so", {"reason": "it's meant so", "share": False}),
        ("dismiss", "night F2 whole cents --share", {"reason": "whole cents", "share": True}),
    ],
)
def test_the_command_line_understands_what_the_hook_passes_on(command, words, expected):
    name, *arguments = HOOK["arguments_for"](command, words)
    parsed = cli.get_command(click.Context(cli), name).make_context(name, arguments).params
    assert {key: parsed[key] for key in expected} == expected


def test_a_long_report_keeps_its_verdict():
    shown = HOOK["shortened"]("verdict\n" + "bug\n" * 10_000 + "end")
    assert shown.startswith("verdict") and shown.endswith("end") and len(shown) < 10_000
