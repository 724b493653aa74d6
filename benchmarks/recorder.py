"""The cost of one stored exchange in `resthound record`, beside mitmproxy, and nginx, which stores nothing.

The proxies take turns in short rounds, so that a change in the machine's load meets them all alike.
"""

import sqlite3
import time
from contextlib import ExitStack, closing

from benchmarks import peers
from benchmarks.measuring import RESTHOUND, Figure, listening
from benchmarks.traffic import quick_server, send
from tests.support.servers import free_port

ROUNDS, WARM_UP = 8, 100
EACH_ROUND = {"resthound": 2000, "nginx": 2000, "mitmproxy": 400}


def prepare(options):
    peers.MITMPROXY.install()


def command_of(name, port, upstream, folder):
    url = f"http://127.0.0.1:{upstream}"
    if name == "nginx":
        relay = 'location / { proxy_pass http://api; proxy_http_version 1.1; proxy_set_header Connection ""; }'
        api = f"upstream api {{ server 127.0.0.1:{upstream}; keepalive 16; }}"
        return peers.nginx(f"{api} server {{ listen 127.0.0.1:{port}; {relay} }}", folder)
    folder.mkdir()
    if name == "mitmproxy":
        return peers.mitmproxy(port, url, folder)
    return [*RESTHOUND, "record", "--url", url, "--listen", port, "--out", "exchanges.db"]


def costs(names, connections, upstream, scale, folder):
    """Microseconds an exchange, by proxy."""
    sizes = {name: round(EACH_ROUND[name] * scale) for name in names}
    ports, proxies, spent = {}, {}, {}
    with ExitStack() as stack:
        for name in names:
            ports[name], own = free_port(), folder / f"{name}-{connections}"
            command = command_of(name, ports[name], upstream, own)
            proxies[name] = stack.enter_context(listening(command, ports[name], own / "log", cwd=own))
            send(ports[name], range(WARM_UP), connections)
        time.sleep(0.5)  # the recorder reuses connections once it has seen one stay open
        before = {name: proxy.cpu_so_far() for name, proxy in proxies.items()}
        for turn in range(ROUNDS):
            for name, size in sizes.items():
                send(ports[name], range(turn * size, (turn + 1) * size), connections)
        time.sleep(0.5)  # for the last batch
        for name, proxy in proxies.items():
            spent[name] = (proxy.cpu_so_far() - before[name]) * 1e6 / (ROUNDS * sizes[name])
            proxy.stop()
    for name in set(names) - {"nginx"}:
        with closing(sqlite3.connect(folder / f"{name}-{connections}" / "exchanges.db")) as database:
            [stored] = database.execute("SELECT count(*) FROM exchanges WHERE status = 200").fetchone()
        if stored != WARM_UP + ROUNDS * sizes[name]:
            raise RuntimeError(f"{name} stored {stored} of {WARM_UP + ROUNDS * sizes[name]} exchanges")
    return spent


def measure(options, folder):
    names = ["resthound"] if options.alone else list(EACH_ROUND)
    with quick_server(folder / "server") as upstream:
        for connections in (1, 8):
            spent = costs(names, connections, upstream, options.scale, folder)
            name = f"CPU per stored exchange, {connections} connection{'s' * (connections > 1)}"
            ours, theirs = spent["resthound"], spent.get("mitmproxy")
            yield Figure(name, ours, "µs", f"mitmproxy {peers.MITMPROXY_VERSION}", theirs, theirs and theirs / 10)
            if "nginx" in spent:
                yield Figure(name, ours, "µs", "nginx", spent["nginx"])
