import csv
import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from uv import find_uv_bin

from resthound.store.reader import Recording
from tests.support.library import body, document, parameter
from tests.support.sealed import sealed

pytestmark = pytest.mark.external

ROOT = Path(__file__).parents[2]
EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"].keys() - {"dev"}
SEND_A_SPAN = """
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider, export

provider = TracerProvider()
provider.add_span_processor(export.SimpleSpanProcessor(OTLPSpanExporter("http://127.0.0.1:4317")))
provider.get_tracer("test").start_span("sent").end()
"""


def install(folder, *requirements):
    """The command, in an environment that knows nothing of the checkout."""
    uv, python = find_uv_bin(), folder / "venv/bin/python"
    subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, folder / "venv"], check=True)
    subprocess.run(
        [uv, "pip", "install", "--quiet", "--compile-bytecode", "--python", python, *requirements], check=True
    )
    return python.with_name("resthound")


def from_wheel_on_the_lowest_versions(folder):
    """uv counts as direct only what the project file names, and not what a wheel does."""
    subprocess.run([find_uv_bin(), "build", "--quiet", "--wheel", "--out-dir", folder / "dist", ROOT], check=True)
    lowest = ["--resolution=lowest-direct", "-r", ROOT / "pyproject.toml", *(f"--extra={name}" for name in EXTRAS)]
    return install(folder, next((folder / "dist").glob("*.whl")), *lowest)


def from_git(folder):
    return install(folder, f"git+{ROOT.as_uri()}")


@pytest.fixture(scope="module")
def lowest(tmp_path_factory):
    return from_wheel_on_the_lowest_versions(tmp_path_factory.mktemp("lowest"))


@pytest.fixture
def newest(tmp_path):
    return from_git(tmp_path)


@pytest.fixture
def run(tmp_path):
    env = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "VIRTUAL_ENV")}

    def run(*words):
        done = subprocess.run(words, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def test_the_embeddings_extra_works_on_its_lowest_versions(tmp_path, lowest, run):
    made = {"post": {"responses": {"201": body({"type": "object", "properties": {"id": {"type": "integer"}}})}}}
    quote = {"get": {"parameters": [parameter("automobileId", required=True, type="integer")], "responses": {}}}
    (tmp_path / "api.json").write_text(json.dumps(document({"/cars": made, "/quote": quote})))
    assert "embedding" in run(*sealed(lowest, "inspect", "api.json", "--json", "--embeddings"))


def test_the_grpc_extra_works_on_its_lowest_version(tmp_path, lowest, run):
    flags = ["--url=http://127.0.0.1:9", "--otlp-grpc-port=4317", "--drain=0.1s", "--out=spans.rec"]
    run(*sealed(lowest, "record", *flags, "--", sys.executable, "-c", SEND_A_SPAN))
    with Recording(tmp_path / "spans.rec") as recording:
        assert recording.settings["span_intake"]["received"] == 1


@pytest.mark.parametrize("versions", ["lowest", "newest"])
def test_the_installed_demo_finds_faults_on_both_sides_and_can_be_run_twice(tmp_path, run, request, versions):
    command = request.getfixturevalue(versions)
    (tmp_path / "tools.yaml").write_text("{budget: {requests: 1}, tools: [schemathesis], systems: [shop]}")
    run(command, "bench", "check", "tools.yaml", "--install")
    printed = run(*sealed(command, "demo"))
    assert all(word in printed.lower() for word in ("resthound", "schemathesis", "downstream"))
    # Which flaw between services a short run meets depends on when its spans arrive.
    assert any(check in printed for check in ("repeated_call", "masked_error:job", "duplicate_write")), printed
    assert "schemathesis" in (tmp_path / "resthound-demo/report.html").read_text()

    table = run(command, "report", "resthound-demo", "--format", "csv", "-o", "-")
    rows = list(csv.DictReader(table.splitlines()))
    assert [(row["tool"], row["valid"].lower()) for row in rows] == [("resthound", "true"), ("schemathesis", "true")]
    for row in rows:
        assert int(row["operations_2xx"]) > 0
        assert int(row["downstream_faults"]) > 0
        assert row["unknown_faults"] == "0"
    assert sum(int(row["target_faults"]) for row in rows) > 0

    run(*sealed(command, "demo"))
    assert run(command, "report", "resthound-demo", "--format", "csv", "-o", "-") == table
