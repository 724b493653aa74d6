"""The tester and the recorder, killed at any moment, short of disk, or facing a server that misbehaves."""

import gzip
import json
import random
import resource
import signal
import socket
import struct
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import pytest

from resthound.model.http import BODY_LIMIT, Silence
from resthound.store.reader import Recording
from tests.support.cli import RESTHOUND, resthound
from tests.support.library import library
from tests.support.servers import reply, serving
from tests.support.shelves import Shelves, one_operation
from tests.support.wire import OK, RecordCommand, answering, dial, scripted_server, wait_until

pytestmark = pytest.mark.external

MEMORY_CAP = 1 << 30


def spec_in(folder, document):
    (path := folder / "openapi.json").write_text(json.dumps(document))
    return path


def stored(path):
    with suppress(Exception), Recording(path) as recording:  # it may not be there yet
        return recording.count
    return 0


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))


@pytest.mark.parametrize("seed", range(4))
def test_a_killed_tester_leaves_a_recording_that_can_be_reported(tmp_path, seed):
    out, chance, server = tmp_path / "run.rec", random.Random(seed), Shelves()
    with serving(server) as url:
        command = [*RESTHOUND, "test", spec_in(tmp_path, library()), "--url", url, "--time", "10m", "--out", out]
        with subprocess.Popen(command) as tester:
            seen = wait_until(lambda: stored(out))
            time.sleep(chance.random())
            tester.kill()
    with Recording(out) as recording:
        kept = [each.request.target for each in recording.exchanges()]
    assert len(kept) >= seen and kept == [each.target for each in server.requests[: len(kept)]]
    resthound("report", out)


@pytest.mark.parametrize("seed", range(4))
def test_a_recorder_killed_under_load_has_no_exchange_twice_or_in_part(tmp_path, seed):
    out, numbers = tmp_path / "run.rec", count()

    def ask_on(port):
        with suppress(OSError), dial(port) as client:
            while client.ask(b"GET /%d HTTP/1.1\r\nHost: a\r\n\r\n" % next(numbers)):
                pass

    with scripted_server(answering([], OK)) as url, RecordCommand(url, out) as recorder, ThreadPoolExecutor(8) as pool:
        for _ in range(8):
            pool.submit(ask_on, recorder.port)
        seen = wait_until(lambda: stored(out))
        time.sleep(random.Random(seed).random())
        kept = recorder.finish(signal.SIGKILL, expect=-9)
    assert len({each.request.target for each in kept}) == len(kept) >= seen
    assert {each.response.body for each in kept} == {b"ok"}


def test_a_full_disk_ends_the_tester_with_one_line_and_keeps_what_was_stored(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    script = 'mount -t tmpfs -o size=2m tmpfs "$0" && { "$@"; code=$?; cp "$0"/* "$0/.."; exit $code; }'
    with serving(lambda _: reply(200, random.randbytes(20_000))) as url:
        test = ["test", spec_in(tmp_path, library()), "--url", url, "--budget", "5000", "--out", disk / "run.rec"]
        command = ["unshare", "--mount", "sh", "-c", script, disk, *RESTHOUND, *test]
        done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2 and "disk is full" in done.stderr.splitlines()[-1], done.stderr
    assert "Traceback" not in done.stderr and stored(tmp_path / "run.rec")


def hang(peer):
    peer.rest()


def reset(peer):
    peer.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def trickle(peer):
    peer.send(b"HTTP/1.1 200 OK\r\n\r\n")
    while peer.send(b"."):
        time.sleep(0.05)


def flood(peer):
    peer.send(b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n\r\n[")
    while peer.send(b"0," * 50_000):
        pass


def bomb(peer):
    body = gzip.compress(b"[" + b"0," * (1 << 20)) + gzip.compress(b"0," * (1 << 20)) * 1000  # 2 GB
    head = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Encoding: gzip\r\nContent-Length: %d\r\n\r\n"
    peer.send(head % len(body) + body)


@pytest.mark.parametrize(
    ("misbehave", "shows"),
    [
        (hang, lambda each: each.outcome.reason is Silence.TIMEOUT),
        (reset, lambda each: each.outcome.reason is Silence.DROPPED),
        (trickle, lambda each: each.response.truncated),
        (flood, lambda each: each.response.truncated and len(each.response.body) <= BODY_LIMIT),
        (bomb, lambda each: len(each.response.content) <= BODY_LIMIT),
    ],
)
def test_a_misbehaving_server_is_recorded_under_a_memory_cap(tmp_path, misbehave, shows):
    numbers, out = count(1), tmp_path / "run.rec"

    def script(peer):
        while peer.message():
            if next(numbers) == 2:
                return misbehave(peer)
            peer.send(OK)
        return None

    with scripted_server(script) as url:
        flags = ["--url", url, "--budget", 8, "--timeout", "2s", "--out", out]
        done = resthound(
            "test", spec_in(tmp_path, one_operation(None, method="get")), *flags, expect=None, preexec_fn=capped
        )
    assert done.returncode == (misbehave in (hang, reset, trickle)), done.stderr
    with Recording(out) as recording:
        assert recording.count == 8 and shows(recording.exchange(2))


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    "command", ["inspect {}", "bench check {}", "--config {} inspect", "import {} --out x.rec"], ids=str
)
@pytest.mark.parametrize(
    "content", [LAUGHS, "[" * 1_000_000, '{"a":' * 200_000, None], ids=["aliases", "lists", "objects", "size"]
)
def test_input_beyond_the_limits_is_refused_under_a_memory_cap(tmp_path, command, content):
    with (tmp_path / "given.yaml").open("w") as file:
        file.write(content) if content else file.truncate(3 << 30)
    done = resthound(*command.format("given.yaml").split(), cwd=tmp_path, expect=2, preexec_fn=capped)
    (line,) = done.stderr.splitlines()
    assert "given.yaml" in line and "not enough memory" not in line
