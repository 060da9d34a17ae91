"""SARIF 2.1.0, in the subset that GitHub code scanning reads.

A fixed finding is still an alert: the log describes the base, or the reviewed commit, where the bug stays until the
run's branch is merged.
"""

import json
import posixpath
import re
from typing import Any
from urllib.parse import quote

from gate.records import digest
from supervisor.report.findings import FindingView, Standing
from supervisor.report.view import Report

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = {"CRITICAL": "error", "HIGH": "error", "MEDIUM": "warning", "LOW": "note"}
_SECURITY = ("security-", "input-trust", "dependency-supply")
_STANDINGS = {
    Standing.CONFIRMED: "Confirmed by a failing test, and not fixed.",
    Standing.FIXED: "Confirmed by a failing test, and fixed on the run's branch.",
    Standing.LINKED: "Shown by a failing test, and fixed on another run's branch.",
    Standing.SUSPECTED: "Only suspected: it is not known to be a bug.",
}


def sarif(report: Report) -> str:
    alerts = [finding for finding in report.findings if finding.standing is not Standing.REFUTED]
    lenses = sorted({*map(_lens, alerts), *(report.coverage.lenses if report.coverage else ())})
    run = {
        "tool": {"driver": {"name": "gated-supervisor", "rules": [_rule(lens) for lens in lenses]}},
        "results": [_result(finding, lenses) for finding in alerts],
        "properties": {"run": report.name, "outcome": report.outcome, "reason": report.reason or None},
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _lens(finding: FindingView) -> str:
    return finding.lens or "general"


def _rule(lens: str) -> dict[str, Any]:
    return {
        "id": lens,
        "name": lens.title().replace("-", ""),
        "shortDescription": {"text": f"A finding through the {lens} lens"},
        "fullDescription": {"text": f"A hunter reported this while reading the code through the {lens} lens."},
        "help": {"text": "The run's report has the reproduction, its output and any fix: supervisor report NAME."},
        "properties": {"tags": ["security" if lens.startswith(_SECURITY) else "correctness"]},
    }


def _result(finding: FindingView, lenses: list[str]) -> dict[str, Any]:
    title = finding.title if finding.real else f"Suspected: {finding.title}"
    words = sorted(re.findall(r"\w+", finding.title.casefold()))
    paragraphs = [title, _STANDINGS[finding.standing], finding.why, *finding.notes]
    counts = finding.real and finding.introduced is not False  # an older bug is no reason to hold a pull request
    result: dict[str, Any] = {
        "ruleId": _lens(finding),
        "ruleIndex": lenses.index(_lens(finding)),
        "level": _LEVELS[finding.severity] if counts else "note",
        "message": {"text": _literal("\n\n".join(filter(None, paragraphs)))},
        "locations": [{"physicalLocation": _place(finding)}],
        # Neither the line nor the id, which change from night to night.
        "partialFingerprints": {"supervisorFinding/v1": digest(finding.file, *words)},
        "properties": {"id": finding.id, "status": str(finding.standing), "severity": finding.severity},
    }
    if finding.introduced is not None:
        result["baselineState"] = "new" if finding.introduced else "unchanged"
        result["properties"]["introduced"] = finding.introduced
    return result


def _place(finding: FindingView) -> dict[str, Any]:
    """GitHub refuses a result with no location, so one outside the repository points at its root."""
    path = posixpath.normpath(finding.file)
    inside = not path.startswith("/") and path.partition("/")[0] != ".."
    line = re.search(r":\s*L?(\d{1,9})", finding.location)
    return {
        "artifactLocation": {"uri": quote(path) if inside else ".", "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": max(1, int(line[1])) if line and inside else 1},
    }


def _literal(text: str) -> str:
    """In a SARIF message, braces are placeholders and `[text](target)` is a link."""
    text = text.replace("{", "{{").replace("}", "}}")
    return re.sub(r"[\\\[\]]", r"\\\g<0>", text) if "](" in text else text
