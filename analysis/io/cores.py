"""Sharing work between the processor's cores: threads for arrays, which NumPy lets run together, and else processes."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from typing import Any, Generic, Self, TypeVar, overload

from howfar.analysis.io.messages import UserError
from howfar.analysis.io.progress import progress

T = TypeVar("T")
MAX_CORES = 4  # more would mostly wait for Python, and each needs memory
_adopted: list[Callable[[], Any]] = []  # in a forked worker, the tasks that it may be asked to run


class once(Generic[T]):  # noqa: N801, as it is used like cached_property
    """A property that is worked out once. Unlike `cached_property`, it makes other threads wait for that."""

    def __init__(self, work: Callable[[Any], T]) -> None:
        self._work, self._name, self.__doc__ = work, work.__name__, work.__doc__

    @overload
    def __get__(self, instance: None, owner: type) -> Self: ...
    @overload
    def __get__(self, instance: object, owner: type) -> T: ...
    def __get__(self, instance: object, owner: type) -> "T | Self":
        if instance is None:
            return self
        known = vars(instance)
        with known.setdefault(f"{self._name} lock", threading.Lock()):
            if self._name not in known:
                known[self._name] = self._work(instance)
        known.pop(f"{self._name} lock", None)
        value: T = known[self._name]
        return value


def side_by_side(tasks: Sequence[Callable[[], T]], purpose: str) -> list[T]:
    """Run the tasks in threads, starting them in order, and return their results. `purpose` labels the progress bar."""
    pool = ThreadPoolExecutor(_cores())
    try:
        return [each.result() for each in progress([pool.submit(task) for task in tasks], purpose)]
    finally:
        pool.shutdown(cancel_futures=True)


def in_processes(tasks: Sequence[Callable[[], T]], purpose: str) -> list[T]:
    """Run the tasks with `in_the_background`, and return their results in order. `purpose` labels the progress bar."""
    with in_the_background(tasks) as running:
        return [each.result() for each in progress(running, purpose)]


@contextmanager
def in_the_background(tasks: Sequence[Callable[[], T]]) -> Iterator[list[Future[T]]]:
    """Start tasks that are mostly Python, which threads would not speed up, and yield a future for each.

    On Linux they run in forked copies of this process, so a task must change nothing: only its result comes back.
    Elsewhere forking is unsafe or impossible, and they run in turn in one thread.
    """
    pool: Executor
    others = set(multiprocessing.active_children())
    if sys.platform == "linux" and _cores() > 1 and not multiprocessing.current_process().daemon:
        pool = ProcessPoolExecutor(min(_cores(), len(tasks)), multiprocessing.get_context("fork"), _adopt, (tasks,))
        running = [pool.submit(_run_adopted, index) for index in range(len(tasks))]
    else:
        pool = ThreadPoolExecutor(1)
        running = [pool.submit(task) for task in tasks]
    workers = set(multiprocessing.active_children()) - others
    try:
        yield running
    except BrokenProcessPool:
        raise UserError("A helper process was killed, perhaps for lack of memory. Run the command again.") from None
    except BaseException:  # such as Ctrl+C, which must not wait for a task
        for worker in workers:
            worker.kill()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _adopt(tasks: Sequence[Callable[[], Any]]) -> None:
    """Set up a forked worker. It inherits the tasks, which could not be pickled, and leaves Ctrl+C to its parent."""
    _adopted[:] = tasks
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _run_adopted(index: int) -> Any:
    return _adopted[index]()


def _end_with_parent() -> None:
    """A worker inherits its parent's lock on the study, and would keep it for ever if the parent were killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _cores() -> int:
    return min(MAX_CORES, os.cpu_count() or 1)
