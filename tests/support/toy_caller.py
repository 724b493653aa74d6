"""Two services: `front` passes orders on to `back`, and blindly tries again when that fails."""

import json
import os
from http.server import ThreadingHTTPServer
from urllib.request import Request, urlopen

from toy_service import Toy

ORDERS = []


def forwarded(method, context):
    request = Request(f"{os.environ['BACK_URL']}/orders", method=method, headers=context)
    return json.load(urlopen(request))


class Caller(Toy):
    def do_GET(self):
        self.reply(*self.outcome())

    do_POST = do_GET

    def outcome(self):
        self.rfile.read(int(self.headers["Content-Length"] or 0))
        if self.path != "/orders":
            return 200 if self.path == "/health" else 404, {}
        if os.environ["SERVICE"] == "back":
            if self.command == "POST":
                ORDERS.append({"id": len(ORDERS) + 1})
            return 200, ORDERS if self.command == "GET" else ORDERS[-1]
        context = {"traceparent": self.headers["traceparent"] or ""}
        for _ in range(2):
            try:
                return 200, forwarded(self.command, context)
            except OSError:
                continue
        return 503, {}


if __name__ == "__main__":
    ThreadingHTTPServer((os.environ["HOST"], int(os.environ["PORT"])), Caller).serve_forever()
