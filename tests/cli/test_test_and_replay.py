import json
import os
import signal
import subprocess
import threading

import pytest

from resthound.store.reader import Recording
from tests.support.cli import RESTHOUND, resthound
from tests.support.har import entry, har, pairs
from tests.support.library import library
from tests.support.servers import free_port, reply, serving
from tests.support.shelves import Shelves


@pytest.fixture
def spec(tmp_path):
    path = tmp_path / "openapi.json"
    path.write_text(json.dumps(library() | {"servers": [{"url": "https://api.example.invalid/v2"}]}))
    return path


class Faulty(Shelves):
    """Fails to update a book that was added to a new shelf: three requests deep, through ids that vary."""

    def answer(self, request):
        response = super().answer(request)
        deep = request.method == "PUT" and "/books/" in request.path and "/500/" not in request.path
        return reply(500, {"message": "no index"}) if deep and response.status == 200 else response


def test_a_fault_is_shown_with_its_curl_and_replays_on_a_fresh_database(spec, tmp_path):
    with serving(Faulty()) as url:
        done = resthound("test", spec, "--url", url, "--seed", 1, cwd=tmp_path, expect=1)
    assert "the budget is 500 requests" in done.stderr
    assert "curl" in done.stdout
    recording = tmp_path / "resthound.rec"
    fresh = Faulty(first_id=90001)
    with serving(fresh) as url:
        assert "1 of 1 faults still fail" in resthound("replay", recording, "--url", url, expect=1).stdout
    assert [request.method for request in fresh.requests] == ["POST", "POST", "PUT"]
    with serving(Shelves()) as url:
        assert "passes" in resthound("replay", recording, "--url", url).stdout
        assert "names no fault" in resthound("replay", recording, "zz", "--url", url, expect=2).stderr
    assert "cannot reach" in resthound("replay", recording, "--url", url, expect=2).stderr


def test_a_wrong_base_path_does_not_pass_for_a_cure(spec, tmp_path):
    def crashing(request):
        return reply(500, {}) if request.path == "/shelves" and request.method == "POST" else shelves(request)

    shelves = Shelves()
    with serving(crashing) as url:
        resthound("test", spec, "--url", url, "--seed", 1, "--budget", 40, cwd=tmp_path, expect=1)
        done = resthound("replay", "resthound.rec", "--url", f"{url}/v1", cwd=tmp_path, expect=2)
    assert "404 even to GET /v1/shelves" in done.stderr
    with serving(lambda request: reply(404, {}) if request.method == "POST" else shelves(request)) as url:
        assert "passes" in resthound("replay", "resthound.rec", "--url", url, cwd=tmp_path).stdout


def test_a_cure_that_answers_404_passes_where_every_read_needs_an_id(tmp_path):
    (tmp_path / "api.json").write_text(json.dumps({"openapi": "3.0.3", "paths": {"/pets/{id}": {"get": {}}}}))
    entries = entry("http://api.test/pets/7"), entry("http://api.test/pets/nope", status=500)
    (tmp_path / "pets.har").write_bytes(har(*entries))
    resthound("import", "pets.har", "--spec", "api.json", "--out", "pets.rec", cwd=tmp_path)
    with serving(lambda _: reply(404, {})) as url:
        assert "passes" in resthound("replay", "pets.rec", "--url", url, cwd=tmp_path).stdout


def imported_fault(folder, **request):
    """A recording with one 500 below /v1, of which neither a spec nor the base path is known."""
    (folder / "pets.har").write_bytes(har(entry("http://api.test/v1/pets", status=500, request=request)))
    resthound("import", "pets.har", "--out", "pets.rec", cwd=folder)
    return folder / "pets.rec"


def test_a_base_path_that_the_recorded_requests_have_is_not_doubled(tmp_path):
    recording = imported_fault(tmp_path)
    for path, base in (("/v1/pets", "/v1"), ("/v1/pets", ""), ("/v/v1/pets", "/v")):
        with serving(lambda request, path=path: reply(500 if request.path == path else 404, {})) as url:
            resthound("replay", recording, "--url", url + base, expect=1)


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (None, "no response"),
        (reply(301, headers={"Location": "https://api.test/"}), "turned away with 301"),
        (reply(403, {}), "turned away with 403"),
    ],
)
def test_a_request_that_did_not_get_through_is_no_cure(tmp_path, answer, words):
    recording = imported_fault(tmp_path, headers=pairs({"Authorization": "Bearer hush"}))
    with serving(lambda _: answer) as url:
        assert words in resthound("replay", recording, "--url", url, expect=2).stderr


def test_a_403_is_a_cure_for_a_user_who_is_logged_in(tmp_path):
    recording = imported_fault(tmp_path, headers=pairs({"Authorization": "Bearer hush"}))
    with serving(lambda _: reply(403, {})) as url:
        assert "passes" in resthound("replay", recording, "--url", url, "--bearer", "hush").stdout


def test_a_server_error_is_no_cure_for_a_missing_response(tmp_path):
    (tmp_path / "pets.har").write_bytes(har(entry(status=0, response={"_error": "net::ERR_CONNECTION_RESET"})))
    resthound("import", "pets.har", "--out", "pets.rec", cwd=tmp_path)
    with serving(lambda _: reply(502, {})) as url:
        assert "fails with 502" in resthound("replay", "pets.rec", "--url", url, cwd=tmp_path, expect=2).stderr


class Unlistable(Shelves):
    """Cannot list its shelves once one has been added."""

    def answer(self, request):
        broken = (request.method, request.path) == ("GET", "/shelves") and len(self.shelves) > 1
        return reply(500, {"message": "cannot sort"}) if broken else super().answer(request)


def test_a_read_that_stored_data_broke_is_replayed_with_that_data(spec, tmp_path):
    with serving(Unlistable()) as url:
        resthound("test", spec, "--url", url, "--seed", 1, "--budget", 200, cwd=tmp_path, expect=1)
    for server, code in ((Unlistable(first_id=90001), 1), (Shelves(), 0)):
        with serving(server) as url:
            resthound("replay", "resthound.rec", "--url", url, cwd=tmp_path, expect=code)
        assert "POST" in [request.method for request in server.requests]


def test_the_suggested_report_gives_the_verdict_of_the_run(spec, tmp_path):
    with serving(Faulty()) as url:
        arguments = ("test", spec, "--url", url, "--seed", 1, "--budget", 200, "--fail-on", "none")
        suggested = resthound(*arguments, cwd=tmp_path).stdout.splitlines()[-1].partition(": resthound ")[2].split()
    document = json.loads(resthound(*suggested, "--format", "json", cwd=tmp_path).stdout)
    assert document["passed"]
    assert "server_error" in [fault["check"] for fault in document["faults"]]


def test_the_suggested_report_groups_as_the_run_did(spec, tmp_path):
    flags = ["--strategy=payload_only", "--payload-threshold=0.0", "--payload-preprocess=mask"]
    with serving(Shelves()) as url:
        done = resthound("test", spec, "--url", url, "--budget", 20, *flags, cwd=tmp_path)
    assert done.stdout.splitlines()[-1].partition("resthound.rec ")[2].split() == flags


def test_no_report_passes_a_run_that_was_shut_out(tmp_path):
    secured = {"get": {"security": [{"token": []}]}}
    paths = {"/health": {"get": {}}} | {f"/{name}": secured for name in "abcd"}
    (tmp_path / "api.json").write_text(json.dumps({"openapi": "3.0.3", "paths": paths}))
    with serving(lambda request: reply(200 if request.path == "/health" else 401, {})) as url:
        resthound("test", "api.json", "--url", url, "--seed", 1, "--budget", 20, cwd=tmp_path, expect=2)
    document = json.loads(resthound("report", "resthound.rec", "--format", "json", cwd=tmp_path).stdout)
    assert not document["passed"]
    assert "unauthorised" in document["verdict"]
    assert 'errors="1"' in resthound("report", "resthound.rec", "--format", "junit", cwd=tmp_path).stdout


@pytest.mark.external  # only for its time
def test_one_seed_gives_the_same_requests_in_any_process(spec, tmp_path):
    def requests(seed, hash_seed):
        server = Faulty()
        with serving(server) as url:
            arguments = ("test", spec, "--url", url, "--seed", seed, "--budget", 400, "--fail-on", "none")
            arguments += ("--without", "races")  # requests sent at once reach the server in any order
            resthound(*arguments, cwd=tmp_path, env=os.environ | {"PYTHONHASHSEED": str(hash_seed)})
        return [(each.method, each.target, each.headers[1:], each.body) for each in server.requests]

    assert requests(5, 1) == requests(5, 2) != requests(6, 1)
    assert len(list(tmp_path.glob("resthound*.rec"))) == 3


@pytest.mark.parametrize(("status", "advice"), [(401, "give credentials"), (404, "/v2")])
def test_a_run_that_got_nowhere_is_an_error(spec, tmp_path, status, advice):
    with serving(lambda _: reply(status, {})) as url:
        done = resthound("test", spec, "--url", url, "--budget", 40, cwd=tmp_path, expect=2)
    assert advice in done.stderr.splitlines()[-1]


def test_a_few_401s_do_not_hide_a_server_that_fails_throughout(tmp_path):
    paths = {f"/{name}": {"get": {}} for name in "abcd"}
    (tmp_path / "api.json").write_text(json.dumps({"openapi": "3.0.3", "paths": paths}))
    with serving(lambda request: reply(401 if request.path == "/a" else 500, {})) as url:
        resthound("test", "api.json", "--url", url, "--seed", 1, "--budget", 40, cwd=tmp_path, expect=1)


def test_an_unreachable_server_is_an_error(spec, tmp_path):
    done = resthound("test", spec, "--url", f"http://127.0.0.1:{free_port()}", cwd=tmp_path, expect=2)
    assert "connection refused" in done.stderr.splitlines()[-1]


def test_an_interrupted_run_cleans_up_and_keeps_its_recording(spec, tmp_path):
    server, busy = Shelves(), threading.Event()

    def handler(request):
        if len(server.requests) > 40:
            busy.set()
        return server(request)

    with serving(handler) as url:
        process = subprocess.Popen([*RESTHOUND, "test", spec, "--url", url, "--time", "9m"], cwd=tmp_path)
        assert busy.wait(120)
        process.send_signal(signal.SIGINT)
        assert process.wait(120) == 130
    with Recording(tmp_path / "resthound.rec") as recording:
        assert recording.count == len(server.requests)
    assert server.shelves.keys() <= {"500"}
