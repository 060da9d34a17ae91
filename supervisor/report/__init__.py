"""The morning report. `view.build` gathers what it says, and HTML, Markdown and SARIF are written from that."""

from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from gate.files import private_file
from gate.git.repo import Repo
from gate.store.home import RunFolder
from gate.store.journal import Journal
from supervisor.report.escaping import escape_markdown

if TYPE_CHECKING:
    from supervisor.report.view import ReportView

__all__ = ["FORMATS", "Format", "escape_markdown", "pull_request_body", "render", "write_all"]

Format = Literal["html", "md", "sarif"]
FORMATS: tuple[Format, ...] = ("html", "md", "sarif")


def render(journal: Journal, repo: Repo, form: Format, live: bool = False) -> str:
    from supervisor.report.view import build

    return _written(build(journal, journal.state, repo, live), form)


def pull_request_body(journal: Journal, repo: Repo, commit: str) -> str:
    """The Markdown report for the commit that is being delivered. It does not mention an earlier, failed delivery."""
    from supervisor.report.view import build

    state = journal.state
    shown = replace(state, head=commit, ending=state.overruled or state.ending, cautions=dict(state.cautions))
    if commit != state.head:
        shown.cautions["draft"] = f"This draft ends at {commit[:7]}. Later work that is named here is not in it."
    return _written(build(journal, shown, repo, live=False), "md")


def write_all(journal: Journal, repo: Repo, folder: RunFolder) -> None:
    """Stores the report in the run's folder, in every format."""
    from supervisor.report.view import build

    report = build(journal, journal.state, repo, live=False)
    for form in FORMATS:
        private_file(folder.path / f"report.{form}").write_text(_written(report, form), encoding="utf-8")


def _written(report: "ReportView", form: Format) -> str:
    match form:
        case "html":
            from supervisor.report.page import page

            return page(report)
        case "md":
            from supervisor.report.markdown import markdown

            return markdown(report)
        case "sarif":
            from supervisor.report.sarif import sarif

            return sarif(report)
