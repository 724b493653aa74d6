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
