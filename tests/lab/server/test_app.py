import io
import json
import os
import shutil
import zipfile
from pathlib import Path

import httpx
import pytest

from resthound.store.reader import Recording
from tests.support.cli import resthound
from tests.support.experiments import experiment, toy_system
from tests.support.orchestrator import TOKEN, archive, orchestrator, packed_experiment

RESULTS = Path(__file__).parents[1] / "study" / "experiment-format-1"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    flags = ("--backend", "none", "--max-upload", "1", "--max-files", "5")
    with orchestrator(tmp_path_factory.mktemp("server"), *flags) as server:
        yield server


def with_results(server):
    number = server.upload(packed_experiment()).json()["id"]
    server.http.post(f"/experiments/{number}/cancel")
    return number, shutil.copytree(RESULTS, server.data / "experiments" / str(number) / "results")


def test_a_bare_port_means_loopback(server):
    assert server.url.startswith("http://127.0.0.1:")


@pytest.mark.parametrize("given", [None, b"Bearer", f"Bearer {TOKEN[:-1]}", f"Basic {TOKEN}", b"Bearer \xff"])
def test_all_but_health_and_the_document_need_the_token(server, given):
    headers = {"authorization": given} if given else {}
    with httpx.Client(base_url=server.url, headers=headers, params={"token": TOKEN}, trust_env=False) as stranger:
        codes = {
            (method, path): stranger.request(method, path.replace("{id}", "1")).status_code
            for path, item in stranger.get("/openapi.json").json()["paths"].items()
            for method in item
        }
    assert codes.pop(("get", "/health")) == 200
    assert list(codes.values()) == [401] * 6


@pytest.mark.parametrize(
    ("content", "query", "code", "words"),
    [
        (lambda: b"no archive", {}, 422, "cannot be read"),
        (lambda: os.urandom(3 << 20), {}, 413, "limit of 1,048,576 bytes"),
        (lambda: (bytes(1 << 16) for _ in range(20)), {}, 413, "limit of 1,048,576 bytes"),
        (lambda: packed_experiment({"zeros": bytes(2 << 20)}), {}, 413, "unpacks to"),
        (lambda: packed_experiment(dict.fromkeys("abcde", "")), {}, 413, "holds 6 files"),
        (lambda: packed_experiment({"../../../../out": ""}), {}, 422, "not a path inside"),
        (packed_experiment, {"file": "../../../../server.lock"}, 422, "not a path inside"),
        (packed_experiment, {"file": "x" * 5000}, 422, "holds no file"),
        (lambda: archive({"experiment.yaml": "a: ["}), {}, 422, "experiment.yaml"),
        (lambda: packed_experiment(tools=["resthund"]), {}, 422, "did you mean 'resthound'"),
        (lambda: packed_experiment(seed="\ud800"), {}, 422, "experiment.yaml"),
        (lambda: packed_experiment(repetitions=10**12), {}, 413, "more than 100,000 runs"),
        (lambda: packed_experiment(systems=[toy_system(auth="../../../../server.lock")]), {}, 422, "holds no file"),
        (lambda: packed_experiment(systems=[toy_system(auth="a\0b")]), {}, 422, "holds no file"),
    ],
)
def test_a_bad_upload_is_explained_and_leaves_nothing(server, content, query, code, words):
    before = set(server.data.parent.rglob("*"))
    reply = server.upload(content(), **query)
    assert (reply.status_code, words in reply.json()["error"]) == (code, True), reply.text
    assert set(server.data.parent.rglob("*")) == before


def test_an_experiment_is_queued_cancelled_and_resumed(server):
    made = server.http.post("/experiments", json=experiment(repetitions=3), params={"name": "two\nlines\x1b"}).json()
    assert (made["state"], made["runs"], made["valid"], made["name"]) == ("queued", 3, 0, "two lines\\x1b")
    path = f"/experiments/{made['id']}"
    assert made in server.http.get("/experiments").json()["experiments"]
    assert server.http.get(f"{path}/results").status_code == 409
    assert server.http.post(f"{path}/cancel").json()["state"] == "cancelled"
    assert server.http.post(f"{path}/resume").json() == made
    assert server.http.get("/experiments/999999").status_code == 404


def test_a_damaged_entry_harms_no_other(server):
    damaged, sound = (server.upload(packed_experiment()).json()["id"] for _ in range(2))
    (server.data / "experiments" / str(damaged) / "entry.json").write_text("{")
    states = {each["id"]: each["state"] for each in server.http.get("/experiments").json()["experiments"]}
    assert (states[damaged], states[sound]) == ("failed", "queued")
    assert server.http.post(f"/experiments/{damaged}/resume").status_code == 409


def test_an_export_follows_no_link_out_of_the_results(server):
    number, results = with_results(server)
    (results / "file").symlink_to(server.log)
    (results / "folder").symlink_to(results.parent / "files")
    names = zipfile.ZipFile(io.BytesIO(server.http.get(f"/experiments/{number}/results").content)).namelist()
    assert set(names) == {str(path.relative_to(RESULTS)) for path in RESULTS.rglob("*") if path.is_file()}


@pytest.mark.external
def test_resthound_reaches_every_operation_and_finds_no_fault(tmp_path):
    out = tmp_path / "self.rec"
    with orchestrator(tmp_path, "--backend", "none") as server:
        with_results(server)
        flags = ("--url", server.url, "--bearer", TOKEN, "--budget", 1500, "--seed", 1, "--out", out)
        resthound("test", f"{server.url}/openapi.json", *flags)
        assert not list(server.data.glob("experiments/*/log")), "something was executed"
    with Recording(out) as recording:
        assert recording.count > 1000
        assert max(exchange.outcome.status for exchange in recording.exchanges()) < 500
    report = json.loads(resthound("report", out, "--format", "json", "-o", "-").stdout)
    assert report["operations_2xx"] == 7
