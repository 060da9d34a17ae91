"""Maven. Surefire and Failsafe always write JUnit XML, under each module's `target` folder."""

import posixpath
import re
from pathlib import Path

from gate.files import remove
from gate.inventory.model import Gap, InventoryBuilder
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
    # With `past_failures`, a failure outside the check's own `junit` pattern would otherwise go unseen.
    if (site.check.junit and not site.past_failures) or not site.tracked_ending("pom.xml"):
        return
    jvm.read_reports(_reports(site), site, tally)
    if _RUNS_TESTS.search(site.command) and not re.search(r"-D(?:skipTests|maven\.test\.skip)", site.command):
        tally.recognised = True  # so that a run of no test at all is known as one
    if traces.code and tally.recognised and ("COMPILATION ERROR" in traces.text or not tally.names):
        _add_unfinished(tally, "it failed before its tests")
    elif site.past_failures and any(map(_FORK_DIED.search, traces.lines())):
        _add_unfinished(tally, "a test process died")  # which older versions ignore along with the failed tests
    tally.went_on = site.past_failures and bool(tally.causes)


def _add_unfinished(tally: InventoryBuilder, message: str) -> None:
    tally.add_uncollected("the Maven build", message, Gap(prefix="", has_tests=False))
    tally.partial = True


def _reports(site: Site) -> list[Path]:
    modules = (site.tree / posixpath.dirname(pom) for pom in site.tracked_ending("pom.xml"))
    reports = (report for module in modules for report in sorted(module.glob("target/*-reports/TEST-*.xml")))
    return within(site.tree, reports)


def _chosen_classes(launch: Launch) -> list[str]:
    """Patterns for `-Dtest`. Empty if one is an integration test, which `-Dtest` would run before its server starts."""
    classes = jvm.classes_of(launch.only)
    return [] if any(map(_INTEGRATION_TEST.search, classes)) else [f"{name}*" for name in classes]
