"""What is remembered of git's answers, and what must be asked again."""

from gate.git.answers import Answers
from gate.git.repo import Repo


def test_a_name_is_asked_about_again_since_it_may_move(inside):
    repo = Repo.find(inside.root)
    assert "new.py" not in repo.entries("HEAD")
    inside.commit({"new.py": "x = 1\n"})
    assert "new.py" in repo.entries("HEAD")


def test_a_remembered_tree_that_git_has_pruned_is_built_again(inside):
    repo = Repo.find(inside.root)
    head = repo.resolve("HEAD")
    tree = repo.with_file(head, "test_bug.py", "assert 0\n")
    inside.git("gc", "--quiet", "--prune=now")
    assert not repo.has(tree)
    assert repo.with_file(head, "test_bug.py", "assert 0\n") == tree and repo.has(tree)
    assert repo.with_file(head, "test_bug.py", "assert 1\n") != tree


def test_the_oldest_answers_make_room():
    answers = Answers()
    for number in range(20):
        answers.get(number, lambda: bytes(1 << 20))
    assert answers.get(0, lambda: b"again") == b"again"
    assert answers.get(19, lambda: b"again") != b"again"
