"""`--detach`: drives a run in a process of its own, which lets go of the terminal once preflight has passed."""

import contextlib
import os
import pickle
import signal
import subprocess
import sys

import click

from gate.events import Event, WorkStarted
from gate.files import private_file
from gate.git.repo import Repo
from gate.records import WorkKind
from gate.rules.state import State
from gate.store.home import Store
from supervisor.cli import exit_with
from supervisor.cli.common import say
from supervisor.cli.driving import drive_to_the_end
from supervisor.cli.watch import plain_lines
from supervisor.imports import own_command
from supervisor.planning.launch import Order
from supervisor.views.summary import read_summary


def start_detached(order: Order, as_json: bool) -> int:
    """Starts the child process. Returns 0 once its run is past preflight, or its exit code if it ends before that."""
    listening, telling = os.pipe()
    child = subprocess.Popen(
        own_command(str(telling), module=__name__), stdin=subprocess.PIPE, pass_fds=[telling], start_new_session=True
    )
    os.close(telling)
    assert child.stdin is not None
    with child.stdin:
        pickle.dump((order, as_json), child.stdin)
    signal.signal(signal.SIGINT, lambda *_: child.send_signal(signal.SIGINT))  # until then, Ctrl-C still stops it
    with open(listening) as pipe:
        name = pipe.read()
    if not name:
        exit_code = child.wait()
        return exit_code if exit_code >= 0 else 1
    say(f"{name} goes on in the background.", as_json)
    say(f"  Watch it: supervisor status {name} --follow\n  Stop it:  supervisor stop {name}", as_json)
    if as_json:
        repo = Repo.find(order.cwd)
        click.echo(read_summary(Store(repo).folder(name), repo).model_dump_json(ensure_ascii=True))
    return 0


def main() -> None:
    """The child process. It prints to the terminal until preflight has passed, then to the run's `output.log`."""
    exit_with(_drive_as_child)


def _drive_as_child() -> int:
    pipe = int(sys.argv[1])
    order, as_json = pickle.load(sys.stdin.buffer)
    os.set_inheritable(pipe, False)
    print_line = plain_lines(lambda line: say(line, as_json))
    attached = True

    def observe(event: Event, state: State) -> None:
        nonlocal attached
        print_line(event, state)
        if attached and isinstance(event, WorkStarted) and event.step != WorkKind.PREFLIGHT.name:
            attached = False
            _leave_terminal(order, state.plan.name)
            with contextlib.suppress(BrokenPipeError), open(pipe, "w") as parent:
                parent.write(state.plan.name)

    return drive_to_the_end(order, as_json, lambda _: contextlib.nullcontext(observe))


def _leave_terminal(order: Order, name: str) -> None:
    folder = Store(Repo.find(order.cwd)).folder(name)
    with private_file(folder.path / "output.log").open("a") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
