"""The server's process, which `resthound bench serve` turns into."""

import logging
import signal
import socket
import sys
from pathlib import Path

import uvicorn

from resthound.lab.server.app import make_app
from resthound.lab.server.launching import Handover
from resthound.lab.server.queue import Queue
from resthound.lab.server.submissions import Submissions
from resthound.model.errors import UsageError
from resthound.model.text import one_line

_LAST_REPLIES = 10  # seconds that downloads get to finish at a shutdown


def serve(handover: Handover) -> None:
    listener = socket.socket(fileno=handover.listener)
    listener.set_inheritable(False)
    queue = Queue(Submissions(Path(handover.data), handover.limits), handover.backend)
    app = make_app(queue, handover.token_digest)
    # No access log: a careless client might put the token in a URL.
    config = uvicorn.Config(
        app, access_log=False, log_level="warning", ws="none", timeout_graceful_shutdown=_LAST_REPLIES
    )
    server = uvicorn.Server(config)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, server.handle_exit)  # also before uvicorn runs, and while the queue cleans up after it
    with queue.running():
        host, port = listener.getsockname()[:2]
        print(f"listening on http://{f'[{host}]' if ':' in host else host}:{port}", file=sys.stderr)
        server.run([listener])


def main() -> int:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    try:
        serve(Handover.receive(int(sys.argv[1])))
    except (UsageError, OSError) as error:
        print(f"resthound: {one_line(str(error), 1000)}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
