"""The manual and the help are run, so that they cannot drift from the product."""

import csv
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
import typer

from resthound.cli.main import build_app
from resthound.lab.bench.plan import plan_from
from resthound.net.auth_settings import parse_auth
from resthound.spec.documents import parse_document
from resthound.triage.rules import parse_rules
from tests.support.cli import resthound
from tests.support.experiments import experiment, experiment_file
from tests.support.har import entry, har
from tests.support.library import library
from tests.support.servers import free_port, reply, serving
from tests.support.shelves import Shelves
from tests.support.spans import otlp_json, otlp_span

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
APP = typer.main.get_command(build_app())

# These need a model, a cluster, a back end, a server of another kind or a signal. Their own tests run them.
ELSEWHERE = re.compile(
    r"\.\.\.|\[|demo|--llm-|model-labelled|--hints|kubernetes|--traces-url|--listen|--otlp-port|https:"
    r"|-- (pytest|uvicorn|docker)|--sign-up|--inject| SPEC "
    r"|bench (serve|submit|status|export)|code-agent go|results\.db|studies/|compare local"
)


def blocks(page, language):
    return [text for kind, text in re.findall(r"(?ms)^```(\w*)\n(.*?)^```", page.read_text()) if kind == language]


def commands_in(page):
    """A remark follows a `#`, or several spaces."""
    lines = (line for block in blocks(page, "") for line in block.splitlines())
    inline = re.findall(r"\| `(resthound [^`]*)`", page.read_text()) if page.name == "README.md" else ()
    return [re.split(r"  | &$", line)[0] for line in (*lines, *inline) if line.startswith("resthound ")]


def leaves(command=APP, path="resthound"):
    inner = getattr(command, "commands", {})
    return [leaf for name, each in inner.items() for leaf in leaves(each, f"{path} {name}")] or [(path, command)]


def unknown_flags(line):
    command = next(each for path, each in leaves() if f"{line} ".startswith(f"{path} "))
    known = {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}
    return set(re.findall(r"(?<![^ \[])--?[a-z][\w-]*", re.sub("'.*'", "", line).partition(" -- ")[0])) - known


@pytest.mark.parametrize(("path", "command"), leaves(), ids=dict(leaves()))
def test_each_commands_help_has_an_example_of_it(path, command):
    example = re.search(rf"{path}\b.*", command.epilog or "")
    assert example and not unknown_flags(example[0])


def test_every_flag_in_the_manual_exists():
    lines = [line for page in PAGES for line in commands_in(page)]
    lines += [line for page in PAGES for block in blocks(page, "sh") for line in re.findall("(?m)^resthound .*", block)]
    assert {line: flags for line in lines if (flags := unknown_flags(line))} == {}


def test_every_link_leads_somewhere():
    for page in PAGES:
        prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text())
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            linked = page.parent / target if target else page
            assert linked.exists(), (page, target)
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text()) if anchor else ()
            slugs = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
            assert not anchor or anchor in slugs, (page, anchor)


def test_the_manuals_files_are_read(tmp_path):
    def documents(name):
        return [parse_document(text.encode(), name) for text in blocks(ROOT / "docs" / f"{name}.md", "yaml")]

    for name in ("experiments", "kubernetes", "catalogue"):
        plans = [each for each in documents(name) if not re.search("'(restgym|wfd)':", str(each))]  # need a checkout
        assert [plan_from(experiment(**each), name, tmp_path) for each in plans]
    assert len(parse_auth(documents("authentication")[0], "auth")) == 2
    assert len(parse_rules(documents("faults")[0], "rules")) == 2


class Faulty(Shelves):
    def answer(self, request):
        return reply(500, {"message": "no index"}) if request.method == "PUT" else super().answer(request)


@pytest.fixture(scope="module")
def named_files(tmp_path_factory):
    """A folder with the files that the manual's examples name."""
    folder = tmp_path_factory.mktemp("manual")
    spec = library()
    spec["paths"]["/songs"] = {"get": {"responses": {"200": {"description": ""}}}}
    posted = {"post": {"responses": {"200": {"description": ""}}}}
    order = {"name": "id", "in": "path", "required": True, "schema": {"type": "integer"}}
    spec["paths"] |= {"/shutdown": posted, "/orders/{id}/notes": posted | {"parameters": [order]}}
    (folder / "openapi.yaml").write_text(json.dumps(spec))
    (folder / "server.log").touch()
    for name, page, language in [
        ("rules.py", "plugins", "python"),
        ("users.yaml", "two-users", "yaml"),
        ("fixes.yaml", "specs", "yaml"),
    ]:
        (folder / name).write_text(blocks(ROOT / "docs" / f"{page}.md", language)[0])
    (folder / "traces.jsonl").write_text(json.dumps(otlp_json(otlp_span())))
    for name in ("browser.har", "suite.har"):
        (folder / name).write_bytes(har(entry()))
    with serving(Faulty()) as url:
        resthound("test", "openapi.yaml", "--url", url, "--budget", 200, "--out", "run.rec", cwd=folder, expect=1)
    for name in ("suite.rec", "fuzz.rec"):
        shutil.copy(folder / "run.rec", folder / name)
    tool = {"name": "toy", "command": [*experiment()["tools"][0]["command"][:-1], "loop=/broken"]}
    resthound("bench", "run", experiment_file(folder, tools=[tool], repetitions=2), "--out", folder / "results")
    return folder


@pytest.mark.external  # only for its time
@pytest.mark.parametrize("page", [page for page in PAGES if commands_in(page)], ids=lambda page: page.name)
def test_the_manuals_commands_run(page, named_files, tmp_path, monkeypatch):
    for name in ("SIGNING_KEY", "ALICE_TOKEN", "BOB_TOKEN"):
        monkeypatch.setenv(name, f"{name.lower()}-of-a-test")
    folder = shutil.copytree(named_files, tmp_path / "work")
    with serving(Faulty()) as url:
        for line in (line for line in commands_in(page) if not ELSEWHERE.search(line)):
            words = shlex.split(
                re.sub(r"http://localhost:8080(/v1)?|\$URL", url, line).replace("$TOKEN", "token-of-a-test")
            )
            if words[1] == "import":
                (folder / words[-1]).unlink(missing_ok=True)
            done = resthound(*words[1:], cwd=folder, expect=None)
            verdict = words[1] in ("test", "replay") or "--fail-under" in line
            assert done.returncode in ((0, 1) if verdict else (0,)), f"{line}\n{done.stderr}"
            if words[1:3] == ["pairs", "sample"]:
                fill_in_labels(folder / "pairs.csv")


def fill_in_labels(sheet):
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        rows = [row | {"label": "duplicate"} for row in csv.DictReader(file)]
    with sheet.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


@pytest.mark.external
@pytest.mark.parametrize("name", ["python", "recording"])
def test_the_manuals_programs_run(name, named_files, tmp_path):
    folder = shutil.copytree(named_files, tmp_path / "work")
    with serving(Faulty()) as url:
        (program,) = blocks(ROOT / "docs" / f"{name}.md", "python")
        program = program.replace("http://localhost:8080/v1", url).replace("budget=2000", "budget=200")
        said = subprocess.run([sys.executable, "-c", program], cwd=folder, capture_output=True, text=True, check=True)
    assert {"python": "no index", "recording": "PUT"}[name] in said.stdout


def test_the_readme_shows_the_tutorials_output():
    shown = blocks(ROOT / "README.md", "console")[0].splitlines()
    assert set(shown) <= set(blocks(ROOT / "docs" / "tutorial.md", "console")[0].splitlines())


def test_the_guide_shows_the_examples_experiment():
    shown = blocks(ROOT / "docs" / "compare-testers.md", "yaml")[0]
    assert (ROOT / "examples/notes/experiment.yaml").read_text().endswith(shown)


@pytest.mark.external  # only for its time
@pytest.mark.parametrize(
    ("name", "example"), [("tutorial", "library"), ("measure-a-suite", "library"), ("compare-testers", "notes")]
)
def test_a_reader_who_follows_the_page_sees_what_it_shows(name, example, tmp_path):
    folder = shutil.copytree(ROOT / "examples" / example, tmp_path / example)
    port = free_port()
    page = (ROOT / "docs" / f"{name}.md").read_text().replace("localhost:8000", f"localhost:{port}")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    terminal = {"cwd": folder, "env": os.environ | {"PATH": path, "UVICORN_PORT": str(port)}}
    steps = re.findall(r"(?ms)^```(console|diff)\n(.*?)^```", page)
    assert steps
    with ExitStack() as second_terminal:
        for kind, text in steps:
            if kind == "diff":
                edit(folder / "app.py", text)
            elif text.startswith("$ uvicorn"):
                second_terminal.enter_context(server(text.removeprefix("$ "), port, terminal))
            else:
                type_in(text, terminal)
                second_terminal.close()


def edit(file, diff):
    old, new = ("".join(line[1:] for line in diff.splitlines(True) if line[0] != other) for other in "+-")
    assert file.read_text().count(old) == 1, diff
    file.write_text(file.read_text().replace(old, new))


@contextmanager
def server(command, port, terminal):
    with subprocess.Popen(shlex.split(command), stderr=subprocess.PIPE, text=True, **terminal) as process:
        try:
            assert any(f":{port}" in line for line in process.stderr), "the server did not start"
            yield
        finally:
            process.terminate()
            process.communicate()


def type_in(session, terminal):
    """Runs the lines after `$ `. The others must be among what they print."""
    lines = session.splitlines()
    script = "\n".join(line[2:] for line in lines if line.startswith("$ "))
    done = subprocess.run(script, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **terminal)
    shown = {steady(line) for line in lines if not line.startswith(("$ ", "..."))}
    assert shown - {"", *map(steady, done.stdout.splitlines())} == set(), done.stdout
    assert done.returncode == 0 or "still fail" in session, done.stdout


def steady(line):
    """Leaves out what the search chooses anew on another day: values, and counts of requests."""
    line = re.sub(r"(?<=    curl ).*|(?<=KeyError in remove_book \(app.py\): )[^(]*", "", line)
    return re.sub(r"\d+(?= failures| requests)|(?<=requests in )[\d.]+ m?s|(?<=exchange )\d+", "N", line).rstrip()
