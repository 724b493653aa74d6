"""The image's entry point, started as the Web Fuzzing Evaluations start it."""

import json
import os
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

from tests.support.library import document
from tests.support.servers import free_port, reply, serving

FINE = {"get": {"responses": {"200": {"description": ""}}}}


def enter(folder, **env):
    spec = document({"/ok": FINE, "/broken": FINE}, servers=[{"url": "http://elsewhere.invalid:8080/v3/"}])
    (folder / "spec.json").write_text(json.dumps(spec))
    given = {"HOST": "127.0.0.1", "SCHEMA_FILE_PATH": "spec.json", "OUTPUT_FOLDER": "out", "TIME_SECONDS": "300"}
    command = [sys.executable, "-m", "resthound.cli.container"]
    return subprocess.run(command, cwd=folder, env=os.environ | given | env, capture_output=True, text=True)


@pytest.mark.external
def test_it_waits_logs_in_tests_below_the_base_path_and_leaves_the_report(tmp_path):
    seen = []

    def api(request):
        seen.append(request.path)
        if len(seen) == 1:
            return reply(502)
        if request.header("authorization") != "Bearer s3cret-token":
            return reply(401)
        return reply({"/v3/ok": 200, "/v3/broken": 500}.get(request.path, 404), {})

    token = {"extractFrom": "body", "extractSelector": "/token", "sendIn": "header", "sendName": "Authorization"}
    login = {"externalEndpointURL": "http://login.invalid:8083/token", "verb": "POST"}
    login["token"] = token | {"sendTemplate": "Bearer {token}"}
    (tmp_path / "auth.yaml").write_text(json.dumps({"auth": [{"name": "ann", "loginEndpointAuth": login}]}))
    with serving(api) as url, serving(lambda _: reply(200, {"token": "s3cret-token"})) as logins:
        done = enter(
            tmp_path,
            PORT=str(urlsplit(url).port),
            AUTH_FILE_PATH="auth.yaml",
            AUTH_EXTERNAL_OVERRIDE=urlsplit(logins).netloc,
            EXTRA_CONFIGS="--budget 40 --seed '1'",
        )
    assert done.returncode == 0, done.stdout + done.stderr
    assert seen[:2] == ["/", "/"] and len(seen) <= 42
    report = json.loads((tmp_path / "out/report.json").read_text())
    found = {(each["operationId"], each["faultCategories"][0]["code"]) for each in report["faults"]["foundFaults"]}
    assert ("GET:/broken", 100) in found
    assert (tmp_path / "out" / report["testFilePaths"][0]).is_file()


@pytest.mark.external
@pytest.mark.parametrize(
    ("env", "words"),
    [
        ({"PORT": ""}, "PORT must be a port"),
        ({"OUTPUT_FOLDER": "spec.json"}, "OUTPUT_FOLDER spec.json"),
        ({"EXTRA_CONFIGS": "'"}, "EXTRA_CONFIGS: no closing quotation"),
        ({"TIME_SECONDS": "0", "AUTH_FILE_PATH": ""}, "no API answered"),
    ],
)
def test_what_is_wrong_is_named(tmp_path, env, words):
    done = enter(tmp_path, **{"PORT": str(free_port())} | env)
    assert (done.returncode, words in done.stderr) == (2, True), done.stderr
