"""Between a live run and the repository's memory of earlier ones."""

from anyio.to_thread import run_sync

from agents import briefing
from gate.git.repo import Repo
from gate.judging.proofs import is_taken, renamed
from gate.records import Area, Claim
from gate.rules.cells import Look
from gate.rules.findings import Finding, Stage, moved_line, same_reproduction
from gate.rules.state import State
from gate.store.home import Store
from gate.store.memory import Memory, Remembered, Verdict
from gate.text import one_line

_VERDICTS: dict[Stage, Verdict] = {
    "reported": "undecided",
    "proved": "undecided",
    "suspected": "unproved",
    "confirmed": "confirmed",
}
_LINKS_TRIED = 3
_RULED_OUT_SHOWN = 40


class Recall:
    def __init__(self, repo: Repo, state: State) -> None:
        self._repo, self._state = repo, state
        self.memory = Memory(Store(repo).memory)
        self.ruled_out: list[Finding] = []
        self._earlier: list[Remembered] = []
        self._saved: set[object] = set()

    def load(self, commit: str) -> None:
        """Calls git. A person's dismissal outlasts both `--fresh` and a change to the file."""
        fresh = self._state.plan.fresh
        self._earlier = [known for known in self.memory.findings() if known.verdict == "dismissed" or not fresh]
        dismissed = [self._dismissal(known, commit) for known in self._earlier if known.verdict == "dismissed"]
        refuted = (known for known in self._earlier if known.verdict == "refuted" and self._unchanged(known, commit))
        self.ruled_out = dismissed + [Finding("", k.claim, commit, "refuted", "verifier", k.why) for k in refuted]

    def _unchanged(self, known: Remembered, commit: str) -> bool:
        return known.blob == self._repo.blob_id(commit, known.claim.file)

    def _dismissal(self, known: Remembered, commit: str) -> Finding:
        """It silences its line wherever that has moved. Once the line is gone, it counts as a refutation would."""
        moved = self._moved(known, commit)
        return Finding("", moved or known.claim, commit, "refuted", "person" if moved else "verifier", known.why)

    def _moved(self, known: Remembered, commit: str) -> Claim | None:
        """The claim with its line as this commit numbers it, or None if that line has changed."""
        claim = known.claim
        if known.blob is None or self._unchanged(known, commit):
            return claim
        old, new = self._repo.text("cat-file", "blob", known.blob, ok=(0, 128)), self._repo.read(commit, claim.file)
        line = claim.line and moved_line(claim.line, old, new or "")
        return claim.model_copy(update={"location": f"{claim.file}:{line}"}) if line else None

    def ruled_out_section(self, files: list[str]) -> str:
        near = [finding for finding in self.ruled_out if finding.claim.file in files][:_RULED_OUT_SHOWN]
        lines = (f"{f.claim.location}: {f.claim.title} ({one_line(f.why)})" for f in near)
        return briefing.section("ruled_out_earlier", briefing.bullets(lines))

    def left_open(self, commit: str, areas: list[Area]) -> list[Claim]:
        """Calls git. What earlier nights reported and nobody has closed. Its cells may well be dry."""
        repo, swept = self._repo, {path for area in areas for path in area.files}
        tracked = repo.entries(commit) if self._earlier else {}

        def in_scope(claim: Claim) -> bool:
            return not self._state.plan.scope or claim.file in swept or claim.file not in tracked

        def stands(known: Remembered) -> bool:
            if known.commit:  # what settled it says nothing of another branch, and may have been reverted
                return self._unchanged(known, commit) or not repo.is_ancestor(known.commit, commit)
            if known.verdict == "unproved":
                return self._unchanged(known, commit)
            return known.verdict in ("undecided", "confirmed")

        def at_a_free_path(claim: Claim) -> Claim:
            if claim.repro and is_taken(claim.repro.path, tracked):
                return claim.with_repro(renamed(claim.repro, "again"))
            return claim

        standing = (known for known in self._earlier if in_scope(known.claim) and stands(known))
        return [at_a_free_path(self._moved(known, commit) or known.claim) for known in standing]

    def unmerged_fixes(self, claim: Claim, head: str) -> list[tuple[str, str, str]]:
        """Calls git. Other runs' fixes that may mend this too: each one's branch, commit and tip."""
        near = [known for known in self._earlier if known.verdict == "fixed" and known.claim.file == claim.file]
        found = []
        for known in sorted(near, key=lambda known: not same_reproduction(known.claim, claim))[:_LINKS_TRIED]:
            tip = self._repo.resolve(f"refs/heads/{known.branch}")
            if known.branch and known.commit and tip and known.branch != self._state.plan.branch:  # noqa: SIM102
                if self._repo.is_ancestor(known.commit, tip) and not self._repo.is_ancestor(known.commit, head):
                    found.append((known.branch, known.commit, tip))
        return found

    async def save(self) -> None:
        state = self._state
        cells = {
            (tally.area.digest, look): (tally.area, look)
            for tally in state.coverage.tallies.values()
            for look in sorted(tally.dry - tally.remembered)
            if (tally.area.digest, look) not in self._saved
        }
        findings = {
            (finding.id, finding.stage, finding.commit): (finding.seen_on, remembered)
            for finding in state.findings.values()
            if (finding.id, finding.stage, finding.commit) not in self._saved and (remembered := self._entry(finding))
        }
        if cells or findings:
            await run_sync(self._write, list(cells.values()), list(findings.values()))
            self._saved.update(cells, findings)

    def _entry(self, finding: Finding) -> Remembered | None:
        if finding.judged_no_bug:
            return Remembered(
                claim=finding.claim, verdict="dismissed" if finding.by == "person" else "refuted", why=finding.why
            )
        if finding.stage == "fixed" and not finding.linked:
            return Remembered(
                claim=finding.claim, verdict="fixed", branch=self._state.plan.branch, commit=finding.commit
            )
        if finding.linked or (finding.undecided and finding.remembered):  # the earlier entry says more
            return None
        verdict = _VERDICTS.get(finding.stage, "closed")
        earlier = (known for known in self._earlier if same_reproduction(known.claim, finding.claim))
        if finding.remembered and verdict != "confirmed" and (known := next(earlier, None)):
            return known.model_copy(update={"verdict": verdict, "commit": finding.seen_on})  # with its failing blob
        return Remembered(claim=finding.claim, verdict=verdict)

    def _write(self, cells: list[tuple[Area, Look]], findings: list[tuple[str, Remembered]]) -> None:
        # Findings first: a dry cell whose bug was forgotten would hide that bug from every later night.
        for commit, entry in findings:
            blob = entry.blob or self._repo.blob_id(commit, entry.claim.file)
            self.memory.note_finding(entry.model_copy(update={"blob": blob}))
        self.memory.note_cells(self._state.plan, cells)
