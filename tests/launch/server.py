"""A server on the standard library, for which /crash is fatal and /broken logs a stack. Its argument is the port."""

import json
import os
import sys
import time
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PATHS = {path: {"get": {"responses": {"200": {"description": ""}}}} for path in os.environ["PATHS"].split()}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status, body = 200 if self.path in PATHS else 404, {}
        if self.path == "/v3/api-docs":
            status, body = 200, {"openapi": "3.0.0", "paths": PATHS}
        elif self.path == "/crash":
            time.sleep(0.1 * ("/slow" in PATHS))  # so that the others have arrived
            os._exit(3)
        elif self.path.startswith("/slow"):
            time.sleep(0.3)
        elif self.path == "/broken":
            try:
                body["shelf"]
            except KeyError:
                status = 500
                traceback.print_exc(file=sys.stdout)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
