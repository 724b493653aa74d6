"""A server that costs next to nothing, and a client that sends it a POST of 240 bytes for a reply of 900."""

import json
import socket
from contextlib import ExitStack, contextmanager
from http.client import HTTPResponse

from benchmarks import peers
from benchmarks.measuring import listening
from tests.support.servers import free_port

REPLY = json.dumps([{"id": n, "title": f"Volume {n} of the series", "price": 9.5, "inPrint": True} for n in range(11)])


@contextmanager
def quick_server(folder):
    """Gives its port."""
    port = free_port()
    server = f"server {{ listen 127.0.0.1:{port}; default_type application/json; return 200 '{REPLY}'; }}"
    with listening(peers.nginx(server, folder), port, folder / "log"):
        yield port


def request(number, header):
    body = json.dumps({"bookId": number, "quantity": 2, "note": "Leave it with the neighbours. " * 6, "gift": False})
    return (
        f"POST /orders/{number}?notify=true HTTP/1.1\r\nHost: localhost\r\nUser-Agent: benchmark\r\nAccept: */*\r\n"
        f"{header(number)}Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}"
    ).encode()


def send(port, numbers, connections, header=lambda number: ""):
    """A request for each number, in rounds of one on each connection."""
    with ExitStack() as stack:
        clients = [stack.enter_context(socket.create_connection(("127.0.0.1", port))) for _ in range(connections)]
        for start in range(0, len(numbers), connections):
            turns = list(zip(clients, numbers[start : start + connections], strict=False))
            for client, number in turns:
                client.sendall(request(number, header))
            for client, _ in turns:
                reply = HTTPResponse(client)
                reply.begin()
                if reply.read().decode() != REPLY:
                    raise RuntimeError(f"the reply is wrong, and its status is {reply.status}")
