"""In JavaScript and Go, a hunter's test proves a bug only if it reaches the code."""

import threading

from harness import DONE, ending, finding, once, statuses
from tools import needs

from supervisor.testing import claim, hunt, verdict, write


def test_javascript_that_never_reaches_the_code_proves_nothing(project, model):
    needs(project, "node")
    project.commit({"half.js": "exports.half = x => undefined_in_the_source\n"})
    contents = {
        "syntax.js": "foo(",
        "global.js": "describe('x', () => {})",
        "inner.js": "require('node:test')('x', () => { nope() })",
        "export.mjs": "import { nothing } from 'node:fs'",
        "real.js": "require('node:test')('x', () => { require('./half').half(1) })",
    }
    reported = [
        finding(path, path=path, content=text, command=f"node --test {path}") for path, text in contents.items()
    ]
    model.script("hunter", hunt(*reported), hunt())
    assert statuses(project.hunt(level="L1", checks=["true"])) == ["suspected"] * 4 + ["confirmed"]


def test_a_go_sweep_with_a_wrong_result_a_crash_and_a_test_that_does_not_compile(project, model):
    needs(project, "go")
    project.env["GOFLAGS"] = "-vet=off"  # vet would take most of the time
    source = "package calc\n\nfunc Half(x int) int { return x / 3 }\n\nfunc Run(c chan int) { go panic(1); <-c }\n"
    project.commit({"go.mod": "module calc\n\ngo 1.19\n", "calc.go": source})

    def reported(name, body, line):
        content = f'package calc\n\nimport "testing"\n\nfunc Test{name}(t *testing.T) {{ {body} }}\n'
        return finding(name, path=f"{name}_test.go", content=content, command=f"go test -run Test{name} .", line=line)

    half, crash = reported("Half", "if Half(4) != 2 { t.Fail() }", 3), reported("Run", "Run(make(chan int))", 5)
    model.script("hunter", hunt(half, crash, reported("Slip", "nothing()", 9)), hunt())
    both_are_ruled = threading.Barrier(2)  # else the fix could mend the second bug first
    fix = [write("calc.go", source.replace("/ 3", "/ 2").replace("go panic(1); <-c", "")), claim()]
    model.script("verifier/finding", [verdict()], once(both_are_ruled.wait, [verdict()]))
    model.script("maker", once(both_are_ruled.wait, fix), fix)
    events = []
    summary = project.hunt(on_event=events.append, checks=[{"cmd": "go test ./...", "repeat": 2}])
    assert (ending(summary), statuses(summary)) == (DONE, ["fixed", "fixed", "suspected"])
    assert not any("(cached)" in event.results[0].excerpt for event in events if event.kind == "checked")
