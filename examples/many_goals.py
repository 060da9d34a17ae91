"""Works through a list of goals, each on its own branch, under one shared budget.

    python many_goals.py --dollars 20 --check "pytest -q" "fix the date parser" "add a --quiet flag"

It calls a real model. It exits 0 if every goal ended done, and 2 if not.
"""

import argparse
import sys

from supervisor import Supervisor, SupervisorError


def work_through(repository: str, goals: list[str], checks: list[str], dollars: float) -> bool:
    """Each run may spend what the earlier ones left. Returns whether all ended done."""
    left, done = dollars, 0
    for number, goal in enumerate(goals):
        result = Supervisor(repository, goal=goal, checks=checks, max_budget_usd=left).run_sync()
        left -= result.cost_usd
        print(f"{result.outcome}: {goal} ({result.branch}, ${result.cost_usd:.2f})")
        if result.outcome == "done":
            done += 1
        # A refused login would only fail again. A run also halts when the money is nearly gone.
        if left <= 0 or result.reason in ("cost-budget", "credentials"):
            for waiting in goals[number + 1 :]:
                print(f"not started: {waiting}")
            break
    print(f"{done} of {len(goals)} done, for ${dollars - left:.2f} of ${dollars:.2f}")
    return done == len(goals)


def main() -> int:
    parser = argparse.ArgumentParser(description="Works through goals under one shared budget.")
    parser.add_argument("goals", nargs="+")
    parser.add_argument("--dollars", type=float, required=True)
    parser.add_argument("--check", action="append", required=True)
    parser.add_argument("--repository", default=".")
    given = parser.parse_args()
    try:
        return 0 if work_through(given.repository, given.goals, given.check, given.dollars) else 2
    except SupervisorError as error:
        print(error, file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
