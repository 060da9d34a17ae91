"""What the guard answers, and the advice that goes with each rule that denies."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Verdict:
    allowed: bool
    rule: str
    advice: str = ""


ADVICE = {
    "unknown-tool": "This tool is not available. Use the tools that you were given.",
    "malformed-input": "The tool's input is not valid. Correct it and call the tool again.",
    "guard-error": "The guard could not judge this call. Try a simpler form of it.",
    "expired": "The run is out of time. Change nothing more, and give your final reply now.",
    "read-only": "You may not change files in this role. Describe the change in your reply instead.",
    "outside-workspace": "Write only inside the workspace. For a scratch file, use Bash and /tmp.",
    "denylist": (
        "This path is on the denylist. Use another file (.env.example for settings), "
        "or say in your reply what a person should put there."
    ),
    "credentials": "This may hold credentials. Work without it, or read a template such as .env.example.",
    "not-shown": (
        "Only the workspace, its dependencies and the toolchains can be read. For a file of the project, use its "
        "path in the workspace. If you need another, say in your reply that it needs adding to `lend`."
    ),
    "private-path": "This path belongs to the supervisor. Keep to the workspace.",
    "broad-search": (
        "This search could reach credentials or run state. Search the workspace, "
        "or one library's folder with a glob such as *.py."
    ),
    "sandbox-off": "Commands always run in the sandbox. Leave out dangerouslyDisableSandbox.",
    "background": "Leave out run_in_background. Run the command in the foreground, with a longer timeout if needed.",
    "unparsable": (
        "The command could not be parsed. Check its quoting, quote a heredoc's delimiter (<<'EOF'), "
        "or split it into simpler commands."
    ),
    "too-large": "The command is too large to judge. Split it up, and create long files with the Write tool.",
    "too-deep": "The command is nested too deeply to judge. Split it into simpler commands.",
    "dynamic-command": (
        "What this would run is not known until it runs. Spell out the program and its subcommand, "
        "and pipe nothing into a shell."
    ),
    "git-push": "Do not push. Leave your work in the workspace; the supervisor delivers it.",
    "git-merge": "Do not merge, rebase or pull. Edit the files on the current branch; a person merges.",
    "git-commit": "This run only reports, so do not commit. Describe the change in your reply instead.",
    "git-alias": "Do not define git aliases or turn on autocorrect. Spell out the git subcommand.",
    "pr-merge": "Do not merge pull requests. A person does that.",
    "publish": "Do not publish. Build locally (npm pack, cargo package, uv build), and leave releasing to a person.",
    "run-control": "Only a person may start or change a run. If you cannot go on, say so in your reply.",
    "strict": (
        "Strict mode does not allow this program. Use the run's checks, git, make, inspection tools and the "
        "file tools, or say in your reply that it needs adding to strict_allow."
    ),
}
_MAX_SUBJECT = 200


class Denied(Exception):
    """Ends a judgment, from however deep inside it."""

    def __init__(self, rule: str, subject: str = "") -> None:
        super().__init__(rule)
        shown = subject[:_MAX_SUBJECT].replace("\0", "…").encode(errors="replace").decode()
        self.verdict = Verdict(False, rule, f"{shown}: {ADVICE[rule]}" if shown else ADVICE[rule])
