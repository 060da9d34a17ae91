"""The manual's examples run, in the first project and on the scripted model, and what it names exists."""

import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest

from agents.hunter import catalogue
from gate.store.dismissals import Dismissal
from supervisor.cli import COMMANDS
from supervisor.planning import config
from supervisor.testing import claim, write

ROOT = Path(__file__).parents[2]
FIRST = ROOT / "examples/first-project"
PAGES = [ROOT / "README.md", FIRST / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# Only the embedding script goes through the real binary. The other examples have in-process agents, for speed.
IN_PROCESS = f"""import sys
sys.path.append({str(ROOT / "tests")!r})
import in_process
in_process.installed().start()
"""


def blocks(language, skip=()):
    pages = (page for page in PAGES if page.name not in skip)
    found = ((page, re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)) for page in pages)
    return [pytest.param(text, id=f"{page.parent.name}/{page.stem}") for page, texts in found for text in texts]


@pytest.fixture
def first(project, model):
    project.git("rm", "-rq", ".")
    shutil.copytree(FIRST, project.root, dirs_exist_ok=True)
    project.commit({})
    fixed = (FIRST / "slugs.py").read_text().replace('9]", "-", title.lower())', '9]+", "-", title.lower()).strip("-")')
    model.script("maker", [write("slugs.py", fixed), claim()])
    return project


@pytest.mark.parametrize("text", blocks("toml"))
def test_config_examples(text):
    tables = tomllib.loads(text)
    for entry in tables.pop("dismissed", []):  # these belong in a file of their own
        assert Dismissal(**entry).model_dump(exclude_unset=True) == entry
    assert config.layer(tables, "the manual").keys() == tables.keys()


@pytest.mark.parametrize("text", blocks("python"))
def test_python_examples(first, text):
    assert first.wait(first.python("-c", IN_PROCESS + text)).returncode == 0


# The evaluation has a test of its own, and the CI page's commands are for GitHub.
@pytest.mark.parametrize("text", blocks("sh", skip=("evaluation.md", "ci.md")))
@pytest.mark.slow
def test_command_examples(first, text):
    first.real_sdk = False
    for line in text.splitlines():
        program, *arguments = shlex.split(line, comments=True)
        if arguments[0] == "sweep" and "--sweep" not in arguments:  # it would take a whole night
            arguments.append("--dry-run")
        assert program == "supervisor"
        assert first.cli(*arguments).returncode == 0


@pytest.mark.slow
def test_the_embedding_script(first):
    done = first.wait(first.python(str(ROOT / "examples/embed.py")))
    assert done.returncode == 0 and "done on supervisor/fix-the-failing-tests" in done.stdout


def test_each_guarantee_names_a_test_that_exists():
    tests = "".join(path.read_text() for path in ROOT.glob("tests/*/test_*.py"))
    rows = re.findall(r"^\| (?!Guarantee |What )(.*) \|$", (ROOT / "docs/guarantees.md").read_text(), re.M)
    assert len(rows) > 20 and [row for row in rows if f"def {row.split('`')[-2]}(" not in tests] == []


def test_links_and_paths_lead_somewhere():
    for page in PAGES:
        links = re.findall(r"\]\((?!https:)([^)#]+)", page.read_text())
        paths = re.findall(r"`((?:gate|agents|tests|supervisor)/[\w/]+(?:\.py|/))`", page.read_text())
        assert all((page.parent / link).exists() for link in links) and all((ROOT / path).exists() for path in paths), (
            page
        )


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("commands", COMMANDS),
        ("config", [*config.Settings.model_fields, *config.LimitsTable.model_fields, *config.CheckTable.model_fields]),
        ("sweeps", catalogue()),
    ],
)
def test_nothing_is_undocumented(page, names):
    text = (ROOT / f"docs/{page}.md").read_text()
    assert [name for name in names if not re.search(f"`{name}[` ]", text)] == []
