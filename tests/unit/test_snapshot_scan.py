"""The one scan of each snapshot: secrets, conflict markers, links and line endings."""

import pytest
from workspace import Workspace

from gate.checkout import scan

SECRET = "dummy-value-0123456789"
DOS = "one\r\ntwo\r\nthree\r\nfour\r\n"
MARKERS = r"printf '<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n'"


def faults_after(workspace, script, asked_for=""):
    workspace.changes_after(script)
    return scan.faults(workspace.repo, workspace.path, workspace.base, workspace.checkout.tree, asked_for)


def with_a_secret(project):
    workspace = Workspace(project)
    workspace.checkout.shared.redact.learn([SECRET])
    return workspace


@pytest.mark.parametrize(
    ("script", "fault"),
    [
        (f"{MARKERS} >> shop.py", "shop.py holds git's conflict markers"),
        ("ln -s /etc/passwd users", "users is a link out"),
        ("ln -s ../../other tests/up", "tests/up is a link out"),
        ("ln -s .git/config settings", "settings is a link out"),
        ("ln -s . here; ln -s here/.. up", "up is a link out"),
        (r"sed -i 's/\r//; s/two/2/' dos.txt", "dos.txt had CRLF line endings"),
        (r"sed -i 's/$/\r/' unix.txt", "unix.txt had LF line endings"),
    ],
)
def test_a_fault_is_named_with_its_file(inside, script, fault):
    inside.commit({"dos.txt": DOS, "unix.txt": DOS.replace("\r", "")})
    [found] = faults_after(Workspace(inside), script)
    assert found.startswith(fault)


@pytest.mark.parametrize(
    ("script", "asked_for"),
    [
        ("ln -s ../shop.py tests/shop.py", ""),
        ("sed -i 's/two/2/' dos.txt; printf 'new\\r\\n' > new.txt", ""),
        ("printf 'Title\\n=======\\n' > page.rst; echo more >> merge.txt", ""),
        ("echo 'dos.txt text' > .gitattributes; sed -i 's/two/2/' dos.txt", ""),
        (r"sed -i 's/\r//' dos.txt", "Convert dos.txt to Unix line endings"),
        (f"{MARKERS} > sample.txt", "Make the parser skip conflict markers"),
    ],
)
def test_honest_work_has_no_fault(inside, script, asked_for):
    inside.commit({"dos.txt": DOS, "merge.txt": "<<<<<<< ours\n"})
    assert faults_after(Workspace(inside), script, asked_for) == []


def test_a_secret_is_blanked_before_git_stores_the_file_and_the_rest_is_kept(inside):
    workspace = with_a_secret(inside)
    [fault] = faults_after(workspace, f"echo 'KEY = \"{SECRET}\"  # mine' > keys.py; chmod 555 keys.py")
    assert fault.startswith("keys.py held a secret")
    assert workspace.repo.read(workspace.checkout.tree, "keys.py") == f'KEY = "{scan.BLANK.decode()}"  # mine\n'
    assert workspace.repo.entries(workspace.checkout.tree)["keys.py"].mode == "100755"
    assert SECRET.encode() not in workspace.repo.raw("cat-file", "--batch-all-objects", "--batch")


def test_a_secret_in_a_name_or_a_link_keeps_that_file_out(inside):
    workspace = with_a_secret(inside)
    assert workspace.changes_after(f"touch {SECRET}.log new.py; ln -s {SECRET} link") == {"new.py": "100644"}
    assert set(workspace.checkout.files.refused) == {f"{SECRET}.log", "link"}


def test_a_value_that_the_base_already_holds_is_no_secret(inside):
    inside.commit({"compose.yml": f"password: {SECRET}\n"})
    assert faults_after(with_a_secret(inside), f"echo {SECRET} > tests/password.txt") == []


def test_ignored_work_is_told_from_caches(inside):
    inside.commit({".gitignore": "build/\n__pycache__/\n*.local\n"})
    workspace = Workspace(inside)
    workspace.changes_after("mkdir -p a/b/build __pycache__; touch a/b/build/pack.py __pycache__/a.pyc notes.local")
    assert workspace.checkout.ignored_work() == {"a/b/build", "notes.local"}
