"""A check that is a Python function of the script that started the run."""

import asyncio
import concurrent.futures
import inspect
import threading
import traceback
from collections.abc import Callable
from pathlib import Path

import anyio

from gate.text import duration, one_line


async def judge(function: Callable[..., object], folder: Path, timeout: float) -> tuple[str, str]:
    """Why the function finds the checkout red, and the details. Both are empty if it is green."""
    with anyio.move_on_after(timeout):
        try:
            result = await _in_a_thread(lambda: function(folder))
            if inspect.isawaitable(result):
                result = await result
            return ("" if result else f"returned {one_line(repr(result))}"), ""
        except Exception as error:
            return one_line(f"raised {type(error).__name__}: {error}"), "".join(traceback.format_exception(error))
    return f"timed out after {duration(timeout)}", ""


async def _in_a_thread(call: Callable[[], object]) -> object:
    """In a daemon thread, unlike anyio's: a function that never returns must not keep the process alive."""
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
