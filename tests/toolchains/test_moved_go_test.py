"""In Go, a test that was moved has the same name as the hunter's, and the two cannot be compiled together."""

from harness import DONE, ending, finding
from tools import needs

from supervisor.testing import bash, claim, hunt, write

SOURCE = "package calc\n\nfunc Half(x int) int { return x / 3 }\n"
OPENING = 'package calc\n\nimport "testing"\n'
ZERO = "\nfunc TestZero(t *testing.T) {\n\tif Half(0) != 0 {\n\t\tt.Fail()\n\t}\n}\n"
FOUR = "\nfunc TestFour(t *testing.T) {\n\tif Half(4) != 2 {\n\t\tt.Fail()\n\t}\n}\n"


def test_a_moved_go_test_lands_alone_and_the_hunters_still_runs(project, model):
    needs(project, "go")
    project.env["GOFLAGS"] = "-vet=off"  # vet would take most of the time
    project.commit({"go.mod": "module calc\n\ngo 1.19\n", "calc.go": SOURCE, "calc_test.go": OPENING + ZERO})
    bug = finding("half", path="four_test.go", content=OPENING + FOUR, command="go test -run TestFour .")
    model.script("hunter", hunt(bug | {"location": "calc.go:3"}), hunt())
    moves = [bash("rm four_test.go"), write("calc_test.go", OPENING + FOUR + ZERO)]
    model.script("maker", [*moves, write("calc.go", SOURCE.replace("3", "2")), claim()])
    summary = project.hunt(checks=["go test ./..."])
    assert (ending(summary), summary["passes"]) == (DONE, 1)
    assert "four_test.go" not in project.files()
