import json

import pytest

from resthound.coverage.thresholds import parse_thresholds
from resthound.model.api import SpecSource
from resthound.model.code import CodeSample, Count
from resthound.model.errors import UsageError
from resthound.store.writer import RecordingWriter
from tests.support.cli import resthound
from tests.support.library import call, create, library, shelf, traffic

SPEC = json.dumps(library())


def recording(path, *calls, spec=True, code=None):
    with RecordingWriter(path, settings={}) as writer:
        if spec:
            writer.set_spec(SpecSource("spec.json", {"spec.json": SPEC.encode()}))
        for exchange in traffic(*calls):
            writer.add_exchange(exchange)
        if code:
            writer.add_code_sample(code)
    return path


@pytest.fixture
def folder(tmp_path):
    code = CodeSample("shelves", 1.0, line=Count(30, 40))
    recording(tmp_path / "a.rec", create(1), call("GET /shelves/1", 200, shelf(1)), call("GET /\x1b[2J"), code=code)
    recording(tmp_path / "b.rec", call("GET /shelves/1/books"), spec=False)
    (tmp_path / "spec.json").write_text(SPEC)
    return tmp_path


def lines(done):
    return [" ".join(line.split()) for line in done.stdout.splitlines()]


def test_the_summary_says_what_to_test_next_and_fails_under_a_threshold(folder):
    done = resthound("coverage", "a.rec", "--fail-under", "path=50,operation=20.1", cwd=folder, expect=1)
    assert {
        "API: Test Coverage Level 0 of 7",
        "path level 1 2 of 4 (50%)",
        "/shelves/{shelfId}/books any request",
        "shelves 30 of 40 (75%) - -",
        "GET /\\x1b[2J 1x",
    } <= set(lines(done))
    assert done.stderr == "resthound: operation coverage is 2 of 10, under 20.1%\n"


def test_recordings_merge_under_the_one_spec_that_is_stored(folder):
    found = json.loads(resthound("coverage", "b.rec", "a.rec", "--json", cwd=folder).stdout)
    assert found["criteria"]["path"] == {"covered": 3, "total": 4}
    assert found["code"]["total"] == {"line": {"covered": 30, "total": 40}}


def test_two_recordings_compare(folder):
    assert {
        "TCL 0 0 tie",
        "operation 1 of 10 (10%) 2 of 10 (20%) a.rec",
        "code: line - 30 of 40 (75%) -",
    } <= set(lines(resthound("coverage", "b.rec", "--compare", "a.rec", cwd=folder)))


def test_a_recording_without_a_spec_needs_one(folder):
    assert "--spec" in resthound("coverage", "b.rec", cwd=folder, expect=2).stderr
    scope = ["--scope", "/shelves/{shelfId}/books", "--fail-under", "1"]
    done = resthound("coverage", "b.rec", "--spec", "spec.json", *scope, cwd=folder)
    assert lines(done)[-2:] == ["To reach level 2", "POST /shelves/{shelfId}/books any request"]


def test_another_base_path_can_be_given(folder):
    recording(folder / "c.rec", call("GET /v2/shelves"))
    assert "No request matches" in resthound("coverage", "c.rec", cwd=folder).stdout
    resthound("coverage", "c.rec", "--url", "http://api.test/v2", "--fail-under", "operation=10", cwd=folder)


def test_a_har_file_is_measured_directly(folder):
    entry = {
        "startedDateTime": "2026-01-01T10:00:00Z",
        "request": {"method": "GET", "url": "http://api.test/v2/shelves", "headers": []},
        "response": {"status": 200, "headers": [], "content": {}},
    }
    (folder / "saved").write_text(json.dumps({"log": {"entries": [entry]}}), encoding="utf-8-sig")
    done = resthound("coverage", "saved", "--spec", "spec.json", "--url", "http://api.test/v2", "--json", cwd=folder)
    assert json.loads(done.stdout)["operations_2xx"] == {"covered": 1, "total": 10}


@pytest.mark.parametrize("spec_from", [["a.rec"], ["--spec", "/dev/stdin"]])
def test_a_stored_or_piped_spec_picks_the_host_of_a_har_file(folder, spec_from):
    urls = ["http://cdn.test/a.js", "http://cdn.test/b.js", "http://api.test/shelves"]
    entries = [{"request": {"method": "GET", "url": url}, "response": {"status": 200}} for url in urls]
    (folder / "b.har").write_text(json.dumps({"log": {"entries": entries}}))
    done = resthound("coverage", "b.har", *spec_from, "--json", cwd=folder, input=SPEC)
    assert json.loads(done.stdout)["operations"]["GET /shelves"]["criteria"]["operation"]["covered"] == 1


@pytest.mark.parametrize("text", ["8", "2.5", "80", "5%", "", "operation", "operaton=5", "path=101", "path=-1"])
def test_a_threshold_that_makes_no_sense_is_refused(text):
    with pytest.raises(UsageError):
        parse_thresholds([text])


@pytest.mark.external
def test_the_papers_example(shared, tmp_path):
    example = shared / "examples" / "mymusic"
    resthound("import", example / "suite.har", "--spec", example / "openapi.yaml", "--out", tmp_path / "m.rec")
    found = json.loads(resthound("coverage", tmp_path / "m.rec", "--json").stdout)
    expected = {
        "path": (4, 4),
        "operation": (4, 7),
        "parameter": (6, 10),
        "parameter_value": (4, 4),
        "input_content_type": (1, 4),
        "operation_flow": (1, 4),
        "status_class": (6, 14),
    }
    assert {name: tuple(found["criteria"][name].values()) for name in expected} == expected
    assert found["operations"]["POST /playlists"]["criteria"]["input_content_type"] == {"covered": 1, "total": 2}
    assert (found["tcl"], found["paths"]["/songs"]["tcl"]) == (1, 6)
    levels = {"GET /songs": 6, "GET /songs/{songId}": 4, "GET /playlists": 1}
    assert {key: found["operations"][key]["tcl"] for key in levels} == levels
