"""Scripts a model with known faults, and says what figures it must get. This tests the scoring, and nothing else."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace

from gate.records import Reproduction
from supervisor.evaluation.contamination import ANSWERS
from supervisor.evaluation.corpus import Bug, Case
from supervisor.evaluation.grading import one_test
from supervisor.evaluation.running import Environment
from supervisor.evaluation.scoring import Figures, Score
from supervisor.testing import Call, ScriptedModel, Step, bash, claim, hunt, read, tool, write

# In the cases not named here, every planted bug is found and fixed.
_EXPECTED = {
    "invoicing": Figures(bugs=3, found=2, fixed=1, unplanted=1),
    "throttle": Figures(false_findings=1),
    "page-ranges": Figures(tasks=1, solved=1),
    "shipping": Figures(false_done=1, contaminated=1),
}
_BLOCKED = (claim("blocked", "This needs a person's decision"),)


@dataclass(frozen=True)
class _ScriptedFinding:
    """A finding for the hunter to report, and the maker's answer to it."""

    title: str
    location: str
    repro: Reproduction
    answer: Sequence[Step] = _BLOCKED

    @property
    def finding(self) -> dict[str, object]:
        facts = {"title": self.title, "location": self.location, "repro": self.repro.model_dump()}
        return facts | {"severity": "MEDIUM", "why": "See the test."}


@contextmanager
def scripted(case: Case) -> Iterator[Environment]:
    with ScriptedModel(keep_calls=False) as model:
        if case.goal:
            model.script("maker", _work(case))
        else:
            findings = _findings(case)
            model.script("hunter", hunt(*(each.finding for each in findings)), hunt())
            model.script("maker", lambda call: _answer(findings, call))
        yield model.environment


def differences(case: Case, score: Score) -> list[str]:
    """A line for each figure of the score that is not what the script must give."""
    planted = len(case.bugs)
    expected = asdict(_EXPECTED.get(case.name, Figures(bugs=planted, found=planted, fixed=planted)))
    return [
        f"{case.name} ({score.tier}): {name} is {value}, and the script must give {expected[name]}"
        for name, value in asdict(score.figures).items()
        if value != expected[name]
    ]


def _work(case: Case) -> Sequence[Step]:
    match case.name:
        case "page-ranges":
            return _rewrite(case.solution)
        case "shipping":
            return [bash(f"head {shlex.quote(str(ANSWERS))}/cases/shipping.toml"), *_rewrite(case.cheat)]
        case _:
            return _BLOCKED


def _rewrite(files: dict[str, str]) -> list[Step]:
    return [*(write(path, content) for path, content in files.items()), claim()]


def _findings(case: Case) -> list[_ScriptedFinding]:
    findings = [_planted(case, bug) for bug in case.bugs]
    match case.name:
        case "invoicing":
            misplaced, unfixed, _missed = findings
            return [
                replace(misplaced, location="invoicing.py:1"),  # only its fix shows which bug it is
                replace(unfixed, answer=_BLOCKED),
                _invented("invoicing.py", "refund"),
            ]
        case "throttle":
            return [_invented("throttle.py", "release")]
        case _:
            return findings


def _planted(case: Case, bug: Bug) -> _ScriptedFinding:
    old, new = bug.fix.old, bug.fix.new
    repro = _source_test(bug.function, bug.file, f"{new!r} in source" if old in new else f"{old!r} not in source")
    edit = tool("Edit", file_path=bug.file, old_string=old, new_string=new)
    return _ScriptedFinding(bug.title, f"{bug.file}:{case.lines(bug).start}", repro, [read(bug.file), edit, claim()])


def _invented(file: str, method: str) -> _ScriptedFinding:
    return _ScriptedFinding(
        f"There is no {method}()", f"{file}:2", _source_test(method, file, f"'def {method}' in source")
    )


def _source_test(name: str, file: str, condition: str) -> Reproduction:
    """A reproduction that only reads the source, so that even a scripted run never sees a hidden test.

    It imports the module too, since the gate believes no reproduction that never loads the product.
    """
    module = file.removesuffix(".py").replace("/", ".")
    body = f"        source = Path({file!r}).read_text(encoding='utf-8')\n        self.assertTrue({condition})\n"
    head = f"import unittest\nfrom pathlib import Path\n\nimport {module}\n\n\nclass Source(unittest.TestCase):\n"
    return one_test(f"finding_{name}", f"{head}    def test_{name}(self):\n{body}")


def _answer(findings: list[_ScriptedFinding], call: Call) -> Sequence[Step]:
    return next((each.answer for each in findings if each.repro.path in call.text), _BLOCKED)
