"""A secret that a server returns, from a run to every report and to a replay."""

import os
import secrets
import subprocess
import sys

import pytest

from resthound.jobs.reporting import write_report
from tests.support.cli import resthound
from tests.support.servers import reply, serving
from tests.support.shelves import run_against

TOKEN = {"type": "string", "pattern": "^[0-9a-f]{24}$"}
INVITE = {"description": "", "content": {"application/json": {"schema": {"properties": {"token": TOKEN}}}}}
ANSWERS = {"responses": {"200": INVITE, "default": {"description": ""}}}
DOCUMENT = {
    "openapi": "3.0.3",
    "info": {"title": "Invites", "version": "1"},
    "paths": {
        "/invites": {"post": {"responses": {"201": INVITE}}},
        "/invites/{token}": {
            "parameters": [{"name": "token", "in": "path", "required": True, "schema": TOKEN}],
            **dict.fromkeys(("get", "put", "delete"), ANSWERS),
        },
    },
}


class Invites:
    """Fails to update an invite, and never really deletes one."""

    def __init__(self):
        self.tokens = []

    def __call__(self, request):
        if request.method == "POST" and request.path == "/invites":
            self.tokens.append(secrets.token_hex(12))
            return reply(201, {"token": self.tokens[-1]})
        if (token := request.path.rpartition("/")[2]) not in self.tokens:
            return reply(404)
        return (
            reply(500, {"error": f"cannot renew {token}"}) if request.method == "PUT" else reply(200, {"token": token})
        )


@pytest.mark.external
def test_it_is_in_no_file_and_its_faults_are_still_found_and_shown_again(tmp_path):
    server = Invites()
    tested, _ = run_against(server, DOCUMENT, tmp_path, budget=250)
    found = [fault.check for fault in tested.summary.faults if fault.check != "http_rule"]
    assert sorted(found) == ["server_error", "use_after_delete"]
    for kind, name in (("har", "run.har"), ("html", "run.html"), ("pytest", "test_run.py")):
        write_report(tested.recording, kind, tmp_path / name)
    written = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert server.tokens and not any(token.encode() in written for token in server.tokens)
    with serving(Invites()) as url:
        assert "passes" not in resthound("replay", tested.recording, "--url", url, expect=1).stdout
        command = [sys.executable, "-m", "pytest", "-q", "test_run.py"]
        done = subprocess.run(command, cwd=tmp_path, env=os.environ | {"BASE_URL": url}, capture_output=True, text=True)
    assert "cannot renew" in done.stdout
