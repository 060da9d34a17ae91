"""Maven. Surefire and Failsafe always write JUnit XML, under each module's `target` folder."""

import posixpath
import re
from pathlib import Path

from gate.files import remove
from gate.inventory.model import Cause, Gap, InventoryBuilder, Outcome
from gate.runners.support.junit import read_junit
from gate.runners.support.locating import closest
from gate.runners.support.protocol import Launch, Site, Traces, within

_RUNS_TESTS = re.compile(r"\bmvn[wd]?\b[^;&|]*[ :](?:test|package|verify|install)(?=[\s;&|)]|$)")
_CLASS = re.compile(r"([\w.]+)(?:\$[\w$]+)?::")
_INTEGRATION_TEST = re.compile(r"(?:^|\.)IT\w*$|IT(?:Case)?$")
_MISSING_CLASS = re.compile(r"\s*java\.lang\.(?:NoClassDefFoundError|ClassNotFoundException)\b")


def prepare(launch: Launch) -> None:
    for stale in _reports(launch.site):
        remove(stale)  # a report must come from this very run
    classes = _chosen_classes(launch)
    if classes:
        # Most modules hold none of the chosen tests. Old and new versions each have their own way to allow that.
        options = f"-Dtest={','.join(classes)} -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false"
        launch.variables["MAVEN_OPTS"] = f"{launch.given.get('MAVEN_OPTS', '')} {options}".strip()


def read(traces: Traces, tally: InventoryBuilder) -> None:
    site = traces.site
    if site.check.junit or not site.tracked_ending("pom.xml"):
        return
    read_junit(_reports(site), tally, _cause)
    if _RUNS_TESTS.search(site.command) and not re.search(r"-D(?:skipTests|maven\.test\.skip)", site.command):
        tally.recognised = True  # so that a run of no test at all is known as one
    if traces.code and tally.recognised and ("COMPILATION ERROR" in traces.text or not tally.names):
        tally.add_uncollected("the Maven build", "it failed before its tests", Gap(prefix="", has_tests=False))
        tally.partial = True
    _locate(site, tally)


def _reports(site: Site) -> list[Path]:
    modules = (site.tree / posixpath.dirname(pom) for pom in site.tracked_ending("pom.xml"))
    reports = (report for module in modules for report in sorted(module.glob("target/*-reports/TEST-*.xml")))
    return within(site.tree, reports)


def _chosen_classes(launch: Launch) -> list[str]:
    """None if any is an integration test: `-Dtest` would run it before its server has started."""
    if not launch.only or not launch.site.tracked_ending("pom.xml"):
        return []
    classes = {found[1] for found in map(_CLASS.match, launch.only) if found}
    return [] if any(map(_INTEGRATION_TEST.search, classes)) else [f"{name}*" for name in sorted(classes)]


def _cause(outcome: Outcome, message: str, details: str) -> Cause:
    """JUnit calls every exception but a failed assertion an "error". Both come from a test that ran."""
    return Cause("unreached" if _MISSING_CLASS.match(details) else "wrong")


def _locate(site: Site, tally: InventoryBuilder) -> None:
    by_class: dict[str, list[str]] = {}
    for path in site.tracked_ending(".java", ".kt", ".scala", ".groovy"):
        by_class.setdefault(Path(path).stem, []).append(path)
    for test in tally.names:
        if found := _CLASS.match(test):
            tally.locate(test, closest(found[1], by_class.get(found[1].rpartition(".")[2], [])))
