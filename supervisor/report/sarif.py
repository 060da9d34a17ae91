"""SARIF 2.1.0, in the subset that GitHub code scanning reads.

A fixed finding is still an alert: the log describes the base, or the reviewed commit, where the bug stays until the
run's branch is merged.
"""

import json
import re
from typing import Any
from urllib.parse import quote

from gate.records import digest
from supervisor.report.findings import FindingView
from supervisor.report.view import ReportView
from supervisor.views.standing import Standing

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = {"CRITICAL": "error", "HIGH": "error", "MEDIUM": "warning", "LOW": "note"}
_SECURITY = ("security-", "input-trust", "dependency-supply")
_STANDINGS = {
    Standing.CONFIRMED: "Confirmed by a failing test, and not fixed.",
    Standing.FIXED: "Confirmed by a failing test, and fixed on the run's branch.",
    Standing.LINKED: "Shown by a failing test. Another run's branch has a fix, which is not merged.",
    Standing.WAITING: "It is waiting for its proof or its ruling, so it is not known to be a bug.",
    Standing.SUSPECTED: "Only suspected: it is not known to be a bug.",
}


def sarif(report: ReportView) -> str:
    alerts = [finding for finding in report.findings if finding.standing in _STANDINGS]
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
    paragraphs = [title, _STANDINGS[finding.standing], finding.why, *finding.notes]
    counts = finding.real and finding.introduced is not False  # an older bug is no reason to hold a pull request
    result: dict[str, Any] = {
        "ruleId": _lens(finding),
        "ruleIndex": lenses.index(_lens(finding)),
        "level": _LEVELS[finding.severity] if counts else "note",
        "message": {"text": _literal("\n\n".join(filter(None, paragraphs)))},
        "locations": [{"physicalLocation": _place(finding)}],
        "partialFingerprints": _fingerprints(finding),
        "properties": {"id": finding.id, "status": str(finding.standing), "severity": finding.severity},
    }
    if finding.introduced is not None:
        result["baselineState"] = "new" if finding.introduced else "unchanged"
        result["properties"]["introduced"] = finding.introduced
    return result


def _fingerprints(finding: FindingView) -> dict[str, str]:
    """What lets a service know an alert again on a later night, when its id and its line's number have changed.

    GitHub reads only the hash of the line. Other services may use the one of the file's name and the title.
    """
    words = sorted(re.findall(r"\w+", finding.title.casefold()))
    by_line = {"primaryLocationLineHash": finding.anchor.line_hash} if finding.anchor.line_hash else {}
    return by_line | {"supervisorFinding/v1": digest(finding.anchor.path, *words)}


def _place(finding: FindingView) -> dict[str, Any]:
    """GitHub refuses a result with no location, so a finding outside the repository points at its root."""
    return {
        "artifactLocation": {"uri": quote(finding.anchor.path), "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": finding.anchor.line},
    }


def _literal(text: str) -> str:
    """Escapes text for a SARIF message, where braces are placeholders and `[text](target)` is a link."""
    text = text.replace("{", "{{").replace("}", "}}")
    return re.sub(r"[\\\[\]]", r"\\\g<0>", text) if "](" in text else text
