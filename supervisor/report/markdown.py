"""The report as Markdown, short enough to be a pull request's body."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto

from gate.store import dismissals
from gate.text import clip, counted, duration, listed
from supervisor.report.coverage import MEANINGS
from supervisor.report.diffs import Diff
from supervisor.report.escaping import code, fence
from supervisor.report.escaping import escape_markdown as text
from supervisor.report.findings import FindingView
from supervisor.report.judgments import ReviewView
from supervisor.report.view import ReportView

LIMIT = 60_000
_CLOSING = 1_000  # kept for saying what was left out
_BLOCK = 6_000
_OUTPUT_LINES = 14
_ROWS = 20
_WORST = 5  # bugs or tasks on the first screen


class Rank(IntEnum):
    """How much a block matters. A report that is too long loses its blocks from the last rank upwards."""

    VERDICT = auto()
    SUMMARY = auto()
    BUG = auto()
    REVIEW = auto()
    DOUBT = auto()
    CHANGE = auto()
    DISMISSAL = auto()
    EVIDENCE = auto()


@dataclass(frozen=True)
class Block:
    text: str
    rank: Rank = Rank.SUMMARY
    noun: str = "paragraph"


def markdown(report: ReportView) -> str:
    urgent = bool(report.oracle and report.oracle.pending)
    first = (_oracle, _tasks, _bugs, _checks, _changes) if urgent else (_tasks, _bugs, _checks, _changes, _oracle)
    last = (_leads, _noticed, _reviews, _doubts, _coverage, _work, _denials)
    sections = (_opening, _steps, _questions, _lists, *first, *last)
    return _fitted([block for section in sections for block in section(report)], report.name)


def _fitted(blocks: list[Block], name: str) -> str:
    """Joins the blocks, dropping the least important until they fit. None is cut, so no fence or table stays open."""
    room, dropped = LIMIT - _CLOSING, set()
    for index in sorted(range(len(blocks)), key=lambda index: blocks[index].rank):
        room -= len(blocks[index].text) + 2
        if room < 0:
            dropped.add(index)
    kept = [block.text for index, block in enumerate(blocks) if index not in dropped]
    if dropped:
        nouns = Counter(blocks[index].noun for index in sorted(dropped))
        what = ", ".join(counted(count, noun) for noun, count in nouns.items())
        kept.append(f"---\n\n**Left out to fit:** {what}. See {code(f'supervisor report {name} -o report.html')}.")
    return "\n\n".join(kept) + "\n"


def _table(header: Sequence[str], rows: Sequence[Iterable[object]], total: int | None = None) -> str:
    """A table of the first rows, and a count of the rest. Give `total` if `rows` has been cut short already."""
    shown = [[text(clip(str(cell), 400)) for cell in row] for row in rows[:_ROWS]]
    table = "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *shown])
    more = (total or len(rows)) - len(shown)
    return f"{table}\n\nand {more:,} more" if more else table


def _bullets(items: list[str]) -> str:
    shown = items[:_ROWS]
    if len(items) > _ROWS:
        shown.append(f"and {len(items) - _ROWS:,} more")
    return "\n".join(f"- {text(clip(item, 500))}" for item in shown)


def _folded(summary: str, *parts: str) -> str:
    """A section that opens on a click. `summary` is HTML and is not escaped, so it must never be outside text."""
    return "\n\n".join([f"<details><summary>{summary}</summary>", *filter(None, parts), "</details>"])


def _output(output: str, failed: bool = True) -> str:
    """A few lines of output: for a failure the first, which hold the error, and for a pass the last."""
    lines = output.split("\n")
    if len(lines) > _OUTPUT_LINES:
        lines = [*lines[:_OUTPUT_LINES], "[…]"] if failed else ["[…]", *lines[-_OUTPUT_LINES:]]
    return fence(clip("\n".join(lines), 1500)) if output else ""


def _opening(report: ReportView) -> Iterator[Block]:
    """The first screen: the verdict, the worst bugs, and the command that takes the work."""
    verdict = report.outcome + (f" ({report.reason})" if report.reason else "")
    first, _, rest = report.detail.partition("\n")
    parts = [f"# {text(report.name)}: {verdict}", f"**{text(report.headline)}.** {text(clip(first, 1500))}".strip()]
    if rest.strip():
        parts.append(fence(clip(rest, 3000)) if report.reason == "check-rejected" else _bullets(rest.split("\n")))
    parts.append(text(report.seal))
    if tasks := [(task.id, task.standing, task.title) for task in report.tasks[:_WORST]]:
        parts.append(_table(("Id", "Status", "Task"), tasks, len(report.tasks)))
    if rows := [(bug.severity, bug.id, bug.title, bug.location, bug.standing) for bug in report.bugs[:_WORST]]:
        parts.append(_table(("Severity", "Id", "Bug", "Where", "Status"), rows, len(report.bugs)))
    if report.offer:
        parts += [f"{text(report.offer.text)}:", fence(report.offer.command, "sh")]
    figures = " · ".join(f"{f.label}: **{text(f.value)}** {text(f.note)}".strip() for f in report.figures)
    yield from (Block(part, Rank.VERDICT) for part in (*parts, f"Goal: {text(report.goal)}", figures) if part)


def _steps(report: ReportView) -> Iterator[Block]:
    parts = ["## What needs you"] if report.steps else []
    for step in report.steps:
        parts += [text(step.text), *([fence(clip(step.command, 3000), "sh")] if step.command else [])]
    yield from (Block(part, Rank.VERDICT) for part in parts)


def _questions(report: ReportView) -> Iterator[Block]:
    if report.questions:
        yield Block(f"## Questions for you ({len(report.questions):,})", Rank.VERDICT)
    for question in report.questions:
        parts = [
            f"### {question.finding}: {text(question.title)}",
            f"{code(question.location)}. {question.situation}" if question.location else question.situation,
            "\n>\n".join(f"> {text(line)}" for line in question.text.splitlines() if line.strip()),
            f"{question.yes_means}:",
            fence(question.confirm, "sh"),
            "If it is not a bug:" if question.location else "To take it off the list:",
            fence(question.dismiss, "sh"),
            *(block.text for each in report.findings if each.id == question.finding for block in _dismissal(each)),
        ]
        yield Block("\n\n".join(filter(None, parts)), noun="question")


def _leads(report: ReportView) -> Iterator[Block]:
    if report.leads or report.about_leads:
        yield Block("## Leads\n\nFacts that the gate measured and gave to the reviewers. They decide nothing.")
    for sentence in report.about_leads[:_ROWS]:
        yield Block(text(sentence), Rank.REVIEW)
    for lead in report.leads:
        yield Block(f"- **{lead.kind}**, {code(lead.location)}: {text(lead.detail)}", Rank.REVIEW, "lead")


def _noticed(report: ReportView) -> Iterator[Block]:
    if report.noticed:
        yield Block("## Noticed, and left alone\n\nThese are the agents' own words. Nothing here was proved.")
    for remark in report.noticed:
        yield Block(f"- The {remark.who}, on {text(remark.about)}: {text(remark.text)}", Rank.DOUBT, "remark")


def _lists(report: ReportView) -> Iterator[Block]:
    lists = {
        "Where the run stood": report.afterword,
        "The gate still waits for": report.missing,
        "Warnings": report.warnings,
        "Criteria": report.criteria,
    }
    yield from (Block(f"**{title}**\n\n{_bullets(items)}", noun="list") for title, items in lists.items() if items)


def _tasks(report: ReportView) -> Iterator[Block]:
    if report.tasks:
        yield Block(f"## Tasks ({len(report.tasks):,})")
    for task in report.tasks:
        facts = f"**{task.standing}**" + (f" · issue {task.issue}" if task.issue else "")
        yield Block(f"### {task.id}: {text(task.title)}\n\n{facts}", Rank.BUG, "task")
        if task.notes:
            yield Block("\n\n".join(text(clip(note, 800)) for note in task.notes), Rank.REVIEW, "explanation")
        if task.diff:
            yield from _patches(task.diff, Rank.CHANGE)


def _bugs(report: ReportView) -> Iterator[Block]:
    if report.bugs:
        yield Block(f"## Bugs ({len(report.bugs):,})")
    for finding in report.bugs:
        facts = [f"**{finding.standing}**", finding.severity, code(finding.location), text(finding.lens)]
        facts += [finding.green.commit] if finding.green and finding.diff else []
        yield Block(f"### {finding.id}: {text(finding.title)}\n\n{' · '.join(filter(None, facts))}", Rank.BUG, "bug")
        repeats = [f"The same fix mends {each.id}: {each.title} ({each.location})." for each in finding.repeats]
        words = [text(clip(part, 800)) for part in (finding.why, *finding.notes, *repeats) if part.strip()]
        words += [f"To have it fixed anyway: {code(finding.overrule)}"] if finding.overrule else []
        if words:
            yield Block("\n\n".join(words), Rank.CHANGE, "explanation")
        if finding.diff:
            yield from _patches(finding.diff, Rank.CHANGE)
        if finding.test:
            yield Block(_evidence(finding), Rank.EVIDENCE, "reproduction")
        yield from _dismissal(finding)


def _dismissal(finding: FindingView) -> Iterator[Block]:
    if finding.dismissal:
        how = f"Add this to {code(dismissals.PATH)} and commit it. No clone will raise the finding again."
        folded = _folded(f"Dismiss {finding.id} for everyone", how, fence(finding.dismissal, "toml"))
        yield Block(folded, Rank.DISMISSAL, "dismissal block")


def _evidence(finding: FindingView) -> str:
    assert finding.test is not None
    trials = [(name, trial) for name, trial in (("Red", finding.red), ("Green", finding.green)) if trial]
    parts = [f"Reproduction: {code(finding.test.path)}, run with {code(finding.test.command)}"]
    parts += [fence(clip(finding.test.content, 2000))] if finding.test.content else []
    for name, trial in trials:
        parts += [
            f"{name}: it {trial.result} on {trial.commit}.",
            _output(trial.output, failed=trial.result != "passed"),
        ]
    return _folded(", ".join(f"{name} on {trial.commit}" for name, trial in trials) or "Reproduction", *parts)


def _patches(diff: Diff, rank: Rank) -> Iterator[Block]:
    if diff.note:
        yield Block(text(diff.note), rank)
    for file in diff.files:
        title = f"{code(file.path)} +{file.added} −{file.removed}" + (f" ({file.note})" if file.note else "")
        patch = fence(clip(file.text, _BLOCK), "diff") if file.text else ""
        long = file.text.count("\n") > 40
        yield Block(f"{title}\n\n{_folded('Diff', patch) if long else patch}".strip(), rank, "file diff")


def _checks(report: ReportView) -> Iterator[Block]:
    yield Block(f"## Checks\n\n{text(report.checks.where)}")
    for check in report.checks.rows:
        name = text(check.id) + (f", {code(check.command)}" if check.command else "")
        yield Block(f"- **{check.status}**: {name}" + (f": {text(check.facts)}" if check.facts else ""), noun="check")
        if check.output:
            yield Block(_output(check.output), Rank.REVIEW, "check output")


def _changes(report: ReportView) -> Iterator[Block]:
    if (diff := report.diff) is None:
        return
    totals = f"{counted(diff.count, 'file')}, +{diff.added:,} −{diff.removed:,}: {code(diff.command)}"
    yield Block(f"## All changes\n\n{totals}" if diff.count or not diff.note else "## All changes")
    if len(diff.files) > 1:
        rows = [(file.path, f"+{file.added} −{file.removed}") for file in diff.files]
        yield Block(_table(("File", "Lines"), rows, diff.count), Rank.REVIEW, "table")
    if report.passes and (last := report.passes[-1]).summary:
        yield Block(f"The maker's last summary, which is a claim: {text(last.summary)}", Rank.REVIEW)
    yield from _patches(diff, Rank.CHANGE)


def _oracle(report: ReportView) -> Iterator[Block]:
    if (oracle := report.oracle) is None:
        return
    yield Block(f"## Oracle\n\n{text(clip(oracle.summary, 2000))}")
    if oracle.files:
        yield Block(_bullets([f"{f.path}: {f.how}, {f.status}" for f in oracle.files]), noun="list")
    if oracle.lost:
        yield Block(f"Against the base's tests:\n\n{_bullets(oracle.lost)}", noun="list")
    if oracle.diff:
        yield from _patches(oracle.diff, Rank.REVIEW if oracle.pending else Rank.CHANGE)


def _reviews(report: ReportView) -> Iterator[Block]:
    if report.reviews:
        yield Block("## Reviews")
    for number, review in enumerate(report.reviews, 1):
        latest = number > len(report.reviews) - 3
        yield Block(_review(number, review), Rank.REVIEW if latest else Rank.CHANGE, "review")


def _review(number: int, review: ReviewView) -> str:
    where = f" on {review.commit}" if review.commit else ""
    line = f"**{number}. {review.who.title()}{where}: {review.result}.** {text(clip(review.text, 1000))}".strip()
    if not review.rows:
        return line
    shown = sorted(review.rows, key=lambda row: not row.holds)
    rows = [(row.severity, row.finding, row.location, row.status, row.reason) for row in shown]
    return f"{line}\n\n{_table(('Severity', 'Finding', 'Location', 'Status', 'Reason'), rows)}"


def _doubts(report: ReportView) -> Iterator[Block]:
    if report.doubts:
        heading = f"## Not shown to be bugs ({len(report.doubts):,})"
        yield Block(f"{heading}\n\n{text(report.spot_check)}".strip())
    for finding in report.doubts:
        about = f"{text(finding.title)} ({code(finding.location)}). {text(clip(' '.join(finding.notes), 400))}"
        about += f" If it is a bug after all: {code(finding.overrule)}" if finding.overrule else ""
        yield Block(f"- {finding.id}, **{finding.standing}**: {about}", Rank.DOUBT, "suspected or refuted finding")
    for finding in report.doubts:
        yield from _dismissal(finding)


def _coverage(report: ReportView) -> Iterator[Block]:
    if (coverage := report.coverage) is None:
        return
    yield Block(f"## Coverage\n\n{text(clip(coverage.summary, 2000))}")
    if coverage.totals:
        rows = [(f"{count:,}", mark, MEANINGS[mark]) for mark, count in coverage.totals.items()]
        yield Block(_table(("Cells", "State", "Meaning"), rows), noun="table")
    if names := coverage.untouched[:_ROWS]:
        more = f" and {coverage.untouched_count - _ROWS:,} more" if coverage.untouched_count > _ROWS else ""
        yield Block(f"Never swept: {text(listed(names, _ROWS))}{more}.", Rank.DOUBT)


def _work(report: ReportView) -> Iterator[Block]:
    tracks, costs = {t.role: t for t in report.timeline.tracks}, {cost.role: cost for cost in report.costs}
    rows = []
    for role in dict.fromkeys([*costs, *tracks]):
        cost, track = costs.get(role), tracks.get(role)
        busy = (f"{track.jobs:,}", duration(track.seconds)) if track else ("", "")
        rows.append((role, cost.model if cost else "", *busy, f"${cost.usd:.2f}" if cost else ""))
    header = "Role", "Model", "Jobs", "Time", "Estimated cost" if report.estimated else "Cost"
    about = " · ".join(f"{fact.label}: {text(fact.value)}" for fact in report.about)
    yield Block("\n\n".join(["## The run", about, *([_table(header, rows)] if rows else [])]), noun="table")


def _denials(report: ReportView) -> Iterator[Block]:
    if not report.denied:
        return
    more = code(f"supervisor why {report.name} --denied")
    yield Block(f"## Denials\n\nThe guard denied {report.denied:,} of {counted(report.judged, 'tool call')}: {more}")
    rows = [(d.count, d.role, f"{d.tool} {d.subject}", d.rule) for d in report.denials[:_ROWS]]
    yield Block(_table(("Times", "Role", "Call", "Rule"), rows), Rank.DOUBT, "table")
