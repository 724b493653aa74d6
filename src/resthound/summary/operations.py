"""How each operation fared, and for one never reached: why, in the server's words, and what to set."""

import re
import shlex
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from resthound.model.api import Api, Operation
from resthound.model.http import Exchange, NoResponse, Silence
from resthound.model.slots import Location
from resthound.model.text import one_line
from resthound.spec.schemas import schemas_of
from resthound.summary.results import OperationSummary
from resthound.triage.bodies import read_body
from resthound.triage.templates import template_of

_SAMPLES = 30  # of the refusals of one operation with one status

# A request must pass these in turn, so the status furthest along says most about what is still missing.
_PROGRESS = {401: 1, 405: 1, 429: 1, 400: 2, 406: 2, 415: 2, 422: 2, 404: 3, 410: 3, 403: 4, 409: 5, 412: 5}
_NOTABLE_SHARE = 0.2


@dataclass(slots=True)
class _Tally:
    statuses: Counter[int] = field(default_factory=Counter)
    first_2xx: int | None = None
    refusals: dict[int, list[str]] = field(default_factory=dict)


class OperationTallies:
    def __init__(self, api: Api | None) -> None:
        self._api = api
        self._tallies = {key: _Tally() for key in (api.operations if api else ())}

    def observe(self, exchange: Exchange, key: str) -> None:
        tally = self._tallies[key]
        tally.statuses[exchange.status] += 1
        if tally.first_2xx is not None:
            return
        if exchange.succeeded:
            tally.first_2xx = exchange.id
            tally.refusals.clear()
        elif len(samples := tally.refusals.setdefault(exchange.status, [])) < _SAMPLES:
            outcome = exchange.outcome
            samples.append(outcome.reason if isinstance(outcome, NoResponse) else one_line(read_body(outcome).message))

    def result(self, skipped: Mapping[str, str]) -> dict[str, OperationSummary]:
        api = self._api
        if api is None:
            return {}
        return {
            key: _summary(api, api.operations[key], tally, skipped.get(key)) for key, tally in self._tallies.items()
        }


def _summary(api: Api, operation: Operation, tally: _Tally, skipped: str | None) -> OperationSummary:
    statuses = dict(sorted(tally.statuses.items()))
    if tally.first_2xx is not None:
        return OperationSummary(statuses, tally.first_2xx)
    if skipped:
        return OperationSummary(statuses, None, f"not tried: {skipped}")
    if not statuses:
        return OperationSummary(statuses, None, "no request was sent to it", "raise --budget or --time")
    notable = min(max(statuses.values()), sum(statuses.values()) * _NOTABLE_SHARE)
    status = max(
        (status for status, count in statuses.items() if count >= notable),
        key=lambda status: (_PROGRESS.get(status, 6), statuses[status]),
    )
    samples = tally.refusals[status]
    kinds = [template_of(sample).key for sample in samples]
    words = samples[kinds.index(Counter(kinds).most_common(1)[0][0])]
    reason = f"{status or 'no response'}: {words}" if words else f"{status}, with no message"
    return OperationSummary(statuses, None, reason, _advice(api, operation, status, words))


def _advice(api: Api, operation: Operation, status: int, words: str) -> str:
    exclude = f"--exclude {shlex.quote(operation.key)}"
    in_path = [parameter.name for parameter in operation.parameters if parameter.location is Location.PATH]
    named = [name for name in _input_names(api, operation) if re.search(rf"(?i)(?<!\w){re.escape(name)}(?!\w)", words)]

    def pins(names: list[str]) -> str:
        return " ".join(f"--value {shlex.quote(f'{operation.key}:{name}=VALUE')}" for name in names[:3])

    if not status and words == Silence.UNREACHABLE:
        return "check that the server is up, and --url"
    if not status and words == Silence.ABANDONED:
        return "the answer was not waited for: raise --budget or --time"
    if status == 401:
        return "give credentials that it accepts, with --header 'Authorization: ...' or --auth FILE"
    if status == 403:
        return (
            f"give the credentials of a user who may do this, with --header or --auth, or leave it out with {exclude}"
        )
    if status == 429:
        return "slow down with --rate"
    if status in (404, 410) and (in_path or named):
        return f"name something that exists: {pins(in_path or named)}"
    if status in (404, 405, 410, 501):
        return f"the server does not seem to offer it: check the base path in --url, or leave it out with {exclude}"
    if 300 <= status < 400:
        return "redirects are not followed: if it should not redirect, check --url and the credentials"
    if not 400 <= status < 500:
        return f"see its fault; until that is fixed, leave it out with {exclude}"
    if status in (406, 415):
        return "the server and the spec disagree on the media type: correct the spec, or set it with --header"
    return f"give a value that the server accepts: {pins(named or ['NAME'])}"


def _input_names(api: Api, operation: Operation) -> list[str]:
    names = [parameter.name for parameter in operation.parameters]
    for content in operation.bodies[:1]:
        names += [found.tokens[-1] for found in schemas_of(api).fields(content.schema, direction="request", depth=3)]
    return [name for name in dict.fromkeys(names) if name and not name.isdecimal()]
