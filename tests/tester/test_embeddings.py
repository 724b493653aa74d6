import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from uv import find_uv_bin

from tests.support.cli import resthound
from tests.support.library import body, document, parameter
from tests.support.servers import reply, serving

_SIMILAR = """
from resthound.tester.graph.embeddings import load_similarity
pairs = [("automobile id", "car id"), ("colour", "color"), ("price", "name")]
print([load_similarity()(tuple(one.split()), tuple(other.split())) for one, other in pairs])
"""


def quoting(request):
    if request.path == "/cars":
        return reply(201, {"id": 48213977})
    return reply(200 if b"automobileId=48213977" in request.target else 400, {})


@pytest.mark.external
def test_the_extra_installs_and_links_names_by_meaning(tmp_path):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    install = [find_uv_bin(), "pip", "install", "--quiet", "--python", sys.executable, "--target", tmp_path / "extra"]
    subprocess.run([*install, *project["optional-dependencies"]["embeddings"]], check=True)
    made = {"post": {"responses": {"201": body({"type": "object", "properties": {"id": {"type": "integer"}}})}}}
    wanted = parameter("automobileId", required=True, type="integer")
    quote = {"get": {"parameters": [wanted], "responses": {"200": {"description": ""}}}}
    (spec := tmp_path / "api.json").write_text(json.dumps(document({"/cars": made, "/quote": quote})))
    assert "embedding" not in resthound("inspect", spec, "--json").stdout
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "extra")}
    assert "embedding" in resthound("inspect", spec, "--json", "--embeddings", env=environment).stdout
    with serving(quoting) as url:
        flags = ("--preset", "autoresttest", "--budget", "100", "--seed", "1", "--out", tmp_path / "run.rec")
        said = resthound("test", spec, "--url", url, *flags, env=environment).stdout
    assert "2 of 2 operations" in said and "[embeddings]" not in said
    graph = subprocess.run([sys.executable, "-c", _SIMILAR], env=environment, capture_output=True, check=True)
    assert [value > 0.7 for value in json.loads(graph.stdout)] == [True, True, False]
