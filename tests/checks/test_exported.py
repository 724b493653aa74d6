"""The assertions that the table gives the exported tests fail on the server that has the faults, and on no other."""

import json
import os
import re
import subprocess
import sys

import pytest

from tests.support.cli import resthound
from tests.support.library import document
from tests.support.servers import reply, serving

QUOTA = {"200": {"description": "", "headers": {"X-Left": {"required": True, "schema": {"type": "integer"}}}}}
PATHS = {f"/{name}": {"get": {"responses": QUOTA}} for name in ("missing", "mistyped")} | {
    "/closed": {"get": {"responses": {"405": {"description": ""}}}}
}


def faulty(request):
    return (
        reply(405)
        if request.path == "/closed"
        else reply(200, b"", {"X-Left": "many"} if "typed" in request.path else {})
    )


def mended(request):
    return reply(405, b"", {"Allow": "PUT"}) if request.path == "/closed" else reply(200, b"", {"X-Left": "1"})


@pytest.mark.external
@pytest.mark.parametrize(("server", "ending"), [(faulty, "2 failed.* 1 xfailed"), (mended, r"2 passed.* 1 xpassed")])
def test_faults_of_headers_and_of_http(tmp_path, server, ending):
    (tmp_path / "api.json").write_text(json.dumps(document(PATHS)))
    with serving(faulty) as url:
        resthound("test", "api.json", "--url", url, "--budget", 20, "--out", "r.rec", cwd=tmp_path)
    resthound("report", "r.rec", "-o", "test_exported.py", cwd=tmp_path)
    with serving(server) as url:
        environment = os.environ | {"BASE_URL": url, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        command = [sys.executable, "-m", "pytest", "-q", "-k", "test_fault_", "test_exported.py"]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=550)
    assert re.search(ending, done.stdout.splitlines()[-1]), done.stdout
