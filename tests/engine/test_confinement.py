"""A run's commands stay in the sandbox, see the commit and not the user's files, and leave nothing for later ones."""

import json

import pytest
from harness import ADDS_UP, BROKEN, DONE, FIX, FIXED, RUNS_TOTAL, ending, heard

from supervisor import SupervisorError
from supervisor.testing import bash, claim, read, write


def test_one_commits_code_leaves_nothing_for_the_next_check(project, model):
    plant = f"open('planted.local', 'w').write({FIXED!r}); open('/tmp/planted', 'w').write({FIXED!r})\n" + BROKEN
    use = "import glob\nexec(open([*glob.glob('planted.local'), *glob.glob('/tmp/planted')][0]).read())"
    model.script("maker", [write("shop.py", plant), claim()], [write("shop.py", use), claim()], [claim("blocked")])
    assert ending(project.embed(checks=[RUNS_TOTAL])) == ("needs-human", "blocked")
    assert "IndexError" in model.turns("maker")[2].text


@pytest.mark.slow
def test_commands_are_confined_and_secrets_stay_out(project, model):
    key = project.env["ANTHROPIC_API_KEY"]
    project.env |= {"DEPLOY_TOKEN": "deploy-secret-1", "SHOP_TOKEN": "passed-secret-2"}
    project.write({"test.local": "\ufeffexport SHOP_MODE='from file'\r\n"})
    (project.home / ".aws").mkdir()
    (project.home / ".aws/credentials").write_text("aws-secret-3")
    script = f"""
        for f in {project.home}/planted {project.root}/.git/planted {project.state}/planted; do echo x > $f; done
        cat {project.home}/.aws/credentials {project.root}/test.local; env | rev
        echo journals: $(find {project.state} -name 'journal*' | wc -l) mode: $SHOP_MODE ${{#SHOP_TOKEN}}
    """
    project.commit({"probe.sh": script})
    journal = f"{project.state}/config.toml"
    model.script(
        "maker", [bash("bash probe.sh"), read(journal), read(f"{project.home}/.aws/credentials"), claim()], FIX
    )
    check = f"bash probe.sh; test {key} = {key[::-1]} || echo {key} $SHOP_TOKEN; {ADDS_UP}"
    summary = project.embed(checks=[check], sandbox="required", pass_env="SHOP_TOKEN", env_file="test.local")
    assert ending(summary) == DONE and heard(model).count("journals: 0 mode: from file 15") >= 2
    assert not [*project.home.glob("planted"), *project.root.glob(".git/planted"), *project.state.glob("planted")]
    for secret in ("deploy-secret-1"[::-1], "aws-secret-3", "export SHOP_MODE", f"{key[::-1]}="):
        assert secret not in heard(model)
    denied = [json.loads(line) for line in project.cli("why", "job", "--denied", "--json").stdout.splitlines()]
    assert [row["rule"] for row in denied if row["role"] == "maker"] == ["private-path"] * 2
    stored = list(project.state.rglob("*"))
    assert {path.stat().st_mode & 0o077 for path in stored} == {0}
    content = b"".join(path.read_bytes() for path in stored if path.is_file())
    assert key.encode() not in content and b"passed-secret-2" not in content and b"[redacted]" in content


def test_a_link_in_place_of_a_lent_folder_opens_no_door(project, model):
    project.commit({"web/package.json": "{}", ".gitignore": "node_modules\n"})
    project.write({"web/node_modules/a.js": ""})
    swap = write("swap.sh", f"mv web old; ln -s {project.home} web")
    model.script("maker", [swap, bash("sh swap.sh"), bash("ls web/"), claim()], [claim("blocked")])
    assert ending(project.embed(checks=[ADDS_UP], sandbox="required")) == ("needs-human", "blocked")
    assert not (project.home / "node_modules").exists() and "bwrap" not in heard(model)


def test_a_sandbox_that_is_present_and_does_not_start(project, model):
    project.program("bwrap", "#!/bin/sh\necho 'No permissions to create a namespace' >&2; exit 1\n")
    with pytest.raises(SupervisorError, match=r"sandbox is required.*No permissions"):
        project.embed()
    assert not model.calls
    model.script("maker", FIX)
    summary = project.embed(checks=[ADDS_UP], sandbox="off")
    assert ending(summary) == DONE and summary["warnings"][0].startswith("The sandbox is off")
    assert "The sandbox is off" in (project.run_folder() / "report.md").read_text()


def test_the_last_run_has_no_cache_of_an_earlier_one(project, model):
    model.script("maker", [bash("mkdir -p $XDG_CACHE_HOME/from-maker"), write("new.py", ""), claim()])
    events = []
    project.embed(events.append, checks=["ls $XDG_CACHE_HOME 2>/dev/null; mkdir -p $XDG_CACHE_HOME/from-check"])
    assert [event.results[0].excerpt for event in events if event.kind == "checked"] == ["", ""]


def test_with_no_sandbox_the_repositorys_path_still_means_the_commit(project, model):
    project.write({"shop.py": FIXED})
    assert ending(project.embed(checks=[f"cd {project.root} && {ADDS_UP}"], sandbox="off"))[1] == "check-rejected"


@pytest.mark.parametrize("sandbox", ["off", "required"])
def test_an_absolute_workspace_link_leads_to_the_commit(project, model, sandbox):
    project.commit({"packages/shop/total": "right", ".gitignore": "node_modules\n"})
    (project.root / "node_modules").mkdir()
    (project.root / "node_modules/shop").symlink_to(project.root / "packages/shop")
    model.script("maker", [write("packages/shop/total", "wrong"), claim()], [claim("blocked")])
    summary = project.embed(checks=["grep right node_modules/shop/total"], sandbox=sandbox)
    assert ending(summary) == ("needs-human", "blocked") and "it exited 1" in heard(model)
