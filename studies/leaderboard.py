"""Measures a run as the Web Fuzzing leaderboard does. docs/results.md has the method and the figures.

python -m studies.leaderboard OUT --jacoco jacococli.jar --classes FOLDER... -- FLAGS OF resthound test

Run it beside a fresh service that SPEC and BASE_URL describe, with JaCoCo's agent on port 6300.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

from resthound.spec.loading import reload
from resthound.spec.routing import Router
from resthound.store.reader import Recording

RESTHOUND = [sys.executable, "-m", "resthound"]


def lines(out, jacoco, classes):
    """The share of lines covered, by JaCoCo's own tool."""
    tool, dump, table = ["java", "-XX:TieredStopAtLevel=1", "-jar", jacoco], out / "jacoco.exec", out / "jacoco.csv"
    dump.unlink(missing_ok=True)
    subprocess.run([*tool, "dump", "--quiet", "--destfile", dump], check=True)
    folders = [word for folder in classes for word in ("--classfiles", folder)]
    report = ["report", dump, "--quiet", *folders, "--csv", table, "--xml", out / "jacoco.xml"]
    subprocess.run([*tool, *report], check=True)
    with table.open() as file:
        rows = [(int(row["LINE_COVERED"]), int(row["LINE_MISSED"])) for row in csv.DictReader(file)]
    return round(100 * sum(covered for covered, _ in rows) / sum(map(sum, rows)), 1)


def operations(path, base_path):
    """By the status alone, as the leaderboard counts: a refusal inside a 200 is a 2xx."""
    with Recording(path) as recording:
        api = reload(recording.spec)
        router = Router(api, base_path)
        served = (router.match(each.request) for each in recording.exchanges() if 200 <= each.status < 300)
        unreached = sorted(set(api.operations) - {match.operation.key for match in served if match})
        share = round(100 - 100 * len(unreached) / len(api.operations), 1)
        return {"requests": recording.count, "with_2xx": share, "unreached": unreached}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--jacoco", required=True)
    parser.add_argument("--classes", nargs="+", required=True)
    end = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    given, url = parser.parse_args(sys.argv[1:end]), os.environ["BASE_URL"]
    given.out.mkdir(parents=True, exist_ok=True)
    recording = given.out / "run.rec"
    command = [
        *RESTHOUND,
        "test",
        os.environ["SPEC"],
        "--url",
        url,
        "--out",
        recording,
        "--force",
        *sys.argv[end + 1 :],
    ]
    with (given.out / "output.txt").open("w") as output:
        code = subprocess.run(command, stdout=output, stderr=output).returncode
    figures = {"run": given.out.name, "exit": code, "lines": lines(given.out, given.jacoco, given.classes)}
    print(json.dumps(figures | operations(recording, urlsplit(url).path.rstrip("/"))))


if __name__ == "__main__":
    main()
