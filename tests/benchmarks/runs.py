"""Whole runs from the command line, start-up included."""

import json
from pathlib import Path

from harness import DONE, FIX, FIXED, PYTEST, ending, finding
from timing import medians, seconds

from supervisor.testing import claim, hunt, ledger, reply, verdict, write

CELL, TURN = 20, 10


def sweep(project, model):
    project.commit({"shop.py": FIXED})
    model.script("hunter", hunt(delay=CELL))
    summaries = []
    took = seconds(lambda: summaries.append(project.sweep("--sweep", "exhaustive", "--jobs", "8")))
    cells = len(model.turns("hunter"))
    assert ending(summaries[0]) == DONE
    return cells * CELL / took >= 7, f"{cells * CELL / took:.2f} times faster: {cells} cells in {took:.1f} s"


def overhead(project, model):
    model.script("analyzer", [reply(notes="").after(TURN)])
    model.script("maker", [FIX[0], FIX[1].after(TURN)])
    model.script("verifier", [verdict().after(TURN)])
    model.script("seeker", [ledger().after(TURN)])

    def bare():
        assert project.wait(project.python(str(Path(__file__).with_name("bare.py")), PYTEST)).returncode == 0

    def ours():
        assert ending(project.run()) == DONE

    supervised, plain = medians(1, ours, bare)
    return supervised <= plain, f"{supervised / plain:.2f} of the bare script: {supervised:.1f} s against {plain:.1f} s"


def prompts(project, model):
    project.commit({"shop.py": FIXED})
    model.script("hunter", hunt(finding()), hunt())
    model.script("maker", [write("shop.py", FIXED.replace("//", "/")), claim()])
    model.script("intake", [reply(name="x", checks=["true"])])
    assert ending(project.sweep()) == DONE and project.cli("new", "a goal", "--yes").returncode == 0
    sizes = {}
    for call in (call for call in model.calls if call.opens_turn):
        stable, whole = (len(json.dumps(part)) for part in ([call.body["tools"], call.body["system"]], call.body))
        name = f"verifier/{call.job}" if call.role == "verifier" else call.role
        sizes.setdefault(name, f"{stable:,} of {whole:,}")
    return None, "stable bytes of a first request: " + "; ".join(f"{role} {size}" for role, size in sizes.items())
