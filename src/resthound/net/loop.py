"""Runs a coroutine on the fastest event loop that is installed, whether or not the caller is inside a loop itself."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent import futures
from contextlib import suppress
from functools import partial
from typing import Any, Generic, TypeVar

Result = TypeVar("Result")


def _new_loop() -> asyncio.AbstractEventLoop:
    try:
        import uvloop
    except ImportError:
        return asyncio.new_event_loop()
    return uvloop.new_event_loop()


def run(coroutine: Coroutine[Any, Any, Result]) -> Result:
    """As `asyncio.run`: Ctrl-C cancels the coroutine, lets it clean up, then raises KeyboardInterrupt."""
    if _in_event_loop():
        return Worker[Result](run, coroutine).wait()
    worker = threading.current_thread()
    with asyncio.Runner(loop_factory=_new_loop) as runner:
        return runner.run(worker.cancellable(coroutine) if isinstance(worker, Worker) else coroutine)


def _in_event_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


class Worker(threading.Thread, Generic[Result]):
    """Calls a blocking function at once, on a thread of its own. Cancelling reaches whatever it passes to `run`."""

    def __init__(self, function: Callable[..., Result], *arguments: Any) -> None:
        super().__init__(daemon=True)
        self._call = partial(function, *arguments)
        self._task: asyncio.Task[Any] | None = None
        self._cancelled = False
        self.result: futures.Future[Result] = futures.Future()
        self.start()

    def run(self) -> None:
        try:
            self.result.set_result(self._call())
        except BaseException as error:
            self.result.set_exception(error)

    def wait(self) -> Result:
        """Ctrl-C cancels the work, and lets it clean up."""
        try:
            futures.wait([self.result])
        except KeyboardInterrupt:
            self._cancel()
            futures.wait([self.result])
            raise
        return self.result.result()

    async def awaited(self) -> Result:
        """So does cancelling this."""
        ended, event_loop = asyncio.Event(), asyncio.get_running_loop()
        self.result.add_done_callback(lambda _: _call_in(event_loop, ended.set))
        try:
            await ended.wait()
        except asyncio.CancelledError:
            self._cancel()
            await ended.wait()
            raise
        return self.result.result()

    async def cancellable(self, coroutine: Coroutine[Any, Any, Any]) -> Any:
        self._task = asyncio.current_task()
        if self._cancelled:
            self._cancel()
        return await coroutine

    def _cancel(self) -> None:
        self._cancelled = True
        if self._task:
            _call_in(self._task.get_loop(), self._task.cancel)


def _call_in(event_loop: asyncio.AbstractEventLoop, function: Callable[[], object]) -> None:
    with suppress(RuntimeError):  # it has closed, so nobody waits
        event_loop.call_soon_threadsafe(function)
