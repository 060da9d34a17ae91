"""The gate's quiet runs neither starve nor deadlock."""

from types import SimpleNamespace

import anyio
import pytest

from agents.commands import Commands
from gate.checkout.quiet import Quiet

pytestmark = pytest.mark.anyio


async def hold(quiet, log):
    async with quiet.hold():
        log.append("gate")
        await anyio.lowlevel.checkpoint()


async def command(quiet, log, owner):
    await quiet.begin(owner, "call")
    log.append(owner)
    quiet.end(owner)


async def started(tasks, *call):
    tasks.start_soon(*call)
    await anyio.wait_all_tasks_blocked()


async def test_the_gate_waits_for_a_running_command():
    quiet, log = Quiet(), []
    await quiet.begin("hunter", "call")
    async with anyio.create_task_group() as tasks:
        await started(tasks, hold, quiet, log)
        log.append("the command ends")
        quiet.end("hunter", "call")
    assert log == ["the command ends", "gate"]


async def test_the_gate_and_the_agents_take_turns_in_the_order_in_which_they_came():
    quiet, log = Quiet(), []
    await quiet.begin("first", "call")
    async with anyio.create_task_group() as tasks:
        await started(tasks, hold, quiet, log)
        await started(tasks, command, quiet, log, "second")
        await started(tasks, hold, quiet, log)
        quiet.end("first")
    assert log == ["gate", "second", "gate"]


async def test_an_agents_parallel_commands_do_not_deadlock_with_a_waiting_gate():
    quiet, log = Quiet(), []
    await quiet.begin("hunter", "one")
    async with anyio.create_task_group() as tasks:
        await started(tasks, hold, quiet, log)
        with anyio.fail_after(30):
            await quiet.begin("hunter", "two")
        quiet.end("hunter")
    assert log == ["gate"]


async def test_a_command_whose_end_is_never_reported_expires():
    quiet, log = Quiet(), []
    await quiet.begin("hunter", "call")
    async with anyio.create_task_group() as tasks:
        await started(tasks, hold, quiet, log)
        quiet.expire("hunter", "call", 0)
    assert log == ["gate"]


async def test_a_cancelled_hold_lets_commands_start():
    quiet, log = Quiet(), []
    await quiet.begin("first", "call")
    async with anyio.create_task_group() as tasks:
        await started(tasks, hold, quiet, log)
        tasks.cancel_scope.cancel()
    await command(quiet, log, "second")
    assert log == ["second"]


def agent(quiet):
    return Commands(SimpleNamespace(shared=SimpleNamespace(quiet=quiet)))


async def test_an_agent_that_is_killed_in_a_command_frees_the_gate():
    quiet, log = Quiet(), []
    commands = agent(quiet)
    await commands.begin("call")
    async with anyio.create_task_group() as tasks:
        await started(tasks, hold, quiet, log)
        commands.close()
    assert log == ["gate"]


async def test_an_agent_that_is_killed_while_it_waits_leaves_no_command_behind():
    quiet = Quiet()
    commands = agent(quiet)
    async with anyio.create_task_group() as tasks, quiet.hold():
        await started(tasks, commands.begin, "call")
        commands.close()
    assert quiet.commands_running == 0
