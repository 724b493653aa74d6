import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from resthound.model.http import Silence
from resthound.pytest_plugin.recorder import Recorder
from resthound.store.reader import Recording
from tests.support.library import library

# By target: the request's body, then the status, body and truncation of the response.
EXPECTED = {
    "/moved": (b"", 302, b"two", False),
    "/packed": (b"", 200, b"two", False),
    "/upload": (b"", 201, b"file", False),
    "/stream-left": (b"", 200, b"one", True),
    "/stream-read": (b"", 200, b"onetwo", False),
    "/dropped": Silence.DROPPED,
    "/refused": Silence.UNREACHABLE,
    "/shelves": (b'{"id":1}', 201, b'{"id":1}', False),
    "/async": (b"a", 201, b"a", False),
    "/flask?q=1": (b"f", 201, b"f", False),
    "/django": (b"d", 201, b"d", False),
}


def run_pytest(folder, *arguments, expect=0):
    command = [sys.executable, "-m", "pytest", "-p", "no:hypothesispytest", "--assert=plain", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=500)
    assert done.returncode == expect, done.stdout + done.stderr
    return done.stdout + done.stderr


def facts(exchange):
    response = exchange.response
    if response is None:
        return exchange.outcome.reason
    return exchange.request.body, response.status, response.content, response.truncated


@pytest.mark.parametrize("more", [[], pytest.param(["-n", "2"], marks=pytest.mark.external)])
def test_every_client_is_recorded_and_measured(tmp_path, more):
    shutil.copy(Path(__file__).with_name("recorded_suite.py"), tmp_path / "test_suite.py")
    (tmp_path / "spec.json").write_text(json.dumps(library()))
    flags = ["--resthound=suite.rec", "--resthound-spec=spec.json", "--resthound-fail-under=1"]
    output = " ".join(run_pytest(tmp_path, *flags, *more, expect=1).split())
    for part in ("7 passed", "Recorded 11 requests", "operation level 2 1 of 10", "level is 0, under 1"):
        assert part in output
    with Recording(tmp_path / "suite.rec") as recording:
        exchanges = list(recording.exchanges())
    assert [exchange.id for exchange in exchanges] == list(range(1, 12))
    assert {exchange.request.target.decode(): facts(exchange) for exchange in exchanges} == EXPECTED
    assert b"hush-hush" not in (tmp_path / "suite.rec").read_bytes()


def test_without_a_flag_nothing_is_loaded(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import sys\n"
        "def test_it():\n"
        "    loaded = {name for name in sys.modules if name.startswith(('resthound', 'httpx', 'requests'))}\n"
        "    assert loaded == {'resthound', 'resthound.pytest_plugin'}\n"
    )
    assert "1 passed" in run_pytest(tmp_path)


def test_a_file_that_is_no_recording_is_never_replaced(tmp_path):
    (tmp_path / "test_it.py").write_text("def test_it(): pass\n")
    assert "is not a recording" in run_pytest(tmp_path, "--resthound", "test_it.py", expect=4)
    assert (tmp_path / "test_it.py").read_text() == "def test_it(): pass\n"


def test_a_base_url_keeps_other_services_out(tmp_path):
    recorder = Recorder(tmp_path / "t.rec", url="http://api.test/v1", redact=(), credentials=())
    for url in ("http://u:p@API.test:80/v1/a", "http://api.test/v10", "http://other.test/v1/b", "http://[", None):
        recorder.begin("get", url, [], None)
    recorder.close()
    with Recording(tmp_path / "t.rec") as recording:
        assert [(each.request.target, facts(each)) for each in recording.exchanges()] == [(b"/v1/a", Silence.ABANDONED)]
