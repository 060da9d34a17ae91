import subprocess
import sys

import pytest

from gate.judging.tracebacks import without_library_frames

TEST = """import json, unittest
def load(text):
    return json.loads(text)
class T(unittest.TestCase):
    def test_load(self):
        print("what the test printed")
        load("{")
"""


@pytest.mark.parametrize("runner", ["pytest", "unittest"])
def test_the_projects_frames_and_the_error_stay(tmp_path, runner):
    (tmp_path / "test_load.py").write_text(TEST)
    ran = subprocess.run([sys.executable, "-m", runner], cwd=tmp_path, capture_output=True, text=True)
    output = ran.stdout + ran.stderr
    short = without_library_frames(output)
    for needed in ('load("{")', "return json.loads(text)", "JSONDecodeError: Expecting", "what the test printed"):
        assert needed in short
    padding = "Decode a JSON document" if runner == "pytest" else "_default_decoder"
    assert padding in output and padding not in short


def test_a_stack_of_one_line_frames_keeps_its_own():
    own = "TypeError: no\n    at total (src/shop.js:3:9)\n"
    library = "".join(f"    at run (node_modules/mocha/lib/runner.js:{line}:1)\n" for line in range(5))
    assert without_library_frames(own + library) == (
        own + "    [4 frames of libraries left out]\n    at run (node_modules/mocha/lib/runner.js:4:1)\n"
    )


def test_other_output_is_left_as_it_is():
    output = "a.py:3: error: bad\n  indented\n\n.venv/lib/python3.11/site-packages/x.py:1: Warning\n"
    assert without_library_frames(output) == output
