"""The morning report."""

from typing import Literal

from gate.git import Repo
from gate.home import RunFolder
from gate.journal import Journal

Format = Literal["html", "md", "sarif"]
FORMATS: tuple[Format, ...] = ("html", "md", "sarif")


def render(journal: Journal, repo: Repo, form: Format, live: bool = False) -> str:
    return ""


def write_all(journal: Journal, repo: Repo, folder: RunFolder) -> None:
    pass


def escape_markdown(text: str) -> str:
    return text
