"""What a checkout has of the user's clone: its refs, and what it has not fetched."""

from confined import Confined

from gate.git import gaps
from gate.git.repo import Repo


def test_a_checkout_has_the_users_refs_as_they_were_at_the_start(project):
    start = project.git("rev-parse", "HEAD")
    project.git("update-ref", "refs/remotes/origin/main", start)
    project.git("branch", "work/feature")
    Confined(project).output("git branch -f main && git branch -D work/feature && git commit -q --allow-empty -m Mine")
    project.commit({"later.txt": ""})
    project.git("update-ref", "refs/remotes/origin/main", "HEAD")
    resumed = Confined(project)
    assert resumed.output("git rev-parse main origin/main work/feature").split() == [start] * 3
    assert project.git("rev-parse", "work/feature") == start


def test_an_unfetched_submodule_is_named_and_stays_an_empty_folder(project):
    project.commit({".gitmodules": '[submodule "theme"]\n\tpath = theme\n\turl = ../theme.git\n'})
    project.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},theme")
    project.git("commit", "-qm", "Add a theme")
    confined = Confined(project)
    confined.output("touch theme/left-over")
    assert confined.checkout.files.edited_submodules() == ["theme"]
    confined.sync(project.git("rev-parse", "HEAD"))
    assert confined.output("ls -A theme") == "" and confined.checkout.files.edited_submodules() == []
    assert "theme. If the checks" in gaps.about_submodules(Repo.find(project.root), "HEAD")


def test_a_partial_clone_is_named_with_a_command_that_fills_it(project):
    for version in "12":
        project.commit({"notes.txt": version})
    project.git("config", "uploadpack.allowFilter", "true")
    clone = project.folder / "clone"
    project.git("clone", "-q", "--filter=blob:none", project.root.as_uri(), str(clone))
    project.git("-C", str(clone), "config", "maintenance.auto", "false")  # or a fetch leaves git writing behind it
    missing = ("-C", str(clone), "rev-list", "--objects", "--missing=print", "HEAD")
    assert "?" in project.git(*missing) and gaps.about_history(Repo.find(project.root)) is None
    project.sh("sh", "-c", f"cd {clone} && {gaps.about_history(Repo.find(clone)).split('`')[-2]}")
    assert "?" not in project.git(*missing) and gaps.about_history(Repo.find(clone)) is None
