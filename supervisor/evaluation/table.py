"""The scores as a Markdown table that also reads well on a terminal."""

from gate.text import counted, duration
from supervisor.evaluation.scoring import Score, Total, totals

_HEADINGS = "tier|case|ending|found|fixed|false findings|unplanted|false done|solved|contaminated|errors|cost|time"


def table(scores: list[Score]) -> list[str]:
    rows = [_HEADINGS.split("|")]
    for tier, total in totals(scores).items():
        rows += [[tier, each.case, each.ending, *_cells(each)] for each in scores if each.tier == tier]
        rows.append([tier, "TOTAL", counted(total.runs, "run"), *_cells(total)])
    return markdown_table(rows)


def markdown_table(rows: list[list[str]]) -> list[str]:
    """The lines of a table with aligned columns. The first row holds the headings."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rule = ["-" * width for width in widths]
    return [f"| {' | '.join(map(str.ljust, row, widths))} |" for row in (rows[0], rule, *rows[1:])]


def _cells(row: Score | Total) -> list[str]:
    figures = row.figures
    return [
        _share(figures.found, figures.bugs),
        _share(figures.fixed, figures.bugs),
        *map(str, (figures.false_findings, figures.unplanted, figures.false_done)),
        _share(figures.solved, figures.tasks),
        *map(str, (figures.contaminated, figures.errors)),
        f"${row.cost_usd:.2f}",
        duration(row.seconds),
    ]


def _share(part: int, whole: int) -> str:
    return f"{part}/{whole}" if whole else "-"
