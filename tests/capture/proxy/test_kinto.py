import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from resthound.lab.local.environments import Environment
from resthound.spec.loading import reload
from resthound.spec.routing import Router
from resthound.store.reader import Recording

# Schemathesis talks to the referee, the referee to the recorder, the recorder to Kinto: both see the same traffic.
SCRIPT = """
"$PYTHON" -m resthound record --url "$BASE_URL" --spec "$SPEC" --header "$AUTH_HEADER" --out kinto.rec -- sh -c '
    export BASE_URL=$TARGET_URL
    exec "$PYTHON" "$REFEREE" --budget 600 --timeout 400 --grace 1 --out referee.json -- sh -c "$TOOL"'
"""
TOOL = 'exec "$SCHEMATHESIS" run "$SPEC" --url "$BASE_URL" --seed 1 --phases fuzzing --max-examples 20 --no-shrink'


@pytest.mark.external
def test_the_recorder_counts_what_the_referee_counts(shared, tmp_path):
    tools = Environment(["schemathesis==4.32.5"], tmp_path)
    tools.install()
    subjects = shared / "subjects"
    variables = {
        "PATH": os.pathsep.join((os.environ["PATH"], str(Path(sys.executable).parent))),
        "PYTHON": sys.executable,
        "REFEREE": str(subjects / "referee.py"),
        "SCHEMATHESIS": str(tools.bin / "schemathesis"),
        "TOOL": TOOL,
    }
    command = [subjects / "subject", "run", "kinto", "--", "sh", "-c", SCRIPT]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    referee = json.loads((tmp_path / "referee.json").read_text())
    with Recording(tmp_path / "kinto.rec") as recording:
        router, exchanges = Router(reload(recording.spec), "/v1"), list(recording.exchanges())
    reached = {match.operation.key for one in exchanges if one.succeeded and (match := router.match(one.request))}
    assert len(exchanges) == referee["requests"] > 200
    assert Counter(str(one.status) for one in exchanges) == referee["status_histogram"]
    assert reached == set(referee["first_2xx"]) and len(reached) > 5
