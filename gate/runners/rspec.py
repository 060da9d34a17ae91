"""RSpec, also under Bundler and Rake. `shims/rspec.rb` reports its examples and chooses their files."""

import re
import shlex

from gate.inventory.builder import InventoryBuilder, without_volatile_values
from gate.inventory.model import Cause
from gate.runners.support import shim_reports
from gate.runners.support.protocol import Launch, Traces

# Ruby prints an uncaught error as "file:line:in method: message (Class)". The shim writes its details in that form.
_ERROR = re.compile(r"^(.+?):(?:\d+:in .*?:)? (.*) \(([\w:]+)\)$", re.MULTILINE)
_NOT_LOADED = re.compile(
    r"\((?:LoadError|SyntaxError|Gem::\w+|Bundler::\w+)\)$|^\S+\.rb:\d+: syntax errors?\b"
    r"|^Could not (?:find (?:gem )?\S+.* in |locate Gemfile)|^bundler: (?:command not found|failed to load)",
    re.MULTILINE,
)
_CALLED_ON_THE_TEST = re.compile(r" for (?:an instance of |#<)?(?:RSpec::ExampleGroups|main\b)")


def prepare(launch: Launch) -> None:
    site = launch.site
    if site.tracked_ending(".rb") and not site.check.junit:
        launch.append_to("SPEC_OPTS", f"--require {shlex.quote(str(site.shims / 'rspec.rb'))}")
        (site.shims / "rspec-chosen").write_text("".join(f"{test.partition('::')[0]}\n" for test in launch.only))


def read(traces: Traces, tally: InventoryBuilder) -> None:
    """An example's id is its file, then `::`, then its full description."""
    for entry in shim_reports.read("rspec", traces.site, tally):
        if entry.outcome == "unloaded":
            shim_reports.add_unloaded(entry, tally)
        else:
            test = f"{entry.file}::{without_volatile_values(entry.name)}"
            cause = cause_in_error(entry.details) if entry.outcome == "failed" else None
            tally.add(test, entry.outcome, entry.message, entry.file, cause)
    if traces.code and not tally.recognised and re.search(r"\brspec\b", traces.site.command):
        tally.causes.append(Cause("unloaded"))  # Bundler lacked a gem, or RSpec refused an option


def cause_in_error(text: str) -> Cause | None:
    """Reads a Ruby error. Returns None unless it shows that the test itself may be at fault."""
    if _NOT_LOADED.search(text):
        return Cause("unreached")
    for origin, message, kind in _ERROR.findall(text)[:1]:
        if kind == "NameError" or (kind == "NoMethodError" and _CALLED_ON_THE_TEST.search(message)):
            return Cause("bad-name", origin)
    return None
