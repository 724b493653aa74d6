import socketserver
import threading
from http.server import BaseHTTPRequestHandler

import pytest

from resthound.lab.kubernetes.api import Api, ApiError


@pytest.fixture
def answering(tmp_path_factory):
    """Gives an API whose server answers with these statuses in turn."""
    statuses = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.send_response_only(statuses.pop(0))
            self.end_headers()
            self.wfile.write(b"{}")

        def do_GET(self):
            self.do_POST()

    api = Api(tmp_path_factory.mktemp("api"), None)
    with socketserver.UnixStreamServer(api.socket_path, Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield lambda *given: statuses.extend(given) or api
        server.shutdown()


@pytest.mark.parametrize(("method", "first"), [("GET", 503), ("POST", 429)])
def test_passing_trouble_is_waited_out(answering, method, first):
    assert answering(first, 200).call(method, "/") == {}


@pytest.mark.parametrize(("method", "first"), [("GET", 403), ("POST", 503)])
def test_a_refusal_and_a_call_that_may_have_made_something_are_not_repeated(answering, method, first):
    with pytest.raises(ApiError) as raised:
        answering(first, 200).call(method, "/")
    assert raised.value.status == first
