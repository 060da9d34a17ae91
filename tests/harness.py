"""A small repository, and the product run in it the way a person runs it."""

import contextlib
import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import in_process
import psutil

from supervisor import Supervisor
from supervisor.testing import claim, write

PYTEST = f"{shlex.quote(sys.executable)} -m pytest -q"
ADDS_UP = "grep -q 'return sum(prices)$' shop.py"  # red until FIX, as PYTEST is, and far quicker
RUNS_TOTAL = f"{shlex.quote(sys.executable)} -Sc 'import shop; n = shop.total([1, 2]); assert n == 3, n'"  # likewise
# What the small projects here never use. With no third-party plugins either, each pytest takes under half the time.
UNUSED_BY_PYTEST = ("debugging", "legacypath", "logging", "pastebin", "threadexception", "unraisableexception")
DONE = ("done", None)
COMMANDS_WITH_AGENTS = ("run", "sweep", "new", "review", "follow", "evaluate")

AVERAGE = '''

def average(prices):
    """The mean price, exactly."""
    return sum(prices) // len(prices)


def cheapest(prices):
    """The lowest price."""
    return prices[0]
'''
BROKEN = "def total(prices):\n    return max(prices)\n" + AVERAGE
FIXED = "def total(prices):\n    return sum(prices)\n" + AVERAGE
TESTS = """import shop


def test_total():
    assert shop.total([1, 2]) == 3


def test_average():
    assert shop.average([2, 4]) == 3
"""
FIX = [write("shop.py", FIXED), claim(summary="Sum the prices")]


def finding(name="average", assertion="shop.average([1, 2]) == 1.5", severity="MEDIUM", line=7, **repro):
    path = repro.get("path", f"tests/test_{name}_bug.py")
    content = f"import shop\n\n\ndef test_{name}_bug():\n    assert {assertion}\n"
    repro = {"path": path, "content": content, "command": f"{PYTEST} {path}"} | repro
    return {"title": f"{name} is wrong", "location": f"shop.py:{line}", "severity": severity, "why": "", "repro": repro}


def shell_bug(name, test, path=None, **more):
    """A finding whose reproduction is a line of shell, which runs far quicker than pytest."""
    path = path or f"tests/{name}.sh"
    return finding(name, path=path, content=f"{test}\n", command=f"sh {path}", **more)


def ending(summary):
    return summary["outcome"], summary["reason"]


def statuses(summary):
    return [found["status"] for found in summary["findings"]]


def heard(model, role="maker"):
    """All that this role was told, in every request."""
    return "\n".join(call.text for call in requests(model, role))


def requests(model, role="maker"):
    """Each of this role's requests, where `model.turns` gives only the first of each turn."""
    return [call for call in model.calls if call.role == role]


def once(wait, turn):
    """The turn, held back until `wait` returns: a barrier's or an event's. So no test depends on timing."""

    def held(call):
        assert wait(timeout=90) is not False
        return turn(call) if callable(turn) else turn

    return held


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"not true after {seconds} s"
        time.sleep(0.05)
    return result


class Project:
    quiet = False  # else each command's output is printed, for pytest to show on a failure

    def __init__(self, folder, model, real_sdk=True):
        self.real_sdk = real_sdk
        self.folder, self.root, self.home = folder, folder / "shop", folder / "home"
        self.root.mkdir()
        self.home.mkdir()
        self.env = model.environment(self.home)
        self.env["PATH"] = f"{Path(sys.executable).parent}:/usr/local/bin:/usr/bin:/bin"
        self.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        self.env["PYTEST_ADDOPTS"] = " ".join(f"-p no:{plugin}" for plugin in UNUSED_BY_PYTEST)
        self.state = Path(self.env["SUPERVISOR_HOME"])
        self._processes = {}
        self.git("init", "-q", "-b", "main")
        self.commit({"shop.py": BROKEN, "tests/test_shop.py": TESTS, ".gitignore": ".venv/\n*.local\n"})

    def sh(self, *command, **env):
        done = subprocess.run(command, cwd=self.root, env=self.env | env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def git(self, *args):
        settings = ("gc.auto=0", "maintenance.auto=false", "user.name=Tester", "user.email=tester@example.invalid")
        return self.sh("git", *(word for each in settings for word in ("-c", each)), *args).rstrip("\n")

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if content is None else path.write_bytes(content.encode())

    def commit(self, files, message="Change"):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def show(self, path, ref="supervisor/job"):
        return self.sh("git", "show", f"{ref}:{path}")

    def files(self, ref="supervisor/job"):
        return self.git("ls-tree", "-r", "--name-only", ref).splitlines()

    def pushed(self):
        """The commits and the names of the refs that `origin` has, in turn."""
        return self.git("ls-remote", "origin").split()

    def program(self, name, script):
        """A stand-in on PATH."""
        path = self.folder / "bin" / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(script)
        path.chmod(0o755)
        self.env["PATH"] = f"{path.parent}{os.pathsep}{self.env['PATH']}"
        return path

    def run_folder(self, name="job"):
        return next(self.state.glob(f"repos/*/runs/{name}"))

    def python(self, *args, stdin=""):
        if args[:2] == ("-m", "supervisor") and not self.real_sdk and args[2] in COMMANDS_WITH_AGENTS:
            args = (in_process.__file__, *args[2:])
        stem = self.folder / f"process-{len(self._processes)}"
        stem.with_suffix(".in").write_text(stdin)
        with contextlib.ExitStack() as stack:
            files = [
                stack.enter_context(stem.with_suffix(f".{n}").open(m))
                for n, m in (("in", "r"), ("out", "w"), ("err", "w"))
            ]
            process = subprocess.Popen(
                [sys.executable, *args], cwd=self.root, env=self.env, stdin=files[0], stdout=files[1], stderr=files[2]
            )
        self._processes[process] = stem
        return process

    def wait(self, process, timeout=150):
        try:
            process.wait(timeout)
        finally:
            stdout, stderr = (self._processes[process].with_suffix(end).read_text() for end in (".out", ".err"))
            if not self.quiet:
                print(process.args[1:], stdout[-3000:], stderr[-6000:], sep="\n")
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def cli(self, *args, stdin=""):
        return self.wait(self.python("-m", "supervisor", *args, stdin=stdin))

    def refusal(self, *args):
        """The message of an expected error."""
        done = self.cli(*args)
        assert done.returncode == 1 and "Traceback" not in done.stderr
        return done.stderr

    def start(self, *flags, name="job", check=PYTEST):
        checks = ["--check", check] if check else []
        return self.python("-m", "supervisor", "run", name, "--goal", "make total() add up", *checks, "--json", *flags)

    def summary(self, process, timeout=150):
        done = self.wait(process, timeout)
        summary = json.loads(done.stdout)
        assert done.returncode == summary["exit_code"] and "Traceback" not in done.stderr
        return summary

    def run(self, *flags, name="job", check=PYTEST):
        return self.summary(self.start(*flags, name=name, check=check))

    def start_sweep(self, *flags, name="job", check=PYTEST):
        defaults = ["--check", check, "--sweep", "until-dry", "--tier", "light", "--json"]
        return self.python("-m", "supervisor", "sweep", name, *defaults, *flags)

    def sweep(self, *flags, name="job"):
        return self.summary(self.start_sweep(*flags, name=name))

    def resume(self, *flags, name="job"):
        return self.summary(self.python("-m", "supervisor", "run", name, "--resume", "--json", *flags))

    def embed(self, on_event=None, **options):
        """The same run inside this process, which saves importing the SDK each time."""
        usual = {} if options.get("resume") else {"goal": "make total() add up", "checks": [PYTEST]}
        agents = contextlib.nullcontext() if self.real_sdk else in_process.installed()
        with mock.patch.dict(os.environ, self.env, clear=True), agents:
            run = Supervisor(self.root, **{"name": "job"} | usual | options)
            summary = run.run_sync(on_event).model_dump()
        print(summary)
        return summary

    def hunt(self, **options):
        return self.embed(**{"goal": "find and fix real bugs", "tier": "light"} | options)

    def status(self, name="job"):
        return json.loads(self.cli("status", name, "--json").stdout)

    def close(self):
        for process in self._processes:
            if process.poll() is None:
                family = psutil.Process(process.pid).children(recursive=True)
                process.kill()
                process.wait()
                for child in family:
                    with contextlib.suppress(psutil.Error):
                        child.kill()
