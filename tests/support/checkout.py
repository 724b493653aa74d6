"""Three small services whose calls can be made to fail: `front` takes orders, and calls `stock` and `mail`."""

import http.client
import json
from contextlib import ExitStack, contextmanager, suppress
from itertools import count

from tests.support.servers import free_port, reply, serving

_ID = {"name": "id", "in": "path", "required": True, "schema": {"type": "integer"}}


def _operation(status, *parameters):
    schema = {"type": "object", "properties": {"id": {"type": "integer"}}}
    answer = {"description": "", "content": {"application/json": {"schema": schema}}}
    return {"parameters": list(parameters), "responses": {str(status): answer, "default": {"description": ""}}}


SPEC = {
    "openapi": "3.0.3",
    "info": {"title": "checkout", "version": "1"},
    "paths": {
        "/products": {"post": _operation(201)},
        "/products/{id}": {"get": _operation(200, _ID)},
        "/products/{id}/buy": {"post": _operation(200, _ID)},
    },
}


class Checkout:
    """`flaw` is None, or one of retry, swallow, no_undo, hang, fallbacks. With the last, `mail` calls `stock`."""

    def __init__(self, flaw=None):
        self.flaw, self.products, self.keys, self._ids = flaw, {}, set(), count(1)
        self.ports = {"stock": free_port(), "mail": free_port()}

    def stock(self, request):
        _, _, number, action = request.path.split("/")
        key, product = (request.header("x-key"), action), self.products[int(number)]
        is_due = action == "take" or (key[0], "take") in self.keys
        if is_due and (key not in self.keys or self.flaw == "retry"):
            product["left"] += 1 if action == "return" else -1
        self.keys.add(key)
        return reply(200, {})

    def mail(self, request):
        return self._or_fallback(request, "stock", request.path) if self.flaw == "fallbacks" else reply(200, {})

    def _or_fallback(self, request, service, path):
        return reply(200, self._call(request, service, path) or {"bought": None})

    def front(self, request):
        parts = request.path.split("/")[2:]
        if not parts and request.method == "POST":
            number = next(self._ids)
            self.products[number] = {"id": number, "left": 50}
            return reply(201, self.products[number])
        product = self.products.get(int(parts[0])) if parts and parts[0].isdecimal() and len(parts[0]) < 9 else None
        if product is None:
            return reply(404, {})
        return self._buy(request, product["id"]) if parts[1:] and request.method == "POST" else reply(200, product)

    def _buy(self, request, number):
        if self.flaw == "fallbacks":
            return self._or_fallback(request, "mail", f"/items/{number}/take")

        def call(service, path):
            return any(self._call(request, service, path) for _ in range(2))

        taken = call("stock", f"/items/{number}/take") or self.flaw == "swallow"
        if taken and call("mail", "/letters"):
            return reply(200, {"bought": True})
        if self.flaw != "no_undo":
            call("stock", f"/items/{number}/return")
        return reply(502, {"error": "a service failed"})

    def _call(self, request, service, path):
        patience = 60 if self.flaw == "hang" else 1
        connection = http.client.HTTPConnection("127.0.0.1", self.ports[service], timeout=patience)
        key = request.header("x-key") or request.header("x-request-id")
        headers = {"traceparent": request.header("traceparent"), "x-key": key}
        try:
            with suppress(OSError, http.client.HTTPException):
                connection.request("POST", path, b"{}", headers)
                answer = connection.getresponse()
                return answer.status == 200 and (json.load(answer) or {"bought": True})
            return False
        finally:
            connection.close()


@contextmanager
def checkout(folder, flaw=None):
    """Yields the system, its spec's path, its URL, and the values of --inject."""
    system, spec = Checkout(flaw), folder / "checkout.json"
    spec.write_text(json.dumps(SPEC))
    with ExitStack() as stack:
        urls = {name: stack.enter_context(serving(getattr(system, name))) for name in ("front", "stock", "mail")}
        yield system, str(spec), urls["front"], [f"{name}={port}:{urls[name]}" for name, port in system.ports.items()]
