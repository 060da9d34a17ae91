"""Puts the gate's leads into a reviewer's prompt. A lead is a sign that green checks may say little of a change."""

from agents.briefing import bullets, compose, prompt, section
from gate.records import Leads
from gate.rules.leads import pinning
from gate.text import clip

_LONGEST = 12_000


def for_reviewer(leads: Leads | None) -> str:
    if leads is None:
        return ""
    found = clip(bullets(f"{lead.kind} at {lead.location}: {lead.detail}" for lead in leads.found), _LONGEST)
    return section("leads", compose(prompt("leads") if found else "", found, pinning(leads), *leads.untried))
