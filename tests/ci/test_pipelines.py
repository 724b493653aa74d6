"""The GitHub Action and the GitLab example, with their scripts run as their runners would."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from resthound.documents import read_document
from tests.support.orders import SPEC, Orders
from tests.support.servers import reply, serving

pytestmark = pytest.mark.external

ROOT = Path(__file__).parents[2]
PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
FORGED = "::error::forged"


def regression(request, response):
    return reply(500, {"message": FORGED}) if request.path.endswith("/lines") and response.status == 200 else None


@pytest.fixture
def checkout(tmp_path):
    (tmp_path / "openapi.json").write_text(json.dumps(SPEC, indent=1))
    return tmp_path


def test_actionlint_accepts_the_workflow_and_its_use_of_the_action(tmp_path):
    def lint(workflow):
        (workflows / "api.yml").write_text(workflow.replace("OWNER/resthound@main", "./"))
        return subprocess.run(["actionlint"], cwd=tmp_path, capture_output=True, text=True)

    (workflows := tmp_path / ".github" / "workflows").mkdir(parents=True)
    (tmp_path / ".git").mkdir()
    shutil.copy(ROOT / "action.yml", tmp_path)
    example = (ROOT / "examples/ci/github.yml").read_text()
    assert lint(example).stdout == ""
    assert '"specs" is not defined' in lint(example.replace("spec:", "specs:")).stdout

    # actionlint does not read a composite action's steps, so they are put in a workflow with the same inputs.
    action = read_document(ROOT / "action.yml")
    called = {"workflow_call": {"inputs": {name: {"type": "string"} for name in action["inputs"]}}}
    jobs = {"gate": {"runs-on": "ubuntu-latest", "steps": action["runs"]["steps"]}}
    assert lint(json.dumps({"on": called, "jobs": jobs}, indent=1)).stdout == ""
    subprocess.run(["shellcheck", ROOT / "deploy/github/gate.sh"], check=True)


def run_action(checkout, server, *, on_main):
    step = next(each for each in read_document(ROOT / "action.yml")["runs"]["steps"] if each.get("id") == "gate")
    files = {name: checkout / name for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
    for file in files.values():
        file.write_text("")
    with serving(server) as url:
        given = {"GATE_FOLDER": checkout / "kept", "GATE_SPEC": "openapi.json", "GATE_URL": url}
        given |= {"GATE_ARGS": "--budget=100\r\n--seed=1\n--header=X-Note: $(a b)\n", "GATE_KEEP": str(on_main).lower()}
        assert given.keys() <= step["env"].keys()
        runner = {"PATH": PATH, "RUNNER_TEMP": checkout, "GITHUB_ACTION_PATH": ROOT, **files}
        environment = {name: str(value) for name, value in (dict.fromkeys(step["env"], "") | given | runner).items()}
        done = subprocess.run(
            ["bash", "-ec", step["run"]], cwd=checkout, env=environment, capture_output=True, text=True
        )
    heeded = re.sub(r"(?ms)^::stop-commands::(\w+)$.*?^::\1::$", "", done.stdout)
    return done.returncode, heeded.splitlines(), *(file.read_text() for file in files.values())


def test_the_action_keeps_the_main_branchs_recording_and_stops_a_regression(checkout):
    code, lines, outputs, summary = run_action(checkout, server := Orders(), on_main=True)
    assert (code, "kept=true" in outputs) == (0, True)
    assert any(line.startswith("::warning title=Resthound compared nothing") for line in lines)
    assert server.requests[0].header("x-note") == "$(a b)"
    kept = (checkout / "kept/earlier.rec").read_bytes()

    code, lines, outputs, summary = run_action(checkout, Orders(90001, regression), on_main=False)
    assert (code, "kept=true" in outputs) == (1, False)
    assert (checkout / "kept/earlier.rec").read_bytes() == kept
    (error,) = [line for line in lines if line.lstrip().startswith("::error")]
    line = int(re.match(r"::error title=[^,:]*,file=openapi.json,line=(\d+)::", error)[1])
    assert '"post"' in (checkout / "openapi.json").read_text().splitlines()[line - 1]
    assert "1 new fault found" in summary
    assert "The earlier build has these too" in summary


def run_gitlab_job(checkout, server, artifact, branch):
    job = read_document(ROOT / "examples/ci/gitlab-ci.yml")["resthound"]

    def gitlab(request):
        assert request.target == b"/api/v4/projects/7/jobs/artifacts/main/raw/run.rec?job=resthound"
        return artifact if request.header("job-token") == "token" else reply(401, {})

    with serving(server) as url, serving(gitlab) as api:
        (checkout / "resthound.yaml").write_text(f"spec: openapi.json\nurl: {url}\ntest: {{budget: 100, seed: 1}}")
        environment = {"PATH": PATH, "CI_API_V4_URL": f"{api}/api/v4", "CI_PROJECT_ID": "7", "CI_JOB_TOKEN": "token"}
        environment |= {"CI_DEFAULT_BRANCH": "main", **({"CI_COMMIT_BRANCH": branch} if branch else {})}
        script = "\n".join(job["script"])
        return subprocess.run(["bash", "-eo", "pipefail", "-c", script], cwd=checkout, env=environment).returncode


def test_the_gitlab_job_stops_a_regression_in_a_merge_request(checkout):
    assert run_gitlab_job(checkout, Orders(), reply(503, {}), "main") == 2
    assert run_gitlab_job(checkout, Orders(), reply(404, {}), "main") == 0
    artifact = reply(200, (checkout / "run.rec").read_bytes())
    assert run_gitlab_job(checkout, Orders(90001, regression), artifact, None) == 1
    assert (checkout / "junit.xml").read_text().count("<failure") == 1
