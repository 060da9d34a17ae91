"""Runs the loop from a script: `python embed.py PATH-TO-A-REPOSITORY`. It calls a real model, up to the cap below."""

import asyncio
import sys

from supervisor import Supervisor, SupervisorError


def show(event) -> None:
    if event.kind == "pass-ended":
        print(f"pass: {event.status}, {event.summary}")


async def main(repository: str) -> int:
    try:
        run = Supervisor(repository, goal="fix the failing tests", checks=["pytest -q"], tier="light", max_budget_usd=2)
        result = await run.run(on_event=show)
    except SupervisorError as error:
        print(error, file=sys.stderr)
        return 1
    print(f"{result.outcome} on {result.branch}: {result.detail}")
    return result.exit_code


if __name__ == "__main__":
    sys.exit(asyncio.run(main(sys.argv[1] if len(sys.argv) > 1 else ".")))
