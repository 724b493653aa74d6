"""A real `bench serve` on a free loopback port, and archives for it."""

import io
import json
import os
import re
import subprocess
import zipfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from tests.support.cli import RESTHOUND, resthound
from tests.support.experiments import eventually, experiment

TOKEN = "token-of-the-tests-0123456789"


@dataclass
class Server:
    process: subprocess.Popen
    url: str
    data: Path
    log: Path
    http: httpx.Client

    @property
    def environment(self):
        return os.environ | {"RESTHOUND_SERVER": self.url, "RESTHOUND_TOKEN": TOKEN}

    def bench(self, *arguments, **options):
        return resthound("bench", *arguments, env=self.environment, **options)

    def status(self, number):
        return self.http.get(f"/experiments/{number}").json()

    def upload(self, content, **query):
        return self.http.post(
            "/experiments", content=content, params=query, headers={"content-type": "application/zip"}
        )


@contextmanager
def orchestrator(folder, *flags, port=0, env=None, within=()):
    data, log = folder / "data", folder / "server.log"
    command = [*within, *RESTHOUND, "bench", "serve", "--data", data, "--listen", str(port), *flags]
    environment = os.environ | {"RESTHOUND_TOKEN": TOKEN} | (env or {})
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output, env=environment) as process:
        try:
            eventually(lambda: re.search(r"listening on .*\n", log.read_text()) or process.poll() is not None)
            assert process.poll() is None, log.read_text()
            url = re.search(r"listening on (\S+)", log.read_text())[1]
            headers = {"authorization": f"Bearer {TOKEN}"}
            with httpx.Client(base_url=url, headers=headers, timeout=200, trust_env=False) as http:
                yield Server(process, url, data, log, http)
        finally:
            process.terminate()
    assert "Traceback" not in log.read_text(), log.read_text()
    assert TOKEN not in log.read_text()


def archive(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as packed:
        for name, content in files.items():
            packed.writestr(name, content)
    return buffer.getvalue()


def packed_experiment(files=(), **more):
    return archive({"experiment.yaml": json.dumps(experiment(**more)), **dict(files)})
