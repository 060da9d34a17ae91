"""A lent secret reaches neither the API, nor the binary's stored conversation."""

from harness import ADDS_UP, ending

from supervisor.testing import bash, claim, read, tool

TOKEN = "q7Rk2mZp9xLw4TnB8vYc3HdF"


def test_no_tool_shows_a_lent_secret(project, model):
    project.env["ACME"] = TOKEN
    logs = bash('echo "sent $ACME" | tee calls.local; exit 1')
    searches = tool("Grep", pattern="sent", path="calls.local", output_mode="content")
    model.script("maker", [logs, read("calls.local"), searches, claim("blocked")])
    assert ending(project.run("--pass-env", "ACME", check=ADDS_UP)) == ("needs-human", "blocked")
    assert model.calls[-1].text.count("sent [redacted]") == 3
    assert not any(TOKEN in call.text for call in model.calls)
    assert not [path for path in project.folder.rglob("*") if path.is_file() and TOKEN.encode() in path.read_bytes()]
