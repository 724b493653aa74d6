"""Which request killed a service, and which only met it dead. Judged from the times and outcomes of exchanges."""

from collections.abc import Sequence
from dataclasses import dataclass

from resthound.model.http import Exchange, NoResponse, Silence

# A death is noticed a moment after the service's connections broke.
_NOTICE = 0.25
# A service that dies later than this after the last request died of something else.
_AFTERMATH = 5.0


@dataclass(frozen=True, slots=True)
class Sighting:
    """What blame needs of an exchange, so that a long run's bodies need not be held."""

    id: int
    start: float
    end: float
    status: int
    silence: Silence | None = None

    @staticmethod
    def of(exchange: Exchange) -> "Sighting":
        silence = exchange.outcome.reason if isinstance(exchange.outcome, NoResponse) else None
        return Sighting(exchange.id, exchange.started, exchange.started + exchange.seconds, exchange.status, silence)

    @property
    def failed(self) -> bool:
        return self.silence is not None or self.status >= 500


def killer(sightings: Sequence[Sighting], since: float, death: float) -> Sighting | None:
    """Of the requests that arrived between the system's last recovery and a death.

    A death leaves a row of like failures: the first did it, and the rest met the dying service. Where there is no
    failure, the service answered the last request and then died of it.
    """
    unseen = (Silence.UNREACHABLE, Silence.ABANDONED)
    arrived = [each for each in sightings if since <= each.start <= death and each.silence not in unseen]
    moment = min(death, max((each.end for each in arrived), default=float("-inf")))
    if death - moment > _AFTERMATH:
        return None
    recent = [each for each in arrived if each.end >= moment - _NOTICE]
    failures = [each for each in recent if each.failed and not any(_outlived(each, it, death) for it in recent)]
    if not failures:
        return arrived[-1]
    dropped = [each for each in failures if each.silence is Silence.DROPPED]
    return dropped[0] if dropped else next(each for each in failures if each.status == failures[-1].status)


def _outlived(failure: Sighting, later: Sighting, death: float) -> bool:
    """Whether a later request shows that the system was still alive after this failure."""
    alive = later.status > 0 if failure.silence else not later.failed
    return alive and failure.end <= later.start and later.end <= death


def casualties(sightings: Sequence[Sighting], culprit: Sighting | None, death: float, recovery: float) -> set[int]:
    """The requests that failed while the service was dead."""
    first = culprit.id if culprit else float("inf")
    return {
        each.id
        for each in sightings
        if each.failed and each is not culprit and each.start <= recovery and (each.id > first or each.end >= death)
    }
