"""Seeded nights on the real workers, with makers that err and clash, and a person who interferes.

Whatever happens, a night ends for a stated reason, lands only reviewed and sound fixes, and loses no work.
A seed fixes what each agent does about each bug; the order of events is the machine's. For more nights, set NIGHTS.
"""

import itertools
import os
import random
import re
import sqlite3
import threading
from collections import Counter
from unittest import mock

import marked
import pytest

from gate import events as e
from gate.errors import SupervisorError
from gate.store import journal as journal_module
from gate.store.journal import Journal
from supervisor.testing import bash, claim, hunt, ledger, refusal, say, verdict

BUGS, MAKERS = 6, 3
ROW = "MEDIUM | a note is missing | shop.py:1"


class Night:
    def __init__(self, project, model, seed):
        self.project, self.seed, self.asked = project, seed, Counter()
        self.person = random.Random(seed)
        gap = self.person.choice([1, 4])  # at 1, each bug waits for the one beside it
        self.makers_begun, self.second_maker = itertools.count(1), threading.Event()
        project.commit({"shop.py": marked.source(BUGS, gap), "shared.py": "", "tests/all.sh": "set -e\n"})
        model.script("hunter", hunt(*(marked.bug(number, gap) for number in range(BUGS))), hunt())
        model.script("maker", self.maker)
        model.script("verifier/finding", self.ruling)
        model.script("verifier/fix", self.review)
        model.script("seeker", self.seeker)

    def pick(self, about, *options):
        """One of the (weight, turn) pairs. It depends on how often this was asked, and not on what ran in between."""
        self.asked[about] += 1
        weights, turns = zip(*options, strict=True)
        return random.Random(f"{self.seed} {about} {self.asked[about]}").choices(turns, weights)[0]

    def maker(self, call):
        if "<finding>" not in call.text:
            return [bash("echo note >> notes.txt"), claim()]
        if next(self.makers_begun) > 1:
            self.second_maker.set()
        self.second_maker.wait(60)
        number = marked.number_of(call)
        clashes = [bash(f"echo 'LAST = {number}' > shared.py"), *marked.mend(number)]
        its_test = f"rm -f tests/bug{number}.sh; echo 'grep -q mended{number}_ shop.py' >> tests/all.sh"
        also_the_next = [marked.mend(number + 1)[0], *marked.mend(number)]
        return self.pick(
            f"maker {number}",
            (3, marked.mend(number)),
            (6, clashes),
            (3, [bash(its_test), *marked.mend(number)]),
            (3, marked.mend(number, "BROKEN")),
            (3, marked.mend(number, "SLOPPY")),
            (2, also_the_next),
            (1, [claim()]),
            (1, [marked.mend(number)[0], claim("continue")]),
            (1, [claim("blocked")]),
            (1, [refusal()]),
        )

    def ruling(self, call):
        turns = (12, [verdict()]), (1, [verdict("reject")]), (1, [say("No reply.")]), (1, [refusal()])
        return self.pick(f"ruling {marked.number_of(call)}", *turns)

    def review(self, call):
        is_sloppy = re.search(r"(?m)^\+.*SLOPPY", call.text)
        judged = [verdict("reject" if is_sloppy else "pass")]
        return self.pick(f"review {marked.number_of(call)}", (12, judged), (2, [say("No reply.")]), (1, [refusal()]))

    def seeker(self, call):
        if "<open_rows>" in call.text:
            return [ledger(f"{ROW} | resolved | ")]
        return self.pick("seeker", (3, [ledger()]), (1, [ledger(f"{ROW} | open | ")]))

    def play(self):
        """The run is interrupted twice, each time just as the train is doing something, and then left to finish."""
        options = {}
        for interference in self.person.choices([self.crash, self.stop, self.dismiss], k=2):
            interference(after=self.person.randint(1, 12), **options)
            options = {"resume": True, "rebase": self.person.random() < 0.3}
            if options["rebase"]:
                self.project.commit({f"other{self.person.random()}.txt": "theirs"})
        return self.run(**options)

    def run(self, **options):
        return (
            self.project.embed(**options)
            if options.get("resume")
            else marked.night(self.project, jobs=MAKERS, **options)
        )

    def crash(self, after, **options):
        """The journal takes nothing more from some moment on, which is all that a resume can know of a kill."""
        countdown, insert = Countdown(after), journal_module._insert

        def dying(db, event, *more):
            countdown.sees(event)
            if countdown.left <= 0:
                raise sqlite3.DatabaseError("killed")
            return insert(db, event, *more)

        with mock.patch.object(journal_module, "_insert", dying):
            try:
                self.run(**options)
            except SupervisorError as error:
                assert "killed" in str(error)

    def stop(self, after, **options):
        self.interfere(after, lambda _: e.StopRequested(), **options)

    def dismiss(self, after, **options):
        self.interfere(after, lambda state: e.Dismissed(finding=self.riding_or_first(state), reason="no"), **options)

    def riding_or_first(self, state):
        return state.train.fixes[0].finding if state.train.fixes else "F1"

    def interfere(self, after, word, **options):
        countdown = Countdown(after)

        def listen(event):
            if countdown.sees(event) and countdown.left == 0:
                with self.journal() as journal:
                    journal.append(word(journal.state))

        self.run(on_event=listen, **options)

    def journal(self):
        return Journal(self.project.run_folder() / "journal.db")


class Countdown:
    STEPS = (e.PassEnded, e.FixWorks, e.FixReviewed, e.FixReplayed, e.FixRefused, e.FoundMended, e.FindingFixed)

    def __init__(self, left):
        self.left = left

    def sees(self, event):
        is_step = isinstance(event, self.STEPS)
        if is_step:
            self.left -= 1
        return is_step


@pytest.mark.parametrize("seed", range(int(os.environ.get("NIGHTS", "2"))))
@pytest.mark.slow
def test_a_troubled_night_ends_for_a_reason_and_lands_only_sound_work(project, model, seed):
    night = Night(project, model, seed)
    summary = night.play()
    with night.journal() as journal:
        state, events = journal.state, list(journal.events())

    assert (summary["outcome"], summary["reason"]) in [("done", None), ("needs-human", "blocked")], summary["detail"]
    assert state.train.fixes == []
    assert project.git("rev-parse", "supervisor/job") == state.head
    assert not re.search("BROKEN|SLOPPY", project.git("log", "--patch", "main..supervisor/job"))
    assert unreviewed_landings(events) == []
    assert unchecked_landings(events) == []
    for finding in state.findings.values():
        if finding.stage == "fixed":
            number = finding.report.title.removeprefix("bug ")
            assert f"BUG{number}_" not in project.show("shop.py")
            is_tested = finding.repro.path in project.files() or f"mended{number}_" in project.show("tests/all.sh")
            assert is_tested or not finding.landed
    assert max(map(len, workspaces_in_use(events))) > 1
    assert all(len(set(names)) == len(names) <= MAKERS for names in workspaces_in_use(events))
    assert "regression test" not in project.git("log", "main..supervisor/job")
    for item in state.backlog.items.values():
        if item.draft:
            assert project.git("rev-parse", item.side_ref) == item.draft


def workspaces_in_use(events):
    """Each time that a pass starts, the workspaces of all passes under way."""
    by_item = {}
    for event in events:
        if isinstance(event, e.PassStarted):
            by_item[event.item] = event.workspace
            yield list(by_item.values())
        elif isinstance(event, e.PassEnded):
            del by_item[event.item]


def unreviewed_landings(events):
    """The findings whose last claim landed with no passing review after it."""
    unreviewed, landed = set(), []
    for event in events:
        match event:
            case e.PassEnded(status="done"):
                unreviewed.add(event.item)
            case e.FixReviewed(passed=True):
                unreviewed.discard(event.finding)
            case e.FindingFixed(lands=True) if event.finding in unreviewed:
                landed.append(event.finding)
    return landed


def unchecked_landings(events):
    """The commits that a landing left as the head, and on which the checks had not passed since the last start."""
    green, unchecked = set(), []
    for event, following in itertools.pairwise(events):
        match event:
            case e.Started():
                green.clear()
            case e.Checked() if all(result.ok for result in event.results):
                green.add(event.commit)
            case e.FindingFixed() if not isinstance(following, e.FindingFixed) and event.trial.commit not in green:
                unchecked.append(event.trial.commit)
    return unchecked
