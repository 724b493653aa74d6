"""The process that runs one experiment of the queue. Standard error is its log.

Standard output says only why it failed, which a log on a full disk could not. It stops when its standard input ends.
That is how the server cancels it, and it also happens when the server is killed.
"""

import fcntl
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Thread, main_thread

from resthound.model.errors import UsageError
from resthound.model.text import one_line

INTERRUPTED = 130
FAILED = 2
_CLEAN_UP = 90.0  # seconds, which a cluster may need to delete a namespace


def command(experiment: Path, out: Path, backend: str, lock: Path) -> list[str]:
    # -P: a module in the current folder must not stand in for one of ours.
    return [
        sys.executable,
        "-P",
        "-m",
        "resthound.jobs.bench_worker",
        *map(str, (experiment, out, backend, lock)),
    ]


def _stop_at_end_of(lifeline: int) -> None:
    os.read(lifeline, 1)
    signal.pthread_kill(main_thread().ident or 0, signal.SIGINT)
    time.sleep(_CLEAN_UP)
    os._exit(INTERRUPTED)


def work(run: Callable[[Path, Path, str], None], experiment: str, out: str, backend: str, lock: str) -> int:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    verdict = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    try:
        Thread(target=_stop_at_end_of, args=(sys.stdin.fileno(),), daemon=True).start()
        with Path(lock).open("w") as turn:
            fcntl.flock(turn, fcntl.LOCK_EX)  # the worker of a killed server may still be cleaning up
            run(Path(experiment), Path(out), backend)
    except KeyboardInterrupt:
        return INTERRUPTED
    except (UsageError, OSError) as error:
        reason = f"{one_line(str(error), 1000)}\n".encode(errors="replace")
        for descriptor in (verdict, sys.stderr.fileno()):
            with suppress(OSError):
                os.write(descriptor, reason)
        return FAILED
    return 0
