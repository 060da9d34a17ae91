"""One long run, with faults injected, watched from outside."""

import itertools

import psutil
from harness import ending

from supervisor.testing import bash, claim, fault, write

PASSES = 400


def memory(project, model):
    project.env["CLAUDE_CODE_MAX_RETRIES"] = "0"
    numbers, samples, faulted = itertools.count(1), {}, set()
    number = next(numbers)

    def sample():
        process = psutil.Process(running.pid)
        checkouts = len(list(project.run_folder().glob("work/*/tree")))
        return process.memory_info().rss, len(process.children(recursive=True)), process.num_fds(), checkouts

    def turn(_):
        nonlocal number
        if number % 10 == 5 and number not in faulted:
            faulted.add(number)
            if number % 30 == 5:
                return [fault(529, "overloaded_error")]
            if number % 30 == 15:
                return [fault(400, "invalid_request_error", "prompt is too long")]
            next(child for child in psutil.Process(running.pid).children() if child.name() == "claude").kill()
            return [fault(500)]
        for mark in (PASSES // 10, PASSES):
            if mark - 3 < number <= mark:  # the least of three, since the last pass's binary may still be exiting
                now = sample()
                samples[mark] = tuple(map(min, now, samples.get(mark, now)))
        steps = [write("count.py", f"N = {number}\n"), bash("setsid sleep 303 &"), claim("continue", "x" * 600)]
        number = next(numbers)
        return steps

    model.script("maker", turn)
    running = project.start("--max-iters", str(PASSES))
    summary = project.summary(running, timeout=3600)
    assert (ending(summary), summary["passes"]) == (("halted", "max-iters"), PASSES)
    (early, *held_early), (late, *held_late) = samples[PASSES // 10], samples[PASSES]
    left = [p for p in psutil.process_iter(["cwd"]) if (p.info["cwd"] or "").startswith(str(project.folder))]
    no_more = all(now <= before for now, before in zip(held_late, held_early, strict=True))
    tidy = no_more and not left and not (project.run_folder() / "work").exists()
    return late / early <= 1.2 and tidy, (
        f"{late / early:.2f} times: {late >> 20} MB against {early >> 20} MB, through {len(faulted)} faults; "
        f"processes, descriptors and checkouts {held_late} against {held_early}; {len(left)} processes left"
    )
