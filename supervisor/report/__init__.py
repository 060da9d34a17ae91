"""The morning report: one view of a run, and three ways to write it down."""

from typing import TYPE_CHECKING, Literal

from gate.git import Repo
from gate.home import RunFolder, private_file
from gate.journal import Journal
from supervisor.report.escaping import escape_markdown

if TYPE_CHECKING:
    from supervisor.report.view import Report

__all__ = ["FORMATS", "Format", "escape_markdown", "render", "write_all"]

Format = Literal["html", "md", "sarif"]
FORMATS: tuple[Format, ...] = ("html", "md", "sarif")


def render(journal: Journal, repo: Repo, form: Format, live: bool = False) -> str:
    from supervisor.report.view import build

    return _written(build(journal, repo, live), form)


def write_all(journal: Journal, repo: Repo, folder: RunFolder) -> None:
    from supervisor.report.view import build

    report = build(journal, repo, live=False)
    for form in FORMATS:
        private_file(folder.path / f"report.{form}").write_text(_written(report, form), encoding="utf-8")


def _written(report: "Report", form: Format) -> str:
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
