"""Runs the submitted experiments one at a time, oldest first, each in a worker process."""

import logging
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from threading import Condition, Thread
from typing import IO

from resthound.lab.backends import BACKENDS
from resthound.lab.server import worker
from resthound.lab.server.protocol import State
from resthound.lab.server.submissions import Conflict, Entry, Submissions
from resthound.model.errors import UsageError, nearest

# In place of a back end: experiments are accepted and kept, and nothing is executed.
NO_BACKEND = "none"
_AFTER_TROUBLE = 10.0  # seconds before a full or missing disk is tried again

_log = logging.getLogger(__name__)


class Queue:
    def __init__(self, submissions: Submissions, backend: str) -> None:
        if backend not in (known := (*BACKENDS, NO_BACKEND)):
            raise UsageError(f"there is no back end {backend!r}", hint=nearest(backend, known))
        self.submissions = submissions
        self._backend = backend
        self._changed = Condition()
        self._closing = False
        self._working: tuple[int, subprocess.Popen[bytes]] | None = None

    @contextmanager
    def running(self) -> Iterator[None]:
        """Leaving stops the experiment under way, which the next server then resumes."""
        with self.submissions.owned():
            for entry in self.submissions.entries():
                if entry.state is State.RUNNING:
                    self._note(entry, State.QUEUED)
            thread = Thread(target=self._work, daemon=True)
            thread.start()
            try:
                yield
            finally:
                with self._changed:
                    self._closing = True
                    self._stop_worker()
                    self._changed.notify_all()
                thread.join()

    def submit(self, upload: IO[bytes], *, packed: bool, file: str, name: str | None) -> Entry:
        entry = self.submissions.add(upload, packed=packed, file=file, name=name)
        with self._changed:
            _log.info("experiment %d was submitted", entry.id)
            self._changed.notify_all()
        return entry

    def cancel(self, number: int) -> Entry:
        """Returns once its runs have cleaned up. The state is saved first, so that a restart cannot undo it."""
        with self._changed:
            entry = self.submissions.entry(number)
            if entry.state in (State.FINISHED, State.FAILED):
                raise Conflict(f"experiment {number} has already {entry.state}")
            entry = self._move(entry, State.CANCELLED)
            if (working := self._working) and working[0] == number:
                self._stop_worker()
                self._changed.wait_for(lambda: self._working is not working)
            return entry

    def resume(self, number: int) -> Entry:
        """Queues it again, for the runs that are missing or invalid."""
        with self._changed:
            entry = self.submissions.entry(number)
            if not entry.file:
                raise Conflict(f"experiment {number} cannot resume: {entry.reason}")
            return self._move(entry, State.QUEUED) if entry.state.ended else entry

    def _move(self, entry: Entry, state: State, reason: str = "") -> Entry:
        entry = replace(entry, state=state, reason=reason)
        with self._changed:
            self.submissions.save(entry)
            self._changed.notify_all()
        _log.info("experiment %d: %s", entry.id, state)
        return entry

    def _note(self, entry: Entry, state: State, reason: str = "") -> None:
        """What has happened is told even if it cannot be saved. The next server would just resume the experiment."""
        try:
            self._move(entry, state, reason)
        except OSError:
            self.submissions.remember(replace(entry, state=state, reason=reason))

    def _stop_worker(self) -> None:
        if self._working and (lifeline := self._working[1].stdin):
            lifeline.close()

    def _work(self) -> None:
        while not self._closing:
            try:
                self._run_next()
            except OSError as error:
                _log.error("the queue is held up: %s", error)
                with self._changed:
                    with suppress(OSError):
                        if entry := self._next():
                            self._note(entry, State.QUEUED, f"held up: {error.strerror or error}")
                    self._changed.wait_for(lambda: self._closing, _AFTER_TROUBLE)

    def _next(self) -> Entry | None:
        waiting = (entry for entry in self.submissions.entries() if not entry.state.ended)
        return None if self._backend == NO_BACKEND else next(waiting, None)

    def _run_next(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._closing or self._next())
            if self._closing or not (entry := self._next()):
                return
            process = self._start(self._move(entry, State.RUNNING))
            self._working = (entry.id, process)
        assert process.stdout
        with process.stdout as verdict:
            reason = verdict.read().decode(errors="replace").strip()
        code = process.wait()
        with self._changed, suppress(UsageError):  # its folder may have been removed
            self._stop_worker()
            self._working = None
            self._changed.notify_all()
            if (entry := self.submissions.entry(entry.id)).state is State.RUNNING:
                self._note(entry, *self._outcome(entry, code, reason))

    def _start(self, entry: Entry) -> subprocess.Popen[bytes]:
        submissions = self.submissions
        out, lock = submissions.results(entry).path, submissions.path / "worker.lock"
        command = worker.command(submissions.experiment_file(entry), out, self._backend, lock)
        with submissions.log(entry).open("ab") as log:
            # A session of its own, so that Ctrl-C reaches it once, through us.
            pipe = subprocess.PIPE
            return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, start_new_session=True)

    def _outcome(self, entry: Entry, code: int, reason: str) -> tuple[State, str]:
        if code == 0:
            return State.FINISHED, ""
        # A service manager signals the worker along with the server, and sometimes before it.
        if self._closing or code == worker.INTERRUPTED:
            return State.QUEUED, ""
        if code < 0:
            return State.FAILED, f"its process was killed by signal {-code}"
        return State.FAILED, reason or self.submissions.last_words(entry)
