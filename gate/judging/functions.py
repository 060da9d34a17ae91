"""A check that is a Python function of the script that started the run."""

import asyncio
import concurrent.futures
import inspect
import threading
import traceback
from collections.abc import Callable

import anyio

from gate.checkout.checkouts import Checkout
from gate.errors import SupervisorError
from gate.plan import Check
from gate.text import duration, one_line


async def run_function(checkout: Checkout, check: Check) -> tuple[int | None, str, str]:
    """Calls the function. Returns an exit code as a command's would be, why it failed, and any traceback.

    The function runs outside the sandbox, so it gets a checkout of its own, in which no command has run.
    """
    shared = checkout.shared
    function = shared.functions.get(check.cmd or "")
    if function is None:
        raise SupervisorError(
            f"The check {check.cmd} is a function of the script that started this run, and cannot be stored. "
            "Only that script can run it: resume the run from there."
        )
    clean = shared.get(f"{checkout.name}-function", "gate")
    await clean.sync(checkout.commit, checkout.tree)
    with anyio.move_on_after(check.timeout):
        try:
            result = await _in_a_thread(lambda: function(clean.path))
            if inspect.isawaitable(result):
                result = await result
            return (0, "", "") if result else (1, f"returned {one_line(repr(result))}", "")
        except Exception as error:
            return 1, one_line(f"raised {type(error).__name__}: {error}"), "".join(traceback.format_exception(error))
    return None, f"timed out after {duration(check.timeout)}", ""


async def _in_a_thread(call: Callable[[], object]) -> object:
    """Calls a plain function without blocking the event loop.

    In a daemon thread, unlike anyio's: a function that never returns must not keep the process alive.
    """
    future = concurrent.futures.Future[object]()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(call())
        except BaseException as error:  # `sys.exit` and `pytest.fail` make a check red, and do not end the run
            passes_as_it_is = isinstance(error, Exception) and not isinstance(error, StopIteration)
            future.set_exception(error if passes_as_it_is else RuntimeError(repr(error)))

    threading.Thread(target=work, daemon=True).start()
    return await asyncio.wrap_future(future)
