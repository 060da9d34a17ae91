"""The parts that prompts are built from. What is stable comes first, so that the API's cache serves it."""

from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from pathlib import Path

from gate.ledger import Row
from gate.plan import Check
from gate.rules.evidence import command_of
from gate.rules.findings import Finding
from gate.rules.state import State
from gate.survey.change import Change
from gate.text import clip

INLINE = 100_000  # characters; a longer text goes to a file
_TEST_LIST = 8000
_TASK = 3000  # of each task, for whoever reads them all; its own review had all of it
NOTICED = "Faults outside this job that you saw and left alone, each with its place, for the person. Usually empty."


@cache
def prompt(name: str) -> str:
    return (files("agents") / "prompts" / f"{name}.md").read_text(encoding="utf-8").strip()


def section(tag: str, body: str) -> str:
    """The body between tags, or nothing if it is empty. The body cannot close its own tag."""
    return f"<{tag}>\n{body.replace(f'</{tag}>', f'< /{tag}>').strip()}\n</{tag}>" if body.strip() else ""


def compose(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part)


def bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def system(name: str, state: State, *more: str) -> str:
    """A role's system prompt: the prompt file `name`, then what the run is about, then `more`."""
    plan = state.plan
    return compose(
        prompt(name),
        section("goal", plan.goal),
        section("review", prompt("review") if plan.review else ""),
        section("acceptance_criteria", bullets(plan.criteria)),
        section("spec", plan.spec_text),
        section("checks", bullets(map(_check, plan.checks))),
        _known_failures(state),
        section("package", prompt("package").replace("{dir}", plan.dir) if plan.dir else ""),
        *more,
        section("analyzer_notes", state.notes or ""),
    )


def _check(check: Check) -> str:
    if check.human_required:
        return f"{check.id}: a person will confirm this"
    if check.function:
        return f"{check.cmd} must return true. It is the user's own function, which only the gate can run"
    output = f" and print a match for /{check.expect_output}/" if check.expect_output else ""
    return f"`{check.cmd}` must exit {check.expect}{output}"


def _known_failures(state: State) -> str:
    if not state.plan.known_failures or not (tests := _failing_on_base(state)):
        return ""
    return section(
        "known_failures",
        "These tests fail on the base. The user has excused them, so the checks count as green while they still run "
        "and fail. Green checks therefore say nothing about them: if the goal is about one, run it yourself.\n"
        + clip(bullets(tests), _TEST_LIST),
    )


def _failing_on_base(state: State) -> list[str]:
    return [test for check, failure in state.on_base.failures.items() for test in failure.ids if test != check]


def unreliable_checks(state: State) -> str:
    """Tells a reviewer of the tests that failed and were excused: flaky ones, and those that fail on the base too."""
    flaky = red_base = ""
    if state.flaky:
        flaky = (
            "The gate saw each of these fail once and then pass twice. It "
            "does not hold that against the change. Consider whether the change could be what made one flaky.\n"
            + clip(bullets(command_of(state, name) for name in state.flaky), _TEST_LIST)
        )
    if state.on_base.stays_red and not state.plan.known_failures:
        failing = _failing_on_base(state) or [command_of(state, check) for check in state.on_base.failures]
        red_base = (
            "These failed when the run began, and some may pass by now. One that still fails is not held against the "
            "change.\n" + bullets(failing)
        )
    return compose(section("flaky_tests", flaky), section("failing_on_the_base", clip(red_base, _TEST_LIST)))


def added_tasks(state: State) -> str:
    return section("tasks_added_by_the_user", bullets(state.tasks))


def tasks_done(state: State) -> str:
    """For the final reviewers of a run that has a task list."""
    done = (task for task in state.task_list.values() if task.is_done)
    texts = (f"{task.id}: {clip(compose(task.asked.text, *task.notes), _TASK)}" for task in done)
    return section("tasks_done", compose(prompt("tasks-done"), *texts)) if state.task_list else ""


def attached(tag: str, text: str, folder: Path) -> str:
    """A section with the text, or with the path of a file in `folder` that holds it if it is long. Nothing is cut."""
    if len(text) <= INLINE:
        return section(tag, text)
    path = folder / f"{tag}.txt"
    path.write_text(text, encoding="utf-8", errors="replace")
    lines = text.count("\n") + 1
    return section(tag, f"Too large to show here. Read all {lines:,} lines, in parts, from {path}")


def diff(change: Change, folder: Path) -> str:
    if not change.diff:
        return section("diff", "The commit does not differ from the base.")
    outside = ""
    if change.outside:
        outside = compose(prompt("outside-the-package"), clip(bullets(change.outside), 10_000))
    return compose(
        section("changed_files", change.stat),
        section("changed_outside_the_package", outside),
        attached("diff", change.diff, folder),
    )


def bug(finding: Finding, with_reproduction: bool = True) -> str:
    """A finding as its hunter reported it, but with the verifier's grade once there is one."""
    found = finding.report
    parts = [f"{finding.severity}: {found.title}\nAt {found.location}\n{found.why}"]
    if with_reproduction and (repro := found.repro):
        parts += [f"Reproduction, run with `{repro.command}`, in {repro.path}:", repro.content]
    return compose(*parts)


def fixes(state: State) -> str:
    fixed = (finding for finding in state.findings.values() if finding.landed)
    return section("bugs_fixed", bullets(f"{f.id} {f.report.location}: {f.report.title}" for f in fixed))


def row(found: Row) -> str:
    reason = f" ({found.reason})" if found.reason else ""
    return f"{found.severity} at {found.location}: {found.finding}{reason}"
