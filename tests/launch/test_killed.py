"""`kill -9` on a run that starts its system, follows a log and injects failures."""

import random
import shlex
import socket
import subprocess
import sys
import time
import uuid

import pytest

from resthound.store.reader import Recording
from resthound_shop.topology import CALLS
from tests.cli.test_hard_to_break import stored
from tests.support.cli import RESTHOUND, resthound
from tests.support.experiments import eventually, processes_with
from tests.support.servers import free_port

pytestmark = pytest.mark.external


def shop_script(ports, proxy):
    callers_use = ports | {"stock": proxy}
    urls = " ".join(f"{name.upper()}_URL=http://127.0.0.1:{port}" for name, port in callers_use.items())
    serve = f"{shlex.quote(sys.executable)} -m resthound_shop"
    lines = [
        f"PORT={port} DATA_DIR={name} OTEL_SERVICE_NAME={name} {serve} {name} 2>>shop.log &"
        for name, port in ports.items()
    ]
    return "\n".join([f"export HOST=127.0.0.1 ARTIFACT_DIR=. NO_PROXY='*' {urls}", *lines, "wait"])


@pytest.mark.parametrize("seed", [0, 1])
def test_the_recording_opens_and_no_process_or_port_is_left(tmp_path, monkeypatch, seed):
    """An even seed strikes while the system starts, and an odd one during the search."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MARKER", marker := uuid.uuid4().hex)
    chance, out = random.Random(seed), tmp_path / "run.rec"
    ports, proxy, otlp = {name: free_port() for name in CALLS}, free_port(), free_port()
    (tmp_path / "shop.log").touch()
    flags = ["--url", f"http://127.0.0.1:{ports['gateway']}", "--budget=600", "--logs=shop.log", f"--out={out}"]
    flags += [f"--otlp-port={otlp}", f"--inject=stock={proxy}:http://127.0.0.1:{ports['stock']}"]
    with subprocess.Popen([*RESTHOUND, "test", *flags, "--", "sh", "-c", shop_script(ports, proxy)]) as tester:
        wanted = chance.randrange(1, 250) * (seed % 2)
        eventually(lambda: len(processes_with(marker)) > len(CALLS) and stored(out) >= wanted)
        time.sleep(chance.random())
        assert tester.poll() is None
        tester.kill()
    eventually(lambda: not processes_with(marker))
    for port in (*ports.values(), proxy, otlp):
        socket.create_server(("127.0.0.1", port)).close()
    if wanted:
        with Recording(out) as recording:
            assert len(list(recording.exchanges())) >= wanted
        resthound("report", out)
