import subprocess
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from resthound.lab.local.backend import LocalBackend
from resthound.lab.local.environments import Environment
from resthound.model.errors import UsageError
from resthound.model.experiment import Program

WHEEL = "./greeter-1.0-py3-none-any.whl"
# A build back end that needs nothing from an index.
BUILDER = """
import os, zipfile

def wheel(folder, name, text):
    with zipfile.ZipFile(f"{folder}/greeter-1.0-py3-none-any.whl", "w") as new, zipfile.ZipFile("../%s") as old:
        for each in old.namelist()[1:]:
            new.writestr(each, old.read(each))
        new.writestr(name, text)
    return "greeter-1.0-py3-none-any.whl"

def build_wheel(folder, *_, **__):
    return wheel(folder, "greeter.py", open("greeter.py").read())

def build_editable(folder, *_, **__):
    return wheel(folder, "greeter.pth", os.getcwd())
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("RESTHOUND_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("UV_OFFLINE", "1")
    write_wheel(tmp_path / WHEEL, "hello")
    return tmp_path


def write_wheel(path, word):
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr("greeter.py", f"def main(): print({word!r})")
        for name, text in {
            "METADATA": "Metadata-Version: 2.1\nName: greeter\nVersion: 1.0\n",
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            "entry_points.txt": "[console_scripts]\ngreet = greeter:main\n",
            "RECORD": "",
        }.items():
            wheel.writestr(f"greeter-1.0.dist-info/{name}", text)


def test_an_interrupted_installation_is_made_again_once_however_many_ask(folder):
    environment = Environment([WHEEL], folder)
    environment.bin.mkdir(parents=True)
    (environment.bin / "python").write_text("half written")
    assert not environment.installed
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: Environment([WHEEL], folder).install(), range(3)))
    assert environment.path.is_relative_to(folder / "cache")
    (folder / WHEEL).unlink()
    environment.install()
    assert subprocess.check_output([environment.bin / "greet"]) == b"hello\n"


def test_a_failed_installation_says_why_and_does_not_count(folder):
    environment = Environment(["./absent-1.0-py3-none-any.whl"], folder)
    with pytest.raises(UsageError, match=r"cannot install .*absent"):
        environment.install()
    assert not environment.installed


def greeting(backend, requirement):
    program = Program(pip=(requirement,))
    backend.prepare(program, lambda _: None)
    return subprocess.check_output(["greet"], env=backend.environment(program), text=True).strip()


@pytest.mark.parametrize("requirement", [WHEEL, WHEEL[2:]])
def test_a_rebuilt_wheel_is_installed_for_the_next_experiment(folder, requirement):
    under_way = LocalBackend(folder)
    assert greeting(under_way, requirement) == "hello"
    write_wheel(folder / WHEEL, "mended")
    assert (greeting(under_way, requirement), greeting(LocalBackend(folder), requirement)) == ("hello", "mended")


@pytest.mark.parametrize("requirement", ["./project", "-e project"])
def test_a_folder_runs_as_it_is_now(folder, requirement):
    (project := folder / "project").mkdir()
    (project / "builder.py").write_text(BUILDER % WHEEL)
    (project / "pyproject.toml").write_text('[build-system]\nrequires=[]\nbuild-backend="builder"\nbackend-path=["."]')
    for word in ("hello", "mended"):
        (project / "greeter.py").write_text(f"def main(): print({word!r})")
        assert greeting(LocalBackend(folder), requirement) == word


def test_a_file_of_requirements_is_installed_again_when_it_changes(folder):
    for word in ("hello", "mended"):
        (folder / word).mkdir()
        write_wheel(folder / word / WHEEL, word)
        (folder / "needs.txt").write_text(str(folder / word / WHEEL))
        assert greeting(LocalBackend(folder), "-r needs.txt") == word
