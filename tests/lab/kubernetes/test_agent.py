"""The real agent and its remote, joined by loopback in place of a tunnel."""

import os
import socket
from contextlib import closing
from threading import Thread

import pytest

from resthound.lab.bench.backend import DeploymentError
from resthound.lab.kubernetes import agent
from resthound.lab.kubernetes.remote import PodGoneError, Remote


@pytest.fixture
def server():
    with agent.Server(0) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def remote(server):
    """Its first connection breaks."""
    broken = [socket.socketpair()[0]]

    def connect():
        return broken.pop() if broken else socket.create_connection(server.server_address)

    with closing(Remote("web", connect, lambda: True)) as remote:
        yield remote


def test_a_folder_goes_in_and_comes_out_whole(remote, tmp_path):
    files = {"empty": b"", "deep/exact": os.urandom(agent.CHUNK), "deep/more": os.urandom(agent.CHUNK + 1)}
    (tmp_path / "given/deep").mkdir(parents=True)
    for name, content in files.items():
        (tmp_path / "given" / name).write_bytes(content)
    (tmp_path / "given/empty").chmod(0o755)
    remote.put(f"{tmp_path}/pod", tmp_path / "given")
    (tmp_path / "pod/link").symlink_to(tmp_path / "given/empty")
    remote.collect(f"{tmp_path}/pod", out := tmp_path / "out")
    assert {str(file.relative_to(out)): file.read_bytes() for file in out.rglob("*") if file.is_file()} == files
    assert os.access(tmp_path / "pod/empty", os.X_OK)
    assert (remote.read(f"{tmp_path}/pod/empty"), remote.read(f"{tmp_path}/absent")) == (b"", None)


def test_a_folder_goes_in_without_the_results_that_it_holds(remote, tmp_path):
    (tmp_path / "given/results").mkdir(parents=True)
    for name in ("fuzz.py", "results/experiment.json"):
        (tmp_path / "given" / name).touch()
    remote.put(f"{tmp_path}/pod", tmp_path / "given")
    assert [path.name for path in (tmp_path / "pod").iterdir()] == ["fuzz.py"]


def test_a_pod_cannot_write_outside_the_folder(server, remote, tmp_path):
    server.orders.files = lambda _, path: ({"names": ["../escaped", f"{tmp_path}/escaped"]}, b"")
    server.orders.read = lambda _, path, offset: ({"found": True}, b"x")
    remote.collect("/any", tmp_path / "out")
    assert not (tmp_path / "escaped").exists()


def test_a_repeated_order_starts_one_child_and_loses_no_output(remote, tmp_path):
    for _ in range(2):
        remote.ask(
            "spawn", name="c", command=["sh", "-c", "echo $A | tee -a f; exit 3"], env={"A": "a"}, cwd=str(tmp_path)
        )
    assert remote.ask("output", name="c", line=0)[1] == remote.ask("output", name="c", line=0)[1] == b"a\n"
    assert remote.ask("output", name="c", line=1)[0]["exit"][0] == 3
    assert (tmp_path / "f").read_text() == "a\n"


def test_failures_are_deployment_errors(remote):
    with pytest.raises(DeploymentError, match="no-such-program"):
        remote.ask("spawn", name="c", command=["no-such-program"], env={}, cwd="/")
    with pytest.raises(PodGoneError):
        Remote("web", socket.socket, lambda: False).read("/any")
