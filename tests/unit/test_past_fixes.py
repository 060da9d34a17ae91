from gate.git.repo import Repo
from gate.survey.past_fixes import past_fixes


def test_only_fixes_to_the_areas_own_files_are_shown_newest_first(inside):
    inside.commit({"a.py": "limit = '10'\n", "b.py": "x = 1\n"}, "Add a prefix")
    inside.commit({"a.py": "limit = 10\n", "b.py": "x = 'elsewhere'\n"}, "Fix a limit that was a string")
    inside.commit({"a.py": "limit = 11\n"}, "Add fixtures")
    inside.commit({"b.py": "x = 3\n"}, "Fix the other file")
    head = inside.commit({"a.py": "limit = 12\n"}, "fix(a): off by one")
    shown = past_fixes(Repo.find(inside.root), head, ["a.py"])
    subjects = [line.split(" ", 2)[2] for line in shown.split("\n") if line.startswith("==> ")]
    assert subjects == ["fix(a): off by one", "Fix a limit that was a string"]
    assert "-limit = '10'\n+limit = 10" in shown and "elsewhere" not in shown


def test_a_sweeping_commit_is_no_lesson(inside):
    inside.commit({f"m{n}.py": "x=1\n" for n in range(20)})
    head = inside.commit({f"m{n}.py": "x = 1\n" for n in range(20)}, "Fix the formatting")
    assert past_fixes(Repo.find(inside.root), head, ["m1.py"]) == ""
