"""One small service in each runtime: how it is built, how a probe reads it, and what the runtime itself reports.

Each answers /health, /small and /large, and ends at /exit. Its own report comes from lives without our agents.
"""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from unittest.mock import ANY

from resthound.capture.probes.live import write_agent
from resthound.lab.local.ports import reserved_port
from resthound.model.code import Count
from resthound.model.probes import ProbeSettings
from resthound.store.cache import cache_folder
from tests.support.experiments import eventually

_SERVICES = Path(__file__).parents[1] / "capture/probes/services"
_JACOCO, _C8 = "0.8.13", "10.1.3"


@dataclass(frozen=True)
class Runtime:
    folder: Path
    command: list  # as an experiment has it
    declared: dict  # its `coverage:`
    probed: dict  # the environment in which `settings` can read it
    settings: ProbeSettings
    plain: tuple  # a command and an environment with the runtime's own coverage alone
    report: Callable  # line, branch and method counts of all the plain lives

    def own_report(self, *lives):
        for paths in lives:
            with living(self.folder, *self.plain) as life:
                life.get(*paths)
                life.end()
        return self.report()

    def living(self):
        return living(self.folder, self.command, self.probed)


@dataclass(frozen=True)
class Life:
    process: subprocess.Popen
    port: int

    def get(self, *paths):
        for path in paths:
            connection = HTTPConnection("127.0.0.1", self.port, timeout=120)
            try:
                connection.request("GET", path)
                connection.getresponse()
            except (OSError, HTTPException):
                return False
            finally:
                connection.close()
        return True

    def end(self):
        self.get("/exit")
        assert self.process.wait(120) == 3


@contextmanager
def living(folder, command, env):
    with (
        reserved_port() as port,
        subprocess.Popen(command, cwd=folder, env=os.environ | env | {"PORT": str(port)}) as process,
    ):
        try:
            life = Life(process, port)
            eventually(lambda: process.poll() is not None or life.get("/health"))
            assert process.poll() is None
            yield life
        finally:
            with suppress(OSError):
                process.kill()


def _run(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def _tools():
    (folder := cache_folder() / "test-tools").mkdir(parents=True, exist_ok=True)
    return folder


def _jacoco_jar(part, classifier):
    jar = _tools() / f"org.jacoco.{part}-{_JACOCO}-{classifier}.jar"
    if not jar.exists():
        artifact = f"-Dartifact=org.jacoco:org.jacoco.{part}:{_JACOCO}:jar:{classifier}"
        _run(_tools(), "mvn", "-q", "-B", "dependency:copy", artifact, f"-DoutputDirectory={_tools()}")
    return str(jar)


def java(folder, port):
    agent, cli = _jacoco_jar("agent", "runtime"), _jacoco_jar("cli", "nodeps")
    _run(folder, "javac", "-d", "classes", _SERVICES / "Service.java")
    command = ["java", "-XX:TieredStopAtLevel=1", "-cp", str(folder / "classes"), "Service"]

    def report():
        _run(folder, "java", "-jar", cli, "report", "own.exec", "--classfiles", "classes", "--csv", "own.csv")
        (row,) = csv.DictReader((folder / "own.csv").read_text().splitlines())
        pairs = [(int(row[f"{kind}_COVERED"]), int(row[f"{kind}_MISSED"])) for kind in ("LINE", "BRANCH", "METHOD")]
        return tuple(Count(covered, covered + missed) for covered, missed in pairs)

    return Runtime(
        folder,
        command,
        {"probe": "jacoco", "agent": agent, "cli": cli, "classes": str(folder / "classes")},
        {"JAVA_TOOL_OPTIONS": f"-javaagent:{agent}=output=tcpserver,address=127.0.0.1,port={port}"},
        ProbeSettings(probe="jacoco", address=str(port), cli=cli, classes=("classes",)),
        (command, {"JAVA_TOOL_OPTIONS": f"-javaagent:{agent}=destfile=own.exec"}),
        report,
    )


def python(folder, port):
    (folder / "app").mkdir()
    shutil.copy(_SERVICES / "service.py", folder / "app")
    (folder / "app/unused.py").write_text("import os\n\nprint(os.name)\n")
    (folder / "own.ini").write_text(
        "[run]\nbranch = true\nsource = app\npatch = _exit\nparallel = true\ndata_file = own/data"
    )
    write_agent("python", folder / "agent")
    coverage = (sys.executable, "-m", "coverage")

    def report():
        _run(folder, *coverage, "combine", "--rcfile=own.ini")
        root = _run(folder, *coverage, "xml", "--rcfile=own.ini", "-o", "-")
        told = {name: int(number) for name, number in re.findall(r'(\w+-\w+)="(\d+)"', root)}
        return *(Count(told[f"{kind}-covered"], told[f"{kind}-valid"]) for kind in ("lines", "branches")), None

    return Runtime(
        folder,
        [sys.executable, str(folder / "app/service.py")],
        {"probe": "python", "source": str(folder / "app")},
        {"PYTHONPATH": str(folder / "agent"), "COVERAGE_DIR": "data", "COVERAGE_SOURCE": "app"},
        ProbeSettings(probe="python", path="data"),
        ([*coverage, "run", "--rcfile=own.ini", "app/service.py"], {}),
        report,
    )


def go(folder, port):
    shutil.copy(_SERVICES / "service.go", folder)
    (folder / "go.mod").write_text("module service\n\ngo 1.20\n")
    build = ("go", "build", "-buildvcs=false", "-cover", "-covermode=atomic", "-o")
    _run(folder, *build, "plain")
    write_agent("go", folder)
    _run(folder, *build, "probed")
    for name in ("own", "data"):
        (folder / name).mkdir()

    def report():
        dump = _run(folder, "go", "tool", "covdata", "debugdump", "-i=own")
        total = int(re.search(r"totalStmts: (\d+)", dump)[1])
        return Count(int(re.search(r"coveredStmts: (\d+)", dump)[1]), total), None, None

    settings = ProbeSettings(probe="go", path="data")
    plain = ([str(folder / "plain")], {"GOCOVERDIR": "own"})
    return Runtime(folder, [str(folder / "probed")], {"probe": "go"}, {"GOCOVERDIR": "data"}, settings, plain, report)


def node(folder, port):
    tools = _tools() / f"c8-{_C8}"
    if not (c8 := tools / "node_modules/.bin/c8").exists():
        _run(_tools(), "npm", "install", "--no-audit", "--no-fund", "--prefix", tools, f"c8@{_C8}")
    (folder / "node_modules").symlink_to(tools / "node_modules")
    shutil.copy(_SERVICES / "service.js", folder)
    agent, command = write_agent("node", folder), ["node", str(folder / "service.js")]

    def summary(data):
        _run(folder, c8, "report", f"--temp-directory={data}", "--reporter=json-summary", "--include=service.js")
        total = json.loads((folder / "coverage/coverage-summary.json").read_text())["total"]
        return [Count(total[kind]["covered"], total[kind]["total"]) for kind in ("lines", "branches", "functions")]

    def report():
        """V8's branches depend on when it saves, so they are comparable only in the very data that was probed."""
        line, _, method = summary("own")
        return line, summary("data")[1] if (folder / "data").exists() else ANY, method

    probed = {"NODE_V8_COVERAGE": "data", "NODE_OPTIONS": f"--require {agent}"}
    settings = ProbeSettings(probe="node", path="data")
    return Runtime(folder, command, {"probe": "node"}, probed, settings, (command, {"NODE_V8_COVERAGE": "own"}), report)


@contextmanager
def built(maker, folder):
    with reserved_port() as port:
        yield maker(folder, port)


def measures(sample):
    return sample and (sample.line, sample.branch, sample.method)
