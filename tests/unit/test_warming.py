"""Which of several hunters with one system prompt is sent first."""

import anyio
import pytest

from agents.request import RUN, Request
from supervisor.engine.warming import Warming

REQUEST = Request("hunter", "boundary", "the area's source", "", RUN)


@pytest.mark.anyio
async def test_the_first_in_line_goes_first_though_the_second_is_ready_sooner():
    warming, sent = Warming(), []
    with warming.place_in_line("area") as first, warming.place_in_line("area") as second:

        async def send_second():
            sent.append(await second(REQUEST))

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(send_second)
            await anyio.wait_all_tasks_blocked()
            request = await first(REQUEST)
            assert not sent
            request.on_answer_begun()
    assert sent
