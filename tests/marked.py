"""Bugs that are only comments, with shell scripts as their tests, so that a night of fixes takes a second or two."""

import re

from supervisor.testing import bash, claim

CHECK = "! grep -q BROKEN shop.py"


def source(count, gap=4):
    return "".join(f"# BUG{number}_\n" + "\n" * gap for number in range(count))


def bug(number, gap=4, severity="MEDIUM"):
    path = f"tests/bug{number}.sh"
    repro = {"path": path, "content": f"! grep BUG{number}_ shop.py\n", "command": f"sh {path}"}
    location = f"shop.py:{1 + number * (gap + 1)}"
    return {"title": f"bug {number}", "location": location, "severity": severity, "why": "", "repro": repro}


def number_of(call):
    """The bug that a request to the maker or the verifier is about."""
    return int(re.findall(r"<finding>\n\w+: bug (\d+)", call.text)[-1])


def mend(number, note=""):
    """The maker's turn that mends a bug, and leaves the note on its line. It can follow an earlier attempt."""
    edit = f"sed -i -E 's/# (BUG|mended){number}_.*/# mended{number}_ {note}/' shop.py"
    return [bash(edit), claim(summary=f"Mend bug {number}")]


def good_maker(call):
    return mend(number_of(call))


def night(project, check=CHECK, **options):
    return project.hunt(checks=[check], sandbox="off", **options)
