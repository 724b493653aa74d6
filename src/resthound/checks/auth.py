"""Declared authentication that is not enforced."""

from urllib.parse import parse_qsl

from resthound.checks.seen import Seen, Traffic
from resthound.model.api import Api, Operation, SecurityScheme
from resthound.model.faults import Check, Failure
from resthound.model.http import Exchange, Request
from resthound.model.secret_names import may_be_credential
from resthound.model.slots import Location
from resthound.model.steps import IMPOSTOR, Step

# Names the test that sent a request, in a recorded suite. Between tests, a suite may reset the data or switch
# authentication off without any request.
TEST_HEADER = "resthound-test"


def credentials(api: Api, request: Request) -> dict[tuple[Location, str], str]:
    """All that may say who is asking, by place and lower-case name. A server may take more than its spec lists."""
    declared = {scheme.parameter.lower() for scheme in api.security_schemes.values()}
    named = [(Location.HEADER, name.decode("latin-1"), value.decode("latin-1")) for name, value in request.headers]
    named += [(Location.QUERY, name, value) for name, value in parse_qsl(request.query)]
    return {
        (location, name): value
        for location, written, value in named
        if (name := written.lower()) in declared or may_be_credential(name)
    }


def judge(seen: Seen) -> Failure | None:
    if seen.described is None:
        return None
    return seen.traffic.state(_AuthCheck).observe(seen.exchange, seen.described, seen.purpose)


class _AuthCheck:
    def __init__(self, traffic: Traffic) -> None:
        self._api = api = traffic.api
        self._unseen = {_place(scheme) for scheme in api.security_schemes.values()}

    def observe(self, exchange: Exchange, operation: Operation, step: Step | None) -> Failure | None:
        if not operation.security or not all(operation.security) or operation.method == "OPTIONS":
            return None
        names = sorted({name for alternative in operation.security for name in alternative})
        schemes = [self._api.security_schemes.get(name) for name in names]
        if not exchange.succeeded or any(scheme is None or scheme.kind == "mutualTLS" for scheme in schemes):
            return None
        if exchange.request.header(TEST_HEADER) is not None:
            return None
        sent = credentials(self._api, exchange.request)
        if step is not None and step.identity == IMPOSTOR:
            detail = "false credentials"
        elif sent:
            self._unseen -= sent.keys()
            return None
        elif step is None and any(_place(scheme) in self._unseen for scheme in schemes if scheme):
            # Until the traffic has shown a credential of this kind, they may be added later on the way, or stripped.
            return None
        else:
            detail = "no credentials"
        required = " or ".join(sorted({" and ".join(alternative) for alternative in operation.security}))
        message = f"answered {exchange.status} to a request with {detail}; the spec requires {required}"
        return Failure(Check.IGNORED_AUTH, exchange.id, operation.key, message, detail)


def _place(scheme: SecurityScheme) -> tuple[Location, str]:
    if scheme.location is Location.COOKIE:
        return Location.HEADER, "cookie"
    return scheme.location, scheme.parameter.lower()
