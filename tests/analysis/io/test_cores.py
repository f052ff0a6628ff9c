import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from select import select
from threading import Barrier

import pytest
from filelock import FileLock

from howfar.analysis.io.cores import in_processes, in_the_background, once, side_by_side
from howfar.analysis.io.messages import UserError

forks = pytest.mark.skipif(sys.platform != "linux" or os.cpu_count() < 2, reason="needs Linux and two cores")


def test_threads_that_ask_together_share_one_result():
    class Slow:
        @once
        def value(self):
            time.sleep(0.05)
            return object()

    slow, together = Slow(), Barrier(4, timeout=30)

    def ask(_):
        together.wait()
        return slow.value

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(ask, range(4)))) == 1


@pytest.mark.parametrize("run", [side_by_side, in_processes])
def test_results_keep_their_order_and_an_error_is_raised_as_it_was(run):
    assert run([lambda number=number: time.sleep(0.01 * (number % 3)) or number for number in range(9)], "") == [
        *range(9)
    ]
    with pytest.raises(ZeroDivisionError):
        run([lambda: time.sleep(0.05), lambda: 1 / 0], "")


@forks
def test_a_killed_worker_gives_a_message_and_no_wait():
    with pytest.raises(UserError, match="A helper process was killed"):
        in_processes([lambda: os.kill(os.getpid(), signal.SIGKILL), os.getpid], "")


@forks
def test_workers_end_with_their_parent_and_so_free_its_lock(tmp_path):
    code = """
import sys, time, filelock
from howfar.analysis.io.cores import in_processes
with filelock.FileLock(sys.argv[1]):
    in_processes([lambda: print(flush=True) or time.sleep(600)] * 2, "")
"""
    with subprocess.Popen([sys.executable, "-c", code, tmp_path / "lock"], stdout=subprocess.PIPE) as parent:
        assert [parent.stdout.readline() for _ in range(2)] == [b"\n", b"\n"]
        parent.kill()
        assert select([parent.stdout], [], [], 30)[0] and parent.stdout.read() == b""  # no worker holds it open
    with FileLock(tmp_path / "lock", timeout=30) as lock:
        assert lock.is_locked


@forks
def test_an_interruption_does_not_wait_for_the_workers():
    with pytest.raises(KeyboardInterrupt), in_the_background([partial(time.sleep, 600)] * 3):
        raise KeyboardInterrupt
    assert multiprocessing.active_children() == []
