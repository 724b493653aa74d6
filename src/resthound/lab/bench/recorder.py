"""The lifecycle's view of the recorder workload, which is the only judge of how much budget is spent."""

import signal
from contextlib import suppress
from dataclasses import dataclass

import msgspec

from resthound.lab.bench.backend import DeploymentError, Exit, Workload
from resthound.lab.bench.deployment import Deployment, ending_of
from resthound.lab.bench.workloads import RECORDER, STATUS

_GRACE = 60.0  # beyond its wait for late spans, since it must not be cut off while it writes


@dataclass(frozen=True, slots=True)
class Status:
    listening: bool = False
    requests: int = 0  # finished
    admitted: int = 0
    spent: bool = False


class Recorder:
    def __init__(self, deployment: Deployment, workload: Workload, drain: float) -> None:
        self._deployment = deployment
        self._grace = _GRACE + 2 * drain  # spans that still flow get a second `drain`
        self._process = deployment.box.start(workload)
        self._status = Status()

    def await_listening(self) -> None:
        def obstacle() -> str | None:
            status = self.checked_status()
            return None if status.listening or status.spent else "it does not listen"

        self._deployment.wait_until(obstacle, "the recorder")

    def status(self) -> Status:
        with suppress(msgspec.DecodeError):
            self._status = msgspec.json.decode(self._deployment.box.read(RECORDER, STATUS) or b"", type=Status)
        return self._status

    def checked_status(self) -> Status:
        """Raises DeploymentError if it has ended for any reason but a spent budget."""
        exit = self._process.exit
        status = self.status()
        if exit and (exit.code or not status.spent):
            self._process.stop(0)
            raise self._failure(exit)
        return status

    def stop(self) -> None:
        """Completes the recording. The system must still be up, to send its last spans."""
        self._process.stop(self._grace)

    def check_ending(self) -> None:
        """After `stop`, whose signal may meet it as it leaves. Any other end may have cost exchanges or spans."""
        if (exit := self._process.exit) and exit.code not in (0, -signal.SIGTERM):
            raise self._failure(exit)

    def _failure(self, exit: Exit) -> DeploymentError:
        return DeploymentError(f"the recorder {ending_of(exit)}{self._deployment.logs.last_words(RECORDER)}")
