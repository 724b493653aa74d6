"""How each operation fared, and for one never reached: why, in the server's words, and what to set."""

import re
import shlex
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from resthound.model.api import Api, Operation
from resthound.model.http import NOT_FOUND, Exchange, NoResponse, Response, Silence
from resthound.model.slots import Location
from resthound.model.text import one_line
from resthound.spec.schemas import schemas_of
from resthound.summary.results import OperationSummary
from resthound.triage.bodies import read_body, read_text
from resthound.triage.templates import template_of

_SAMPLES = 30  # of the refusals of one operation with one status

# A request must pass these in turn, so the status furthest along says most about what is still missing.
_PROGRESS = {401: 1, 405: 1, 429: 1, 400: 2, 406: 2, 415: 2, 422: 2, 404: 3, 410: 3, 403: 4, 409: 5, 412: 5}
_NOTABLE_SHARE = 0.2
_FROM_THE_OPERATION = (400, 409, 412, 422)  # a server that lacks an operation does not judge its input
_SHORT_PAGE, _LONGEST_PAGE = 200, 100_000  # characters
_HEADINGS = [re.compile(rf"(?is)<{tag}\b[^<>]*>(.{{1,300}}?)</{tag}>") for tag in ("h1", "title")]


@dataclass(slots=True)
class _Tally:
    statuses: Counter[int] = field(default_factory=Counter)
    first_2xx: int | None = None
    succeeded: bool = False
    meant: Counter[int] = field(default_factory=Counter)  # until it succeeds; a refusal in a 2xx counts as its 4xx
    refusals: dict[int, list[str]] = field(default_factory=dict)


class OperationTallies:
    def __init__(self, api: Api | None) -> None:
        self._api = api
        self._tallies = {key: _Tally() for key in (api.operations if api else ())}

    def observe(self, exchange: Exchange, key: str) -> None:
        tally = self._tallies[key]
        tally.statuses[exchange.status] += 1
        if tally.succeeded:
            return
        if tally.first_2xx is None and 200 <= exchange.status < 300:
            tally.first_2xx = exchange.id
        if exchange.succeeded:
            tally.succeeded = True
            tally.refusals.clear()
            return
        meant = exchange.as_meant()
        tally.meant[meant.status] += 1
        if len(samples := tally.refusals.setdefault(meant.status, [])) < _SAMPLES:
            samples.append(meant.outcome.reason if isinstance(meant.outcome, NoResponse) else _words(meant.outcome))

    def result(self, skipped: Mapping[str, str]) -> dict[str, OperationSummary]:
        api = self._api
        if api is None:
            return {}
        is_there = any(tally.succeeded for tally in self._tallies.values())
        return {
            key: _summary(api, api.operations[key], tally, skipped.get(key), is_there=is_there)
            for key, tally in self._tallies.items()
        }


def _words(response: Response) -> str:
    """A long page is mostly menus and scripts, so its heading speaks for it."""
    said = read_body(response).message
    if "html" not in response.media_type or len(said) <= _SHORT_PAGE:
        return one_line(said)
    found = (pattern.search(response.text[:_LONGEST_PAGE]) for pattern in _HEADINGS)
    headings = (one_line(read_text(f"<p>{each[1]}</p>").message, 80) for each in found if each)
    return next((f'an HTML page, "{heading}"' for heading in headings if heading), "an HTML page")


def _summary(api: Api, operation: Operation, tally: _Tally, skipped: str | None, *, is_there: bool) -> OperationSummary:
    statuses, hollow = dict(sorted(tally.statuses.items())), tally.first_2xx is not None
    if tally.succeeded:
        return OperationSummary(statuses, tally.first_2xx)
    if skipped and not hollow:
        return OperationSummary(statuses, None, f"not tried: {skipped}")
    if not statuses:
        return OperationSummary(statuses, None, "no request was sent to it", "raise --budget or --time")
    status = _telling_status(operation, tally.meant)
    samples = tally.refusals[status]
    kinds = [template_of(sample).key for sample in samples]
    words = samples[kinds.index(Counter(kinds).most_common(1)[0][0])]
    answer = "refused inside a 2xx" if status and status not in statuses else status or "no response"
    reason = f"{answer}: {words}" if words else f"{answer}, with no message"
    advice = _advice(api, operation, status, words, is_there=is_there, is_routed=_is_routed(tally.meant))
    return OperationSummary(statuses, tally.first_2xx, reason, advice, hollow)


def _is_routed(statuses: Counter[int]) -> bool:
    return any(statuses[status] for status in _FROM_THE_OPERATION)


def _telling_status(operation: Operation, statuses: Counter[int]) -> int:
    names_something = any(parameter.location is Location.PATH for parameter in operation.parameters)
    if _is_routed(statuses) and not names_something and statuses[404] <= statuses.total() / 2:
        statuses = Counter({status: times for status, times in statuses.items() if status not in (404, 405)})
    notable = min(max(statuses.values()), statuses.total() * _NOTABLE_SHARE)
    return max(
        (status for status, count in statuses.items() if count >= notable),
        key=lambda status: (_PROGRESS.get(status, 6), statuses[status]),
    )


def _advice(api: Api, operation: Operation, status: int, words: str, *, is_there: bool, is_routed: bool) -> str:
    """`is_there`: other operations worked, so the URL is right. `is_routed`: this one has looked at its input."""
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
    if status in NOT_FOUND and (in_path or named or is_routed):
        return f"name something that exists: {pins(in_path or named or ['NAME'])}"
    if status in (404, 405, 410, 501):
        check = "" if is_there else "check the base path in --url, or "
        return f"the server does not seem to offer it: {check}leave it out with {exclude}"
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
