"""Ranges that overlap. Each begins just before its mark "in", and ends just after its "out"."""

import asyncio
import contextlib
import copy
import inspect
import threading

import kerntrace
from kerntrace import mark

shared = kerntrace.range("shared")


async def overlap(span, case):
    """The first to begin is the first to end, which a stack would get wrong."""
    with span:
        mark(f"{case} in")
        await asyncio.sleep(0)
        mark(f"{case} out")


async def stacked(case):
    with contextlib.ExitStack() as stack:
        stack.enter_context(shared)
        await overlap(contextlib.nullcontext(), case)


async def handed_on(case):
    async with contextlib.AsyncExitStack() as stack:
        stack.enter_context(shared)
        async with stack.pop_all():
            await overlap(contextlib.nullcontext(), case)


@kerntrace.range("coroutine")
async def coroutine(case):
    await overlap(contextlib.nullcontext(), case)
    return case


@kerntrace.range("async generator")
async def echo():
    mark("echo in")
    try:
        assert (yield 1) == "sent"
        yield 2
    except KeyError:
        yield 3
    finally:
        mark("echo out")


async def tasks():
    await asyncio.gather(overlap(kerntrace.range("a"), "a"), overlap(kerntrace.range("b"), "b"))
    await asyncio.gather(overlap(shared, "c"), overlap(shared, "d"), overlap(shared, "e"))
    await asyncio.gather(stacked("h"), handed_on("i"), stacked("j"))
    assert await asyncio.gather(coroutine("f"), coroutine("g")) == ["f", "g"]
    source = echo()
    assert [await source.asend(None), await source.asend("sent")] == [1, 2]
    assert await source.athrow(KeyError()) == 3
    await source.aclose()


@kerntrace.range("generator")
def generator():
    mark("generator in")
    yield
    mark("generator out")


@kerntrace.range("function", domain="mine")
def failing(case):
    """Its text."""
    mark(f"{case} in")
    mark(f"{case} out")
    raise KeyError


def in_thread(function, *arguments):
    thread = threading.Thread(target=function, args=arguments)
    thread.start()
    thread.join()


def threads():
    moved = generator()
    next(moved)
    in_thread(list, moved)

    entered, left = threading.Event(), threading.Event()

    def second():
        with contextlib.ExitStack() as stack:
            stack.enter_context(shared)
            mark("second in")
            entered.set()
            left.wait()
            mark("second out")

    thread = threading.Thread(target=second)
    with shared:
        mark("first in")
        thread.start()
        entered.wait()
        mark("first out")
    left.set()
    thread.join()


asyncio.run(tasks())
threads()
with contextlib.suppress(KeyError):
    failing("raised")
with copy.deepcopy(shared):
    mark("copy in")
    mark("copy out")
assert (failing.__name__, failing.__doc__) == ("failing", "Its text.")
assert inspect.iscoroutinefunction(coroutine) and inspect.isasyncgenfunction(echo)
