import subprocess
from concurrent.futures import ThreadPoolExecutor

from gate.files import write_script


def test_a_script_can_be_run_at_once_while_other_threads_start_processes(tmp_path):
    def write_and_run(number):
        script = write_script(tmp_path / f"script-{number}", f"#!/bin/sh\necho {number}\n")
        return int(subprocess.check_output([script]))

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(write_and_run, range(200))) == list(range(200))
