"""One failure of each kind that has a baseline's id at stake, and the spans that go with them."""

from resthound.model.traces import Thrown
from tests.support.failures import GENERIC, call, hop, spec_of
from tests.support.traffic import exchange, span

LOGGED = {"message": "There was an error processing your request. It has been logged (ID 5f2c9a7e1b3d4c6a)."}


def tomcat_page(error, method):
    """As Tomcat 7 writes it, for an application with a filter of its own."""
    tail = "\tcom.acme.Transactions.around(Transactions.java:30)\n\tcom.acme.Audit.record(Audit.java:12)\n"
    return (
        "<html><body><h1>HTTP Status 500</h1><p><b>exception</b> <pre>javax.servlet.ServletException: Request failed\n"
        f"\torg.glassfish.jersey.servlet.WebComponent.service(WebComponent.java:489)\n{tail}</pre></p>"
        f"<p><b>root cause</b> <pre>java.lang.{error}\n\tcom.acme.Shop.{method}(Shop.java:7)\n{tail}</pre></p>"
        "</body></html>"
    )


def go_files(file, line):
    """A panic as Gitea shows it when its sources are not at hand."""
    places = ["go/src/runtime/panic.go:783", "app/routing/logger.go:116", "go/src/runtime/panic.go:262"]
    places += ["go/src/runtime/signal_unix.go:925", f"app/git/{file}:{line}", "app/api/repo.go:1019", "app/main.go:9"]
    return "PANIC: runtime error: nil pointer dereference\n" + "".join(f"/{place} (0x4857f1)\n" for place in places)


def python_stack(function, error="KeyError: 'sku'"):
    return f'Traceback (most recent call last):\n  File "/app/shop.py", line 7, in {function}\n    work()\n{error}'


def behind_gateway(number, status=500, **fields):
    return [span(number, "g", None, "gateway", 500), *hop(number, "s", "g", "gateway", "stock", status, **fields)]


def panicking(number, message="assignment to entry in nil map"):
    """Go's SDK gives the span an exception and no status, and the caller sees the connection close."""
    return [
        span(number, "g", None, "gateway", 503),
        call(number, "c", "g", "gateway", "stock", None, path="/x", message="EOF"),
        span(number, "s", "c", "stock", None, method="GET", route="/x", exceptions=(Thrown("runtime.Error", message),)),
    ]


_REPLIES = [
    ("GET /plain", 500, GENERIC),
    ("GET /thrown", 500, GENERIC),
    ("GET /panic", 503, GENERIC),
    ("GET /closed", 503, GENERIC),
    ("GET /told", 500, {"message": "UNIQUE constraint failed: order.id"}),
    ("GET /tomcat", 500, tomcat_page("NullPointerException", "price")),
    ("GET /tomcat?x=1", 500, tomcat_page("ArithmeticException", "share")),
    ("GET /gitea", 500, go_files("commit.go", 37)),
    ("GET /reference", 500, {"detail": "Database error. Look for ID kQzWfPaa in the log."}),
    ("GET /reference", 500, {"detail": "Database error. Look for ID XmmbTrEw in the log."}),
    (f"GET /users?n={2**70}", 500, LOGGED),
    ("GET /tags?name=%00", 500, LOGGED),
    ("GET /media", 500, LOGGED),
    ("GET /fallback", 200, {}),
]
KNOWN = [exchange(number, *reply) for number, reply in enumerate(_REPLIES, 1)]
KNOWN_SPEC = spec_of(*(line.partition("?")[0] for line, _, _ in _REPLIES))
KNOWN_SPANS = [
    span(1, "g", None, "gateway", 500),
    *behind_gateway(2, exceptions=(Thrown("KeyError", "'sku'", python_stack("find")),)),
    *panicking(3),
    *panicking(4)[:2],
    *behind_gateway(5),
    span(14, "g"),
    *behind_gateway(14)[1:],
]
