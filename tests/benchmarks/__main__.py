"""Runs the benchmarks on the scripted model: `python tests/benchmarks [NAME…]`. Each is a ratio within one run."""

import os
import sys
import tempfile
from pathlib import Path
from unittest import mock

sys.path.insert(1, str(Path(__file__).parent.parent))

from commands import network
from endurance import memory
from engine import guard, planning, snapshot, status
from fixing import cpu, makers, train
from harness import Project
from runs import overhead, prompts, sweep
from twelve_bugs import economy

from supervisor.testing import ScriptedModel

BENCHMARKS = {
    f.__name__: f
    for f in (guard, network, economy, sweep, train, makers, cpu, overhead, snapshot, memory, status, planning, prompts)
}


def main(names):
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"Unknown: {', '.join(unknown)}. Choose from {', '.join(BENCHMARKS)}.")
    missed = False
    for name in names or BENCHMARKS:
        with tempfile.TemporaryDirectory() as folder, ScriptedModel(keep_calls=name != "memory") as model:
            project = Project(Path(folder).resolve(), model)
            project.quiet = True
            try:
                with mock.patch.dict(os.environ, project.env, clear=True):
                    met, text = BENCHMARKS[name](project, model)
            finally:
                project.close()
        print(f"{name:9} {'' if met is None else 'met' if met else 'MISSED':6} {text}", flush=True)
        missed |= met is False
    return int(missed)


sys.exit(main(sys.argv[1:]))
