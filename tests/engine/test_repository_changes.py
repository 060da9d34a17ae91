"""What the user or the maker does with git loses no run and no work."""

import shutil

import pytest
from harness import ADDS_UP, DONE, FIX, FIXED, ending, finding, statuses

from gate.git.repo import Repo
from gate.store.home import Store
from supervisor import SupervisorError, open_run
from supervisor.testing import bash, claim, hunt, write


def amend_and_prune(project):
    project.git("commit", "-q", "--amend", "-m", "Reworded")
    project.git("reflog", "expire", "--expire=now", "--all")
    project.git("gc", "-q", "--prune=now")


@pytest.mark.parametrize("level", ["L1", "L2"])
def test_a_run_outlasts_an_amend_of_its_base_and_a_gc(project, level):
    base = project.commit({"shop.py": FIXED})

    def at_the_start(event):
        if event.kind == "started":
            amend_and_prune(project)

    summary = project.hunt(on_event=at_the_start, checks=[ADDS_UP], level=level, lens=["boundary"])
    assert (ending(summary), summary["commit"]) == (DONE, base)


def test_a_gc_during_a_pass_loses_none_of_its_work(project, model):
    def prune(_):
        amend_and_prune(project)
        return FIX

    model.script("maker", [write("notes.md", "plan\n"), claim("continue")], prune)
    assert ending(project.embed(checks=[ADDS_UP])) == DONE
    assert project.show("notes.md") == "plan\n"


def test_a_gc_before_a_fix_is_first_recorded_does_not_stop_its_setup(project, model):
    def prune(_):
        amend_and_prune(project)
        return [bash("echo true > one.sh"), claim()]

    project.commit({"one.sh": "false\n", "shop.py": None})
    repro = {"path": "tests/test_one.sh", "content": "sh one.sh\n", "command": "sh tests/test_one.sh"}
    model.script("hunter", hunt(finding(**repro) | {"location": "one.sh:1"}), hunt())
    model.script("maker", prune)
    summary = project.hunt(checks=["true"], lens=["boundary"], setup="true")
    assert (ending(summary), statuses(summary)) == (DONE, ["fixed"])


def test_a_run_follows_its_repository_although_a_new_clone_has_the_old_path(inside, model):
    inside.write({"settings.local": "COLOUR=red\n"})
    model.script("maker", [FIX[0], claim("blocked")], [claim()])
    inside.embed(checks=[ADDS_UP], env_file="settings.local")
    old = inside.root
    inside.root = old.rename(inside.folder / "moved\nshop")
    inside.git("clone", "-q", ".", str(old))
    Store(Repo.find(old))
    assert open_run(inside.root, "job").verify().green
    assert ending(inside.embed(resume=True)) == DONE


def stored_run(project):
    folder = Store(Repo.find(project.root)).folder("job")
    folder.path.mkdir(parents=True)
    folder.journal.touch()
    Store(Repo.find(project.root))
    return folder


def test_state_under_the_key_of_a_path_is_found_after_two_moves(inside):
    folder = stored_run(inside)
    for name in ("first", "second"):
        inside.root = inside.root.rename(inside.folder / name)
        assert Store(Repo.find(inside.root)).find("job") == folder


def test_a_copy_of_a_repository_has_none_of_its_runs(inside):
    stored_run(inside)
    copy = shutil.copytree(inside.root, inside.folder / "copy")
    with pytest.raises(SupervisorError, match="has no run"):
        Store(Repo.find(copy)).find("job")


def test_a_repository_that_moved_before_it_had_a_note_is_known_by_its_branch(inside):
    inside.embed(checks=["true"])
    (inside.root / ".git/supervisor-state").unlink()
    assert open_run(inside.root.rename(inside.folder / "moved"), "job").status().outcome == "done"


@pytest.mark.parametrize("sweep", ["none", "until-dry"], ids=["on-the-branch", "as-a-draft"])
def test_the_makers_git_shows_recorded_work_as_committed(project, model, sweep):
    tidy = bash("git status --porcelain > /tmp/status; git reset -q --hard; git clean -fdxq; cp /tmp/status status")
    model.script("maker", [write("notes.md", "plan\n"), claim("continue")], [tidy, *FIX])
    assert ending(project.embed(checks=[ADDS_UP], sweep=sweep, tier="light")) == DONE
    assert project.show("status") == ""
    assert project.show("notes.md") == "plan\n"


def test_a_makers_git_that_became_a_link_is_replaced_and_not_followed(project, model):
    elsewhere = project.folder / "elsewhere"
    (elsewhere / "refs/heads").mkdir(parents=True)

    def between_passes(event):
        if event.kind == "pass-ended" and event.status == "continue":
            own = project.run_folder() / "work/workspace/tree/.git"
            shutil.rmtree(own)
            own.symlink_to(elsewhere)

    model.script("maker", [write("notes.md", "plan\n"), claim("continue")], FIX)
    assert ending(project.embed(between_passes, checks=[ADDS_UP])) == DONE
    assert [path for path in elsewhere.rglob("*") if path.is_file()] == []
