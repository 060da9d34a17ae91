"""The report as one HTML file, with no script and nothing to fetch."""

import base64
import hashlib
from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup

from gate.records import SEVERITIES
from gate.store import dismissals
from gate.text import counted, duration
from supervisor.report.coverage import MEANINGS
from supervisor.report.escaping import CODE_SPAN
from supervisor.report.highlight import diff_lines, source_lines
from supervisor.report.view import ReportView

_TEMPLATES = Path(__file__).with_name("templates")


def page(report: ReportView) -> str:
    style = (_TEMPLATES / "style.css").read_text(encoding="utf-8")
    style_hash = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    return _template().render(report=report, style=Markup(style), style_hash=style_hash)


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "counted": counted,
        "duration": duration,
        "number": "{:,}".format,
        "dollars": "${:.2f}".format,
        "percent": _percent,
        "prose": _prose,
        "diff_lines": diff_lines,
        "source_lines": source_lines,
    }
    environment.globals |= {"meanings": MEANINGS, "severities": SEVERITIES, "dismissals_file": dismissals.PATH}
    return environment.get_template("page.html")


def _percent(part: float, whole: float, least: float = 0) -> str:
    return f"{max(least, 100 * part / whole if whole else 0):.2f}%"


def _prose(text: str) -> Markup:
    """The text as escaped HTML, in which each `code span` becomes a code element."""
    parts = enumerate(CODE_SPAN.split(text))
    return Markup().join(Markup("<code>{}</code>").format(part) if index % 2 else part for index, part in parts)
