import pytest

from gate.git.repo import Repo
from gate.survey.habits import habits


@pytest.mark.parametrize(
    ("files", "package", "expected"),
    [
        ({"history.py": "x"}, "", ""),
        ({"CHANGELOG.md": "## Unreleased", "docs/changelog.md": "a copy"}, "", "CHANGELOG.md begins:\n## Unreleased"),
        ({"CHANGES": "root", "lib/NEWS.rst": "own"}, "lib", "lib/NEWS.rst begins:\nown"),
        ({"CHANGES": "root"}, "lib", "CHANGES begins:\nroot"),
        ({"HISTORY.txt": "private"}, "", ""),
        (
            {"CHANGELOG.md": "built", "changelog.d/7.bugfix.md": "x"},
            "",
            "The folder changelog.d holds a file for each change, such as: 7.bugfix.md",
        ),
    ],
    ids=["none", "file", "package", "package-without", "denylisted", "fragments"],
)
def test_the_changelog_is_found(inside, files, package, expected):
    commit = inside.commit(files)
    assert habits(Repo.find(inside.root), commit, package, "HISTORY.txt".__eq__).changelog == expected
