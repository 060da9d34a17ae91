"""Maven. Surefire and Failsafe always write JUnit XML, under each module's `target` folder."""

import posixpath
import re
from pathlib import Path

from gate.files import remove
from gate.inventory.builder import InventoryBuilder
from gate.inventory.model import ANY_OR_NO_TEST
from gate.runners.support import jvm
from gate.runners.support.protocol import Launch, Site, Traces, within

_RUNS_TESTS = re.compile(r"\bmvn[wd]?\b[^;&|]*[ :](?:test|package|verify|install)(?=[\s;&|)]|$)")
_INTEGRATION_TEST = re.compile(r"(?:^|\.)IT\w*$|IT(?:Case)?$")
_FORK_DIED = re.compile(r"SurefireBooterForkException|There was a timeout (?:or other error )?in the fork")


def prepare(launch: Launch) -> None:
    site = launch.site
    if not site.tracked_ending("pom.xml"):
        return
    for stale in _reports(site):
        remove(stale)  # a report must come from this very run
    options = ["-Dsurefire.skipAfterFailureCount=0"]
    if classes := _chosen_classes(launch):
        # Most modules hold none of the chosen tests. Old and new versions each have their own way to allow that.
        options.append(f"-Dtest={','.join(classes)} -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false")
    if site.past_failures:
        options.append("-Dmaven.test.failure.ignore=true")
    launch.append_to("MAVEN_OPTS", " ".join(options))


def read(traces: Traces, tally: InventoryBuilder) -> None:
    site = traces.site
    if site.own_report_suffices or not site.tracked_ending("pom.xml"):
        return
    jvm.read_reports(_reports(site), site, tally)
    if _RUNS_TESTS.search(site.command) and not re.search(r"-D(?:skipTests|maven\.test\.skip)", site.command):
        tally.recognised = True  # so that a run of no test at all is known as one
    if traces.code and tally.recognised and ("COMPILATION ERROR" in traces.text or not tally.names):
        tally.add_unfinished("the Maven build", "it failed before its tests", ANY_OR_NO_TEST)
    elif site.past_failures and any(map(_FORK_DIED.search, traces.lines())):
        # When asked to ignore failed tests, older versions of Surefire ignore this too.
        tally.add_unfinished("the Maven build", "a test process died", ANY_OR_NO_TEST)
    tally.went_on = site.past_failures and bool(tally.causes)


def _reports(site: Site) -> list[Path]:
    modules = (site.tree / posixpath.dirname(pom) for pom in site.tracked_ending("pom.xml"))
    reports = (report for module in modules for report in sorted(module.glob("target/*-reports/TEST-*.xml")))
    return within(site.tree, reports)


def _chosen_classes(launch: Launch) -> list[str]:
    """Patterns for `-Dtest`. Empty if one is an integration test, which `-Dtest` would run before its server starts."""
    classes = jvm.classes_of(launch.only)
    return [] if any(map(_INTEGRATION_TEST.search, classes)) else [f"{name}*" for name in classes]
