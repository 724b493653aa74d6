"""On whose behalf a request runs. The gateway reads the token, and the services behind it trust its header."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

USER_HEADER = "X-User"
GUEST = "guest"
STAFF = "staff"  # Sees everyone's data. No token gives it, so only a service can act as it.
TOKENS = {"shop-token-alice": "alice", "shop-token-bob": "bob"}

user: ContextVar[str] = ContextVar("user", default=GUEST)


def may_see(owner: str) -> bool:
    return user.get() in (owner, STAFF)


@contextmanager
def acting_as(name: str) -> Iterator[None]:
    before = user.set(name)
    try:
        yield
    finally:
        user.reset(before)


def identified(app: ASGIApp, *, public: bool) -> ASGIApp:
    def sender(headers: Headers) -> str:
        if not public:
            return headers.get(USER_HEADER, GUEST)
        scheme, _, token = headers.get("Authorization", "").partition(" ")
        return TOKENS.get(token, GUEST) if scheme.lower() == "bearer" else GUEST

    async def handle(scope: Scope, receive: Receive, send: Send) -> None:
        with acting_as(sender(Headers(scope=scope)) if scope["type"] == "http" else GUEST):
            await app(scope, receive, send)

    return handle
