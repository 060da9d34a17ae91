"""The container back end, on podman, with an image made from this machine's own bash."""

import os
import re
import shutil
import subprocess
import tarfile
import uuid

import pytest
from confined import Confined
from harness import DONE, ending, wait_until
from servers import Site

from supervisor import SupervisorError
from supervisor.testing import bash, claim, write

CHECK = 'test "$(cat answer.txt)" = 42 && test ! -e /usr/bin/git'


def podman(*args):
    return subprocess.run(["podman", *args], check=True, capture_output=True, text=True).stdout


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    if not shutil.which("podman") or os.geteuid() != 0:  # a rootless store lies in HOME, which the tests replace
        pytest.skip("needs podman, as root")
    yield from image_of(tmp_path_factory.mktemp("image"), ("bash", "cat", "sleep", "env", "touch"))


def image_of(folder, names, *more):
    programs = [shutil.which(name, path="/usr/bin:/bin") for name in names]
    libraries = re.findall(r"/\S+(?= \()", subprocess.run(["ldd", *programs], capture_output=True, text=True).stdout)
    archive, name = folder / "root.tar", f"localhost/supervisor-test-{uuid.uuid4().hex[:8]}"
    with tarfile.open(archive, "w", dereference=True) as root:
        for path in {*programs, *libraries, *more}:
            root.add(path)
    podman("import", "--change", "ENV PATH=/usr/bin:/bin", str(archive), name)
    yield name
    podman("rmi", "--force", name)


@pytest.fixture(autouse=True)
def podman_only(project):
    project.program("docker", "#!/bin/sh\nexit 1\n")
    project.env["PATH"] += ":/usr/sbin:/sbin"


def test_checks_and_commands_run_in_the_container(project, model, image):
    project.commit({"answer.txt": "0"})
    (project.home / "private.txt").write_text("not-for-agents")
    project.env["SHOP_TOKEN"] = "passed-on-purpose"
    look = f"cat {project.home}/private.txt; touch {project.home}/planted; env\n"
    look += "echo 42 > answer.txt; echo ${#SHOP_TOKEN}-long"
    model.script("maker", [write("answer.txt", "1"), claim()], [write("look.sh", look), bash("bash look.sh"), claim()])
    summary = project.embed(checks=[CHECK], container=True, image=image, network="none", pass_env=["SHOP_TOKEN"])
    heard = "".join(call.text for call in model.calls if call.role == "maker")
    assert (ending(summary), summary["passes"]) == (DONE, 2) and "17-long" in heard
    assert "not-for-agents" not in heard and project.env["ANTHROPIC_API_KEY"] not in heard
    assert not (project.home / "planted").exists()


@pytest.fixture
def image_with_python(tmp_path):
    if not shutil.which("podman") or os.geteuid() != 0 or not os.path.exists("/usr/bin/python3"):
        pytest.skip("needs podman, as root, and the system's Python")
    standard = "import os; print(os.path.dirname(os.__file__))"
    library = subprocess.run(["/usr/bin/python3", "-c", standard], capture_output=True, text=True).stdout.strip()
    yield from image_of(tmp_path, ("bash", "true", "python3"), library)


def test_a_container_reaches_only_what_is_named(project, image_with_python):
    with Site() as named, Site() as other:
        confined = Confined(project, image=image_with_python, reach=[f"localhost:{named.port}"])
        confined.output(f": > /dev/tcp/127.0.0.1/{named.port} && ! (: > /dev/tcp/127.0.0.1/{other.port})")


def test_an_image_without_python_gets_no_network_and_cannot_have_reach(project, image):
    assert "eth" not in Confined(project, image=image).output("cat /proc/net/dev")
    with pytest.raises(SupervisorError, match="needs python3 in the image"):
        Confined(project, image=image, reach=["localhost:5432"]).attempt("cat /dev/null")


def test_no_container_outlives_a_killed_supervisor(project, image):
    running = project.start("--container", "--image", image, "--network", "none", check="sleep 301")
    wait_until(lambda: "sleep 301" in podman("ps", "--no-trunc", "--filter", f"ancestor={image}"))
    running.kill()
    wait_until(lambda: not podman("ps", "--all", "--quiet", "--filter", f"ancestor={image}"), 20)


def test_an_image_that_does_not_start_is_an_error_and_never_a_fallback(project, model):
    project.program("podman", "#!/bin/sh\necho 'image not known' >&2; exit 125\n")
    with pytest.raises(SupervisorError, match="image not known"):
        project.embed(container=True, image="missing")
    assert not model.calls
