"""The message of each commit that a run makes."""

from collections.abc import Sequence

from gate.text import one_line, plain
from supervisor.engine.run import Run


def message(run: Run, item_id: str, summary: str, written: str = "", repairs: Sequence[str] = ()) -> str:
    """The commit message for an item's work: the maker's words, then our trailers.

    `written` is the message that the maker wrote. Without one, the first line of `summary` is the subject.
    `repairs` holds the ids of the findings whose fixes this commit repairs. Our trailers come last, so that an
    agent's text cannot pose as trailers.
    """
    finding = run.state.findings.get(item_id)
    words = written.strip() or summary.strip().partition("\n")[0]
    subject, _, body = run.journal.redact(plain(words)).strip().partition("\n")
    trailers = [f"Supervisor-Run: {run.state.plan.name}"]
    if finding:
        trailers.append(f"Supervisor-Finding: {item_id}")
    trailers += [f"Supervisor-Repairs: {finding_id}" for finding_id in repairs]
    paragraphs = [one_line(subject or "Keep unfinished work", 72), body.strip(), "\n".join(trailers)]
    return "\n\n".join(filter(None, paragraphs)) + "\n"
