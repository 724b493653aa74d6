import json
import sqlite3
from contextlib import closing

import pytest

from resthound.jobs.importing import import_traffic
from resthound.model.code import CodeSample, Count
from resthound.model.errors import UsageError
from resthound.store.reader import Recording
from tests.support.cli import resthound
from tests.support.har import entry, har, pairs
from tests.support.spans import CALLER, otlp_json, otlp_span, trace_id, zipkin_span

SPEC = {
    "openapi": "3.0.3",
    "info": {"title": "Songs", "version": "1"},
    "servers": [{"url": "https://songs.test/v1"}],
    "paths": {"/songs": {"get": {"responses": {"200": {"description": ""}}}}},
    "components": {"securitySchemes": {"key": {"type": "apiKey", "in": "header", "name": "X-Door"}}},
}
MIXED = [*[entry("https://ads.test/track")] * 3, entry("http://127.0.0.1:81/v1/songs"), entry("http://localhost:81/x")]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "spec.json").write_text(json.dumps(SPEC))
    return tmp_path


@pytest.fixture
def imported(folder):
    def run(*entries, **options):
        (folder / "a.har").write_bytes(har(*entries))
        return import_traffic("a.har", "a.rec", **options)

    return run


def stored():
    with Recording("a.rec") as recording:
        return recording.settings.get("url"), [(e.id, e.request.path) for e in recording.exchanges()]


def carrying(headers):
    return entry(request={"headers": pairs(headers)})


def test_the_specs_operations_choose_the_host(imported):
    [note] = imported(*MIXED, spec="spec.json").notes
    assert "left out 3 to https://ads.test" in note
    assert stored() == ("http://127.0.0.1:81/v1", [(1, "/v1/songs"), (2, "/x")])


def test_the_url_chooses_the_host(imported):
    with pytest.raises(UsageError, match=r"no request went to https://b.test; there are 3 to https://ads.test, 2 to"):
        imported(*MIXED, url="https://b.test")
    assert "No request matches" in imported(*MIXED, spec="spec.json", url="https://ads.test:443/").notes[-1]
    assert stored() == ("https://ads.test", [(1, "/track"), (2, "/track"), (3, "/track")])


def test_a_gateways_prefix_is_found(imported):
    assert imported(entry("http://api.test/music/api/songs"), spec="spec.json").notes == ()
    assert stored()[0] == "http://api.test/music/api"


def test_traces_join_by_each_kind_of_id_and_others_are_dropped(imported, folder):
    by_request = otlp_span(3, attributes={"guid:x-request-id": "77f27755-6ce5-9631-ade5-2c05fe5cc8a4"})
    (folder / "otlp").write_text(json.dumps(otlp_json(otlp_span(1), by_request, otlp_span(3, 2), otlp_span(9))))
    (folder / "zipkin").write_text(json.dumps([zipkin_span(2)]))
    done = imported(
        carrying({"Traceparent": f"00-{trace_id(1)}-{CALLER}-01", "b3": f"{trace_id(9)}-{CALLER}"}),
        carrying({"X-B3-TraceId": trace_id(2), "X-B3-SpanId": CALLER}),
        carrying({"X-Request-Id": "77f27755-6ce5-4631-ade5-2c05fe5cc8a4"}),
        entry(),
        traces=["otlp", "zipkin"],
    )
    assert (done.exchanges, done.traced, done.spans, done.notes) == (4, 3, 4, ("Spans of other requests left out: 1.",))
    with Recording("a.rec") as recording:
        joined = [[span.trace_id for span in recording.trace(exchange)] for exchange in recording.exchanges()]
        assert (joined, recording.span_count) == ([[trace_id(1)], [trace_id(2)], [trace_id(3)] * 2, []], 4)


def test_traces_that_join_nothing_are_explained(imported, folder):
    (folder / "otlp").write_text(json.dumps(otlp_json(otlp_span(1))))
    assert "joined by traceparent, B3 or x-request-id" in imported(entry(), traces=["otlp"]).notes[0]


def test_credentials_are_masked(imported, folder):
    secrets = {"Authorization": "Bearer hush-one", "X-Door": "hush-two", "X-Mine": "hush-three"}
    imported(carrying(secrets | {"X-Plain": "in-the-open"}), spec="spec.json", redact=["x-mine"])
    with Recording("a.rec") as recording:
        request = recording.exchange(1).request
    assert request.header("x-plain") == "in-the-open"
    assert all(request.header(name) and "hush" not in request.header(name) for name in secrets)
    assert b"hush" not in (folder / "a.rec").read_bytes()


def test_nothing_is_lost_to_an_import(imported, folder):
    imported(entry())
    with pytest.raises(UsageError, match="already exists"):
        imported(entry(), entry())
    with pytest.raises(UsageError, match="har exists and is not a recording"):
        import_traffic("a.har", "a.har", overwrite=True)
    (folder / "copy.rec").write_bytes((folder / "a.rec").read_bytes())
    with pytest.raises(UsageError, match="not RESTgym's"):
        import_traffic("copy.rec", "a.rec", overwrite=True)
    with pytest.raises(UsageError, match="no request to import"):
        imported(overwrite=True)
    assert stored()[1] == [(1, "/songs")]
    assert imported(entry(), entry(), overwrite=True).exchanges == len(stored()[1]) == 2
    assert sorted(path.name for path in folder.iterdir()) == ["a.har", "a.rec", "copy.rec", "spec.json"]


def test_restgyms_results_are_read():
    with closing(sqlite3.connect("results #1.db")) as database:
        database.executescript("""
            CREATE TABLE interactions (id integer PRIMARY KEY, request_method text, request_path text,
                request_headers text, request_content text, request_timestamp real, response_status_code integer,
                response_headers text, response_content text, response_timestamp real, operation_id integer);
            CREATE TABLE code_coverage (id, sample_time, branch_coverage, line_coverage, method_coverage);
            INSERT INTO code_coverage VALUES (1, '2026-01-01T10:00:05', 0.25, 0.5, NULL);
        """)
        headers = "Content-Encoding: gzip\r\nLocation: http://a.test:1/\r\n"
        row = (7, "POST", "/songs?a=%", "Accept: */*\r\n", "a\0é", 100.0, 500, headers, "oops", 100.5, None)
        database.execute(f"INSERT INTO interactions VALUES (?{', ?' * 10})", row)
        database.commit()
    import_traffic("results #1.db", "a.rec", target="blog")
    with Recording("a.rec") as recording:
        [exchange] = recording.exchanges()
        assert recording.code_samples() == [CodeSample("blog", 1767261605, Count(5000, 10000), Count(2500, 10000))]
    assert (exchange.id, exchange.status, exchange.started, exchange.seconds) == (1, 500, 100.0, 0.5)
    assert (exchange.request.target, exchange.request.text) == (b"/songs?a=%", "a\0é")
    assert (exchange.response.headers, exchange.response.body) == (((b"Location", b"http://a.test:1/"),), b"oops")


def test_the_command_says_what_it_did(folder):
    (folder / "a.har").write_bytes(har(*MIXED))
    said = resthound("import", "a.har", "--spec", "spec.json", "--out", "a.rec").stdout
    assert said.startswith("Imported 2 exchanges into a.rec.\nKept the requests to http://127.0.0.1:81")
    assert (
        resthound("import", "b.har", "--out", "b.rec", expect=2).stderr
        == "resthound: b.har: no such file or directory\n"
    )


@pytest.mark.external
def test_the_mymusic_suite_imports_whole(shared):
    example = shared / "examples" / "mymusic"
    entries = json.loads((example / "suite.har").read_text())["log"]["entries"]
    assert import_traffic(example / "suite.har", "a.rec", spec=str(example / "openapi.yaml")).notes == ()
    with Recording("a.rec") as recording:
        assert [(recording.settings["url"] + e.request.target.decode(), e.status) for e in recording.exchanges()] == [
            (saved["request"]["url"], saved["response"]["status"]) for saved in entries
        ]
