import json
import subprocess
import sys

import pytest

from resthound.model.errors import UsageError
from resthound.model.probes import ProbeSettings
from resthound.settings.probes import parse_probes
from resthound.store.reader import Recording
from tests.support import runtimes
from tests.support.cli import resthound
from tests.support.runtimes import built
from tests.support.servers import free_port


def test_the_flag_takes_keys_lists_and_a_command():
    assert parse_probes(["a=jacoco classes=x 'classes=y z'", "b=lcov -- make 'a b' --"]) == {
        "a": ProbeSettings(probe="jacoco", classes=("x", "y z")),
        "b": ProbeSettings(probe="lcov", command=("make", "a b", "--")),
    }


@pytest.mark.parametrize("texts", [[""], ["jacoco"], ["a=go pth=x"], ["a=go 'path"], ["a=go", "a=go"]])
def test_a_wrong_flag_is_refused(texts):
    with pytest.raises(UsageError, match="--probe"):
        parse_probes(texts)


@pytest.mark.external
def test_test_samples_a_running_service(tmp_path):
    paths = {path: {"get": {"responses": {"default": {"description": ""}}}} for path in ("/small", "/large")}
    (tmp_path / "spec.json").write_text(json.dumps({"openapi": "3.0.0", "paths": paths}))
    with built(runtimes.java, tmp_path) as runtime, runtime.living() as life:
        probe = f"api=jacoco address={runtime.settings.address} classes=classes cli={runtime.settings.cli}"
        url = f"http://127.0.0.1:{life.port}"
        resthound("test", "spec.json", "--url", url, "--budget=10", "--probe", probe, cwd=tmp_path)
    with Recording(tmp_path / "resthound.rec") as recording:
        first, *_, last = recording.code_samples()
    assert last.line.covered == first.line.covered + 2
    code = json.loads(resthound("coverage", "resthound.rec", "--json", cwd=tmp_path).stdout)["code"]
    assert code["total"]["line"] == {"covered": last.line.covered, "total": last.line.total}


@pytest.mark.external
def test_record_refuses_a_probe_that_does_not_work_and_notes_one_that_stops(tmp_path):
    (tmp_path / "resthound.yaml").write_text("probe: {api: lcov path=report}")
    record = ("record", "--url", f"http://127.0.0.1:{free_port()}", "--out", "a.rec", "--", "rm", "report")
    assert "cannot read the code coverage of api" in resthound(*record, cwd=tmp_path, expect=2).stderr
    assert not (tmp_path / "a.rec").exists()

    (tmp_path / "report").write_text("SF:a\nDA:1,1\nend_of_record\n")
    assert "api has a gap" in resthound(*record, cwd=tmp_path).stderr
    with Recording(tmp_path / "a.rec") as recording:
        assert recording.code_samples()[0].line.covered == 1
        assert "api has a gap" in recording.settings["notes"][0]


def test_an_agent_is_written_but_never_over_another_file(tmp_path):
    resthound("code-agent", "python", tmp_path)
    assert "COVERAGE_DIR" in (tmp_path / "sitecustomize.py").read_text()
    (tmp_path / "sitecustomize.py").write_text("mine")
    resthound("code-agent", "python", tmp_path, expect=2)
    assert (tmp_path / "sitecustomize.py").read_text() == "mine"


def test_probes_are_not_imported_unless_they_are_used():
    script = "import sys, resthound.cli.test, resthound.jobs.testing, resthound.jobs.recording; print(*sys.modules)"
    assert "capture.probes" not in subprocess.check_output([sys.executable, "-c", script], text=True)
