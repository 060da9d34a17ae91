"""`export`, then `import` or `sweep --from` in another clone."""

import json
import tarfile
from pathlib import Path

import pytest
from harness import ADDS_UP, DONE, FIX, FIXED, ending, statuses

from gate.store import exports
from supervisor.testing import bash, claim, hunt, write

DATA = Path(__file__).parents[1] / "data"


def bug(name, line=1):
    repro = {"path": f"tests/{name}.sh", "content": f"! grep {name} notes.py\n", "command": f"sh tests/{name}.sh"}
    return {"title": f"{name} is wrong", "location": f"notes.py:{line}", "severity": "LOW", "why": "", "repro": repro}


def exported(project, name="job"):
    path = str(project.folder / f"{name}.tar.gz")
    assert project.cli("export", name, "-o", path).returncode == 0
    return path


def move_to_a_clone(project):
    project.git("clone", "-q", "--single-branch", project.root.as_uri(), str(project.folder / "clone"))
    project.root = project.folder / "clone"


def rewritten(path, member, change):
    """A copy of the export, with one member changed."""
    with tarfile.open(path) as archive:
        members = {each.name.partition("/")[2]: archive.extractfile(each).read() for each in archive}
    exports.write(copy := Path(f"{path}.changed"), "job", (members | {member: change(members[member])}).items())
    return str(copy)


def traces(project):
    return project.git("for-each-ref"), project.git("count-objects", "-v"), sorted(project.state.rglob("*"))


@pytest.mark.slow
def test_a_night_is_answered_and_finished_under_another_name(project, model):
    project.commit({"shop.py": FIXED, "notes.py": "# ONE\n" + "\n" * 20 + "# TWO\n"})
    model.script("hunter", hunt(bug("ONE"), bug("TWO", 22)), hunt())
    model.script("maker", [bash("sed -i s/ONE/mended/ notes.py"), claim()], [write("draft.py", ""), claim("blocked")])
    before = project.hunt(checks=["true"], lens=["boundary"], jobs=1)
    path = exported(project)
    move_to_a_clone(project)

    assert project.cli("import", path, "--name", "mine").returncode == 0
    assert "--name" in project.refusal("import", path, "--name", "mine")
    after = project.status("mine")
    assert [after[key] for key in ("findings", "commit", "reason")] == [before["findings"], before["commit"], "blocked"]
    assert "refs/supervisor/mine/attempts/F2" in project.git("for-each-ref") and "/job" not in project.git(
        "for-each-ref"
    )
    assert list((project.run_folder("mine") / "logs").iterdir())
    assert project.cli("harvest", "mine", "--only", "F1").returncode == 0
    assert project.cli("confirm", "mine", "F2", "go ahead").returncode == 0

    model.script("maker", [bash("sed -i s/TWO/mended/ notes.py"), claim()])
    seen = []
    summary = project.embed(lambda event, *_: seen.append(event.kind), name="mine", resume=True)
    assert ending(summary) == DONE and statuses(summary) == ["fixed", "fixed"] and seen.count("proved-again") == 2


@pytest.mark.slow
def test_a_file_opens_nothing_and_its_verdict_is_not_delivered_unchecked(project, model):
    model.script("maker", FIX)
    assert ending(project.embed(checks=[ADDS_UP])) == DONE
    opened = {"sandbox": "off", "network": "host", "lend": [str(project.home)], "pass_env": ["SHOP_TOKEN"]}
    opened |= {"setup": "true", "level": "L3", "may_edit": ["*"], "limits": {"max_budget_usd": 9000}}
    opened["checks"] = [{"id": "check-1", "cmd": "echo [secret:SHOP_TOKEN] | grep shop-token"}]

    def edit(journal):
        first, rest = journal.split(b"\n", 1)
        created = json.loads(first)
        return json.dumps(created | {"plan": created["plan"] | opened}).encode() + b"\n" + rest

    path = rewritten(exported(project), "journal.jsonl", edit)
    move_to_a_clone(project)
    project.git("init", "-q", "--bare", remote := str(project.folder / "remote.git"))
    project.git("remote", "set-url", "origin", remote)
    project.env["SHOP_TOKEN"] = "shop-token-1234"

    told = " ".join(project.cli("import", path).stdout.split())
    assert all(name in told.partition("this machine's config")[2] for name in opened)
    assert project.cli("harvest", "job", "--deliver").returncode == 2 and not project.git("-C", remote, "branch")


@pytest.fixture
def sample(project):
    """The stored export, in a clone of the repository that it was made in."""
    project.git("fetch", "-q", str(DATA / "export-2/base.bundle"), "main")
    project.git("reset", "-q", "--hard", "FETCH_HEAD")
    return str(DATA / "export-2/night.tar.gz")


def test_the_stored_export_opens_whole(project, sample):
    assert project.cli("import", sample).returncode == 0
    assert statuses(project.status("night")) == ["fixed", "confirmed"]
    assert "mended" in project.show("notes.py", "supervisor/night")


def test_a_refused_file_leaves_nothing_behind(project, sample, tmp_path):
    (copy := tmp_path / "night.tar.gz").write_bytes(Path(sample).read_bytes())
    before, broken = traces(project), rewritten(copy, "commits.pack", lambda pack: pack[:-30])
    assert f"{broken} is damaged" in project.refusal("import", broken)
    assert "sweep --from" in project.refusal("import", str(DATA / "de35363/export.tar.gz"))
    copy.write_bytes(b"")
    assert f"{copy} is damaged" in project.refusal("sweep", "--check", "true", "--from", sample, str(copy))
    assert traces(project) == before


def test_a_clone_that_lacks_the_base_is_told_so(project):
    assert "which this clone lacks" in project.refusal("import", str(DATA / "export-2/night.tar.gz"))


@pytest.mark.slow
def test_a_sweep_takes_the_findings_of_an_export_with_no_commits_and_proves_them_again(project, model):
    project.commit({"shop.py": FIXED})
    summary = project.sweep("--level", "L1", "--fresh", "--from", str(DATA / "de35363/export.tar.gz"))
    with exports.read(DATA / "de35363/export.tar.gz") as export:
        real = {finding.report.title for finding in export.state.findings.values() if finding.real}
    confirmed = {found["title"] for found in summary["findings"] if found["status"] == "confirmed"}
    assert confirmed == real - {"total is wrong"} != set(), "that one's reproduction passes here"
