import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

from gate.files import LimitedFolder, write_script


def test_a_script_can_be_run_at_once_while_other_threads_start_processes(tmp_path):
    def write_and_run(number):
        script = write_script(tmp_path / f"script-{number}", f"#!/bin/sh\necho {number}\n")
        return int(subprocess.check_output([script]))

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(write_and_run, range(200))) == list(range(200))


def test_a_limited_folder_stays_under_its_limit_and_keeps_the_newest_files(tmp_path):
    folder = LimitedFolder(tmp_path, 1000)
    for number in range(60):
        folder.make_room(40)
        (file := tmp_path / str(number)).write_text("x" * 40)
        os.utime(file, (number, number))
        kept = sorted(int(path.name) for path in tmp_path.iterdir())
        assert kept == list(range(kept[0], number + 1)) and min(number + 1, 22) <= len(kept) <= 25
