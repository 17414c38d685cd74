"""Processes that compute for the interface, so that no key waits and no fault closes it."""

import asyncio
import os
import sys
from collections.abc import Callable
from contextlib import redirect_stderr
from typing import TYPE_CHECKING, NamedTuple, ParamSpec, TypeVar

from engine.errors import InputError

if TYPE_CHECKING:
    from concurrent.futures import Future, ProcessPoolExecutor

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def _start() -> None:
    """Keep off the screen, and end when the interface does, however that happens."""
    import multiprocessing
    import threading

    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)

    def follow() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(0)

    threading.Thread(target=follow, daemon=True).start()


class Helper:
    """One process, started when first needed, that runs one function of jobs.py at a time.

    A call that is cancelled while it waits its turn is never made.
    """

    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None
        self._busy: Future | None = None

    async def call(
        self, job: Callable[Arguments, Result], *arguments: Arguments.args, **keys: Arguments.kwargs
    ) -> Result:
        """The job's result. Any failure is raised as an `InputError` that can be shown."""
        from concurrent.futures.process import BrokenProcessPool

        while self._busy and not self._busy.done():
            await asyncio.sleep(0.005)
        try:
            self._busy = self._process().submit(job, *arguments, **keys)
            return await asyncio.wrap_future(self._busy)
        except InputError:
            raise
        except BrokenProcessPool:
            self.close()
            raise InputError("the computation was killed, perhaps for want of memory") from None
        except OSError as error:
            raise InputError(f"{error.filename or 'a file'}: {error.strerror or error}") from None
        except Exception as error:
            raise InputError(
                f"this cannot be shown ({error!r:.200}); run the study again"
            ) from None

    def _process(self) -> "ProcessPoolExecutor":
        import multiprocessing
        from concurrent.futures import ProcessPoolExecutor

        if self._pool is None:
            with redirect_stderr(sys.__stderr__):  # multiprocessing needs its file descriptor
                self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start)
                self._pool.submit(int)  # which starts the process
        return self._pool

    def close(self) -> None:
        """Stop at once, whatever it is doing."""
        if self._pool:
            for process in (self._pool._processes or {}).values():
                process.kill()
            self._pool.shutdown(cancel_futures=True)
        self._pool = self._busy = None


class Helpers(NamedTuple):
    """A helper for each kind of work, so that none waits for another kind."""

    views: Helper
    files: Helper
    checks: Helper
