"""The deterministic parts, with no model."""

import itertools
import statistics
import sys
import time
from functools import partial

import anyio
from story import bug, checked, plan
from timing import medians, seconds

from agents.hooks import Hooks
from gate import events as e
from gate.checkout.checkouts import Checkouts
from gate.files import private_folder
from gate.git.branch import Branch
from gate.git.repo import Repo
from gate.records import Cell
from gate.store.home import Store
from gate.store.journal import Journal
from gate.survey.areas import plan_areas

FILES = 50_000
CALLS = (
    ("Read", {"file_path": "src/shop/prices.py"}),
    ("Bash", {"command": "python -m pytest -q tests/test_prices.py 2>&1 | tail -20"}),
    ("Edit", {"file_path": "src/shop/prices.py", "old_string": "a // b\n" * 20, "new_string": "a / b\n" * 20}),
    ("Grep", {"pattern": "def total", "glob": "*.py"}),
    ("Bash", {"command": "cd src && git diff --stat && grep -rn total ."}),
)


def begin(project, name="job"):
    repo = Repo.find(project.root)
    folder, planned = Store(repo).folder(name), plan(name=name, repo=str(project.root), base=repo.resolve("HEAD"))
    checkouts = Checkouts(planned, repo, folder)
    private_folder(folder.path)
    return Journal.create(folder.journal, e.Created(plan=planned), checkouts.redact), checkouts


def guard(project, _):
    journal, checkouts = begin(project)
    work = journal.append(e.WorkStarted(role="maker", job="pass", commit="c"))
    hooks, calls = Hooks(journal, checkouts.get("workspace"), work), itertools.cycle(CALLS)

    def verdict():
        tool, arguments = next(calls)
        hooks.record(tool, arguments, hooks.judge(tool, arguments, None))

    ours, node = [], []
    for _ in range(30):
        node.append(seconds(lambda: project.sh("node", "-e", "")))
        ours += [seconds(verdict) for _ in range(100)]
    ours, node = statistics.median(ours), statistics.median(node)
    return node / ours >= 50, f"{node / ours:.0f} times cheaper: {ours * 1e6:.0f} µs against {node * 1e3:.1f} ms"


def large(project):
    project.commit({f"src/p{n // 100}/m{n}.py": f"VALUE = {n}\n" * 20 for n in range(FILES)})
    project.git("gc", "-q")


def snapshot(project, _):
    large(project)
    _, checkouts = begin(project)
    repo, workspace, check = checkouts.repo, checkouts.get("workspace"), checkouts.get("checks", "gate")
    branch, heads = Branch(repo, "job"), [repo.resolve("HEAD")]
    for checkout in (workspace, check):
        anyio.run(checkout.sync, heads[0])
    time.sleep(1)  # git rereads every file that is as young as its index

    def one_change():
        (workspace.path / "src/p7/m700.py").write_text(f"VALUE = {len(heads)}\n")
        heads.append(repo.commit(workspace.record(), heads[-1], "Change one file"))
        branch.advance(heads[-1], branch.reserve(heads[-1], heads[-2]))
        anyio.run(check.sync, heads[-1])

    project.git("status")
    ours, git = medians(9, one_change, lambda: project.git("status"))
    assert (check.path / "src/p7/m700.py").read_text() == "VALUE = 9\n"
    return ours / git <= 10, f"{ours / git:.1f} times git status: {ours:.2f} s against {git:.2f} s"


def planning(project, _):
    large(project)
    repo, areas = Repo.find(project.root), []
    took = seconds(lambda: areas.extend(plan_areas(repo, plan(), repo.resolve("HEAD"), {}).areas))
    return None, f"{FILES:,} files into {len(areas):,} areas in {took:.1f} s"


def night():
    """A sweep's mix: of every 1,000 events, nearly all are tool calls and usage, with 9 cells, a finding and a pass."""
    for number in itertools.count(1):
        yield e.FindingReported(finding=f"F{number}", claim=bug(), commit="c")
        yield e.FindingRuled(finding=f"F{number}", status="confirmed", by="verifier")
        yield e.PassStarted(item=f"F{number}", conversation="c")
        yield e.PassEnded(item=f"F{number}", status="done", summary="x" * 500, commit="c", changed=True)
        yield checked("c", excerpt="x" * 600)
        yield e.Inspected(commit="c")
        for step in range(994):
            if step % 110 == 109:
                yield e.CellSwept(cell=Cell(lens="x", area="a", digest="d"))
            elif step % 2:
                yield e.Spent(role="hunter", usd=0.01, total=number)
            else:
                yield e.ToolJudged(work=1, role="hunter", tool="Read", input=CALLS[0][1], action="allow", rule="read")


def status(project, _):
    for name, count in (("short", 200), ("long", 200_000)):
        with begin(project, name)[0] as journal:
            for event in itertools.islice(night(), count - 1):
                journal.append(event)
    commands = [("-m", "supervisor", "status", name, "--json") for name in ("long", "short")]
    commands.append(("-c", "import click; from pydantic import BaseModel; type('M', (BaseModel,), {})"))
    long, short, floor = medians(15, *(partial(project.sh, sys.executable, *command) for command in commands))
    return long / short <= 2 and long / floor <= 2, (
        f"{long / short:.2f} times: {long:.2f} s against {short:.2f} s; "
        f"{long / floor:.2f} times the import of click and pydantic, {floor:.2f} s"
    )
