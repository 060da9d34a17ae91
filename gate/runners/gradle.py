"""Gradle. Each test task writes JUnit XML under its project's `build` folder, and `shims/init.gradle` steers it."""

import posixpath
import re
import shlex
from pathlib import Path

from gate.files import remove
from gate.inventory.builder import InventoryBuilder
from gate.inventory.model import ANY_OR_NO_TEST
from gate.runners.support import jvm
from gate.runners.support.protocol import Launch, Site, Traces, within
from gate.runners.support.shim_reports import read_table

_BUILD_FILES = (".gradle", ".gradle.kts")
_USUAL_REPORTS = "build/test-results/*/TEST-*.xml"
_NOT_COMPILED = re.compile(r"Execution failed for task '[^']*:compile\w*'")


def prepare(launch: Launch) -> None:
    site = launch.site
    if not site.tracked_ending(*_BUILD_FILES):
        return
    for stale in _reports(site):
        remove(stale)  # which also keeps Gradle from calling the task up to date
    (site.shims / "gradle-chosen").write_text("\n".join(jvm.classes_of(launch.only)))
    option = f"--init-script {shlex.quote(str(site.shims / 'init.gradle'))}"
    launch.wrap("gradle", f'set -- {option} "$@"')
    # The project's own launcher is not found through PATH, so a shell function of the same name stands in for it.
    for launcher in sorted(set(re.findall(r"(?<![^\s;&|(])[\w./-]*/gradlew(?=\s)", launch.command))):
        launch.command = f'{launcher}() {{ command {launcher} {option} "$@"; }}; {launch.command}'


def read(traces: Traces, tally: InventoryBuilder) -> None:
    site = traces.site
    if site.own_report_suffices or not site.tracked_ending(*_BUILD_FILES):
        return
    jvm.read_reports(_reports(site), site, tally)
    tasks = read_table(site, "gradle-tasks")
    tally.recognised |= bool(tasks)  # so that a run of no test at all is known as one
    tally.went_on = site.past_failures and bool(tasks) and bool(tally.causes)
    if traces.code and tally.recognised and (_NOT_COMPILED.search(traces.text) or not tally.names):
        tally.add_unfinished("the Gradle build", "it failed before its tests", ANY_OR_NO_TEST)


def _reports(site: Site) -> list[Path]:
    """The JUnit reports in the usual place of each project, and in the folders that the init script noted.

    A project may have no build file of its own, so each folder that holds a `src` is taken for one too.
    """
    projects = {posixpath.dirname(path) for path in site.tracked_ending(*_BUILD_FILES)}
    projects |= {f"/{path}".partition("/src/")[0][1:] for path in site.tracked if "/src/" in f"/{path}"}
    reports = {report for project in projects for report in (site.tree / project).glob(_USUAL_REPORTS)}
    for folder in read_table(site, "gradle-tasks").values():
        reports.update((site.tree / folder).glob("TEST-*.xml"))
    return within(site.tree, sorted(reports))
