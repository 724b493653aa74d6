import json
import os

import pytest

from resthound.jobs.specs import open_spec
from resthound.lab.server.attachments import attachments
from resthound.model.errors import UsageError
from tests.support.experiments import experiment_file, toy_system

SPEC = {"openapi": "3.0.3", "info": {"title": "t", "version": "1"}, "paths": {"/a": {"$ref": "a.json"}}}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(content))


def test_what_is_named_travels_and_nothing_else(tmp_path):
    home = tmp_path / "home"
    needed = {
        "../specs/api.json": SPEC,
        "../specs/a.json": {"get": {"responses": {"200": {"description": "ok"}}}},
        "login.json": {"bearer": "b"},
        **dict.fromkeys(("fuzz.py", "imported.py", "words.txt", "tool.ini", "needs.txt", "extra.txt")),
        **dict.fromkeys(("chart/templates/a.yaml", "service/pages/a.html", "seeding/__main__.py")),
        **dict.fromkeys(("mounted/a", "built/A.class", "cli.jar", "models/small.bin")),
    }
    private = ("diary.txt", ".env", "service/.env", "service/.git/config", "service/venv/pyvenv.cfg", "../specs/b.json")
    home.mkdir()
    write(home, needed | dict.fromkeys((*private, "service/results/experiment.json")))
    (home / "service/link").symlink_to(home / "diary.txt")
    command = ["python3", "fuzz.py", "--words=words.txt", ".", "..", str(home / "diary.txt"), "x" * 5000, "${PORT}"]
    tool = {"name": "own", "command": command, "env": {"CONFIG": "tool.ini"}, "pip": ["-r needs.txt"]}
    system = toy_system(spec="../specs/api.json", auth="login.json", chart="./chart", setup="python3 -m seeding")
    system["services"]["front"]["cwd"] = "service"
    system["services"]["front"]["coverage"] = {"probe": "jacoco", "classes": ["built"], "cli": "cli.jar"}
    tool["needs"] = ["models/small.bin", "diary.txt"]  # the second is a program's name
    tool["mounts"] = {"/app": "mounted"}
    path = experiment_file(home, tools=[tool], systems=[system])
    first, *others = attachments(path, open_spec, [home / "extra.txt"])
    assert first == path
    assert {os.path.relpath(other, home) for other in others if other.is_file()} == set(needed)


def test_a_missing_file_is_found_before_anything_is_sent(tmp_path):
    with pytest.raises(UsageError, match=r"no file .*absent\.yaml"):
        attachments(experiment_file(tmp_path, systems=[toy_system(spec="absent.yaml")]), open_spec)
    with pytest.raises(UsageError, match="absent: no such file"):
        attachments(experiment_file(tmp_path), open_spec, [tmp_path / "absent"])
