"""Gives a run what earlier runs settled or left open, and saves its own findings and swept cells for later ones."""

from anyio.to_thread import run_sync

from agents import known_findings
from gate.git.repo import Repo
from gate.judging.proofs import is_taken, renamed
from gate.records import Area, BugReport
from gate.rules import landed
from gate.rules.cells import looks
from gate.rules.findings import Finding, Stage, moved_line, repeats, same_reproduction, same_words
from gate.rules.state import State
from gate.store import dismissals
from gate.store.home import Store
from gate.store.memory import FindingFate, Memory, Remembered, SweptCell, swept_cells

_VERDICTS: dict[Stage, FindingFate] = {
    "reported": "undecided",
    "proved": "undecided",
    "suspected": "unproved",
    "confirmed": "confirmed",
}
_LINKS_TRIED = 3  # of other runs' fixes, for each finding


class Recall:
    """The methods that call git are not async: run them in a thread."""

    def __init__(self, repo: Repo, state: State) -> None:
        self._repo, self._state = repo, state
        self.memory = Memory(Store(repo).memory)
        self.ruled_out: list[Finding] = []
        self._earlier: list[Remembered] = []
        self._shared: list[Finding] = []  # the base's shared dismissals
        self._saved: set[object] = set()

    def load(self, commit: str) -> None:
        """Reads what earlier runs and the team have ruled out, with lines numbered as in this commit.

        A person's dismissal outlasts both `--fresh` and a change to the file.
        """
        entries = dismissals.committed(self._repo, self._state.base)
        self._shared = [self._shared_dismissal(entry, commit) for entry in entries]
        self._earlier = list(filter(self._counts, self.memory.findings()))
        dismissed = [self._dismissal(known, commit) for known in self._earlier if known.verdict == "dismissed"]
        refuted = (known for known in self._earlier if known.verdict == "refuted" and self._unchanged(known, commit))
        only_here = [each for each in dismissed if not any(same_words(each.report, s.report) for s in self._shared)]
        self.ruled_out = [*self._shared, *only_here]
        self.ruled_out += [Finding("", known.claim, commit, "refuted", "verifier", known.why) for known in refuted]

    def _counts(self, known: Remembered) -> bool:
        """Whether this run heeds a remembered finding. `--fresh` heeds only dismissals and what `--from` brought."""
        was_asked_for = known.verdict == "dismissed" or known.claim.key in self._state.gathered.rulings
        return was_asked_for or not self._state.plan.fresh

    def _shared_dismissal(self, entry: dismissals.Dismissal, commit: str) -> Finding:
        """The entry as a dismissed finding. If its line has been changed, it silences only a report in its words."""
        line = entry.line_in(self._repo.read(commit, entry.file) or "")
        report = BugReport(title=entry.title, location=f"{entry.file}:{line}" if line else entry.file, severity="LOW")
        return Finding("", report, commit, "refuted", "person" if line else "verifier", entry.reason)

    def _unchanged(self, known: Remembered, commit: str) -> bool:
        return known.blob == self._repo.blob_id(commit, known.claim.file)

    def _dismissal(self, known: Remembered, commit: str) -> Finding:
        """A remembered dismissal as a finding. It silences any report on its line, wherever that has moved.

        Once the line has been changed, it silences only a report with the same title.
        """
        moved = self._moved(known, commit)
        return Finding("", moved or known.claim, commit, "refuted", "person" if moved else "verifier", known.why)

    def _moved(self, known: Remembered, commit: str) -> BugReport | None:
        """The report with its line as this commit numbers it, or None if that line has changed."""
        report = known.claim
        if known.blob is None or self._unchanged(known, commit):
            return report
        old, new = self._repo.text("cat-file", "blob", known.blob, ok=(0, 128)), self._repo.read(commit, report.file)
        line = report.line and moved_line(report.line, old, new or "")
        return report.model_copy(update={"location": f"{report.file}:{line}"}) if line else None

    def ruled_out_section(self, files: list[str]) -> str:
        """The part of a prompt that lists what was ruled out in these files. This run's own are listed elsewhere."""
        own = [finding.report for finding in self._state.findings.values() if finding.judged_no_bug]
        near = [finding for finding in self.ruled_out if finding.report.file in files]
        near = [finding for finding in near if not any(same_words(finding.report, report) for report in own)]
        return known_findings.ruled_out(near)

    def left_open(self, commit: str, areas: list[Area]) -> list[BugReport]:
        """What earlier runs reported and nobody has closed. Its cells may be dry, so no hunter would find it."""
        repo, plan = self._repo, self._state.plan
        swept = {path for area in areas if looks(plan, area) for path in area.blobs}
        tracked = repo.entries(commit) if self._earlier else {}

        def in_scope(report: BugReport) -> bool:
            is_narrowed = plan.scope or plan.dir or plan.shard
            return not is_narrowed or report.file in swept or report.file not in tracked

        def stands(known: Remembered) -> bool:
            if known.claim.key in self._state.gathered.rulings:
                return known.verdict != "dismissed"
            if known.commit:  # what settled it says nothing of another branch, and may have been reverted
                return self._unchanged(known, commit) or not repo.is_ancestor(known.commit, commit)
            if known.verdict == "unproved":
                return self._unchanged(known, commit)
            return known.verdict in ("undecided", "confirmed")

        def at_a_free_path(report: BugReport) -> BugReport:
            if report.repro and is_taken(report.repro.path, tracked):
                return report.with_repro(renamed(report.repro, "again"))
            return report

        def is_dismissed(report: BugReport) -> bool:
            """This user's own dismissals were told apart from what they left open, but not from what a file brought."""
            from_a_file = report.key in self._state.gathered.rulings
            own = [finding for finding in self.ruled_out if from_a_file and finding.dismissed]
            return repeats(report, [*self._shared, *own]) is not None

        standing = (known for known in self._earlier if in_scope(known.claim) and stands(known))
        reports = (self._moved(known, commit) or known.claim for known in standing)
        return [at_a_free_path(report) for report in reports if not is_dismissed(report)]

    def unmerged_fixes(self, report: BugReport, head: str) -> list[tuple[str, str, str]]:
        """Other runs' unmerged fixes in the report's file, which may mend it too: each one's branch, commit and tip."""
        fixed = (known for known in self._earlier if known.verdict == "fixed" and known.claim.file == report.file)
        near = [known for known in fixed if known.branch != self._state.plan.branch]
        found = []
        for known in sorted(near, key=lambda known: not same_reproduction(known.claim, report))[:_LINKS_TRIED]:
            tip = self._repo.resolve(f"refs/heads/{known.branch}")
            if not (known.branch and known.commit and tip):
                continue
            if self._repo.is_ancestor(known.commit, tip) and not self._repo.is_ancestor(known.commit, head):
                found.append((known.branch, known.commit, tip))
        return found

    async def save(self) -> None:
        state = self._state
        if state.plan.review:  # a stranger's branch must not shape what later nights skip, believe or run
            return
        tallies = state.coverage.tallies.values()
        marks = {(mark.area.digest, *mark[1:]): mark for tally in tallies for mark in swept_cells(tally)}
        marks = {key: mark for key, mark in marks.items() if key not in self._saved}
        rankings = {tally.area.id: tally.lenses_that_fit for tally in tallies if tally.ranking}
        findings = {
            (finding.id, finding.stage, finding.commit): (finding.seen_on, remembered)
            for finding in state.findings.values()
            if (finding.id, finding.stage, finding.commit) not in self._saved and (remembered := self._entry(finding))
        }
        if marks or findings:
            await run_sync(self._write, list(marks.values()), rankings, list(findings.values()))
            self._saved.update(marks, findings)

    def _entry(self, finding: Finding) -> Remembered | None:
        """What to remember of a finding, or None if the memory's entry should stay as it is."""
        if finding.judged_no_bug:  # only `dismiss` itself stores a dismissal: one in an imported run is not the user's
            return Remembered(claim=finding.report, verdict="refuted", why=finding.why)
        if finding.same_as and finding in landed.lost_with_dismissed_fixes(self._state):
            return Remembered(claim=finding.report, verdict="confirmed")
        if finding.stage == "fixed" and not finding.linked:
            return Remembered(
                claim=finding.report, verdict="fixed", branch=self._state.plan.branch, commit=finding.commit
            )
        if finding.linked or (finding.undecided and finding.remembered):  # the earlier entry says more
            return None
        verdict = _VERDICTS.get(finding.stage, "closed")
        earlier = (known for known in self._earlier if same_reproduction(known.claim, finding.report))
        if finding.remembered and verdict != "confirmed" and (known := next(earlier, None)):
            return known.model_copy(update={"verdict": verdict, "commit": finding.seen_on})  # with its failing blob
        return Remembered(claim=finding.report, verdict=verdict)

    def _write(
        self, marks: list[SweptCell], rankings: dict[str, tuple[str, ...]], findings: list[tuple[str, Remembered]]
    ) -> None:
        # Findings first: a dry cell whose bug was forgotten would hide that bug from every later night.
        for commit, entry in findings:
            blob = entry.blob or self._repo.blob_id(commit, entry.claim.file)
            self.memory.note_finding(entry.model_copy(update={"blob": blob}))
        self.memory.note_cells(self._state.plan, marks, rankings)


def remember_confirmed(repo: Repo, finding: Finding, note: str) -> None:
    """Stores a finding as confirmed.

    A person ruled that it is a bug, so no earlier dismissal or refutation may silence it on a later night.
    """
    blob = repo.blob_id(finding.seen_on, finding.report.file)
    entry = Remembered(claim=finding.report, verdict="confirmed", why=note, blob=blob)
    Memory(Store(repo).memory).note_finding(entry, overrule=True)
