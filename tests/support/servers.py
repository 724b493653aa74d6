"""Small threaded servers on loopback.

with serving(lambda request: reply(200, {"id": 1})) as url: ...
with serving_raw(lambda peer: peer.read_request() and peer.send(b"not HTTP")) as url: ...
"""

import atexit
import json
import socket
import threading
from contextlib import ExitStack, contextmanager, suppress
from http import HTTPStatus

from resthound.lab.local.ports import reserved_port
from resthound.model.http import Request, Response

_RESERVED = []
atexit.register(lambda: [stack.close() for stack in _RESERVED])


def reply(status=200, body=b"", headers=()):
    """A Response. A body that is neither bytes nor text is sent as JSON; headers are a mapping or pairs of text."""
    pairs = list(headers.items() if isinstance(headers, dict) else headers)
    if not isinstance(body, bytes | str):
        body = json.dumps(body)
        if not any(name.lower() == "content-type" for name, _ in pairs):
            pairs.append(("Content-Type", "application/json"))
    encoded = tuple((name.encode(), value.encode()) for name, value in pairs)
    return Response(status, encoded, body.encode() if isinstance(body, str) else body)


def free_port():
    """A port on which nothing listens, and which no test in another process is given for a good while."""
    _RESERVED.append(stack := ExitStack())
    if len(_RESERVED) > 40:
        _RESERVED.pop(0).close()
    return stack.enter_context(reserved_port())


class Peer:
    """One accepted connection. `stopping` is set when the server ends, so a handler can wait on it to hang."""

    def __init__(self, connection, stopping):
        self.socket = connection
        self.stopping = stopping
        self.stream = connection.makefile("rb")

    def send(self, data):
        self.socket.sendall(data)

    def read_request(self):
        """The next Request, or None when the client has closed."""
        line = self.stream.readline()
        if not line.strip():
            return None
        method, _, rest = line.partition(b" ")
        headers = []
        while field := self.stream.readline().rstrip(b"\r\n"):
            name, _, value = field.partition(b":")
            headers.append((name, value.strip(b" \t")))
        head = Request(method.decode("latin-1"), rest.rpartition(b" ")[0], tuple(headers))
        return Request(head.method, head.target, head.headers, self._read_body(head))

    def _read_body(self, head):
        if head.header("transfer-encoding") != "chunked":
            return self.stream.read(int(head.header("content-length") or 0))
        body = b""
        while size := int(self.stream.readline().partition(b";")[0], 16):
            body += self.stream.read(size + 2)[:-2]
        self.stream.readline()
        return body

    def respond(self, response, *, with_body=True):
        phrase = next((status.phrase for status in HTTPStatus if status == response.status), "Unknown")
        lines = [f"HTTP/1.1 {response.status} {phrase}".encode(), *map(b": ".join, response.headers)]
        bodiless = response.status in (204, 304)
        if response.header("content-length") is None and not bodiless:
            lines.append(b"Content-Length: %d" % len(response.body))
        self.send(b"\r\n".join(lines) + b"\r\n\r\n" + (response.body if with_body and not bodiless else b""))


@contextmanager
def serving(handler, *, tls=None):
    """Yields the URL of a keep-alive server. `handler(Request)` returns a Response, or None to drop the connection."""

    def converse(peer):
        while (request := peer.read_request()) and (response := handler(request)):
            peer.respond(response, with_body=request.method != "HEAD")
            if "close" in (request.header("connection"), response.header("connection")):
                return

    with serving_raw(converse, tls=tls) as url:
        yield url


@contextmanager
def serving_raw(handler, *, tls=None):
    """Yields the URL of a server that calls `handler(Peer)` for each connection, then closes it.

    `tls` is a server's SSLContext. A handler's exception is raised again when the block ends.
    """
    stopping, errors, connections = threading.Event(), [], set()

    def attend(connection):
        connections.add(connection)
        try:
            if tls:
                connection.do_handshake()
            peer = Peer(connection, stopping)
            with peer.stream:
                handler(peer)
        except OSError:
            pass  # the client left
        except Exception as error:
            errors.append(error)
        finally:
            connections.discard(connection)
            connection.close()

    def accept(listener):
        while True:
            connection, _ = listener.accept()
            if stopping.is_set():
                return connection.close()
            with suppress(OSError):
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                if tls:
                    connection = tls.wrap_socket(connection, server_side=True, do_handshake_on_connect=False)
                threading.Thread(target=attend, args=(connection,), daemon=True).start()

    with socket.create_server(("127.0.0.1", 0), backlog=512) as listener:
        acceptor = threading.Thread(target=accept, args=(listener,), daemon=True)
        acceptor.start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            stopping.set()
            socket.create_connection(listener.getsockname()).close()  # wakes the acceptor
            acceptor.join()
            for connection in list(connections):
                with suppress(OSError):
                    socket.socket.shutdown(connection, socket.SHUT_RDWR)
    if errors:
        raise errors[0]
