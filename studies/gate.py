"""Measures the gate, replay and the cases. docs/ci.md has the method and the figures.

python -m studies.gate run OUT.rec [--logs] -- FLAGS OF resthound test     beside a server, as `subject run` gives one
python -m studies.gate replay REC                                          the same, on a fresh server
python -m studies.gate shop run|replay ...                                 either of them on a fresh demo shop
python -m studies.gate tally FOLDER

A server is named by the variables SPEC, BASE_URL, AUTH_HEADER and SERVER_LOG. Each command leaves a JSON file beside
its recording, and `tally` adds those up.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

RESTHOUND = Path(sys.executable).with_name("resthound")
SHORT = 6


def connection(logs):
    header = os.environ.get("AUTH_HEADER")
    files = os.environ["SERVER_LOG"].split(os.pathsep) if logs else []
    return ["--url", os.environ["BASE_URL"], *(["--header", header] if header else []), *(f"--logs={f}" for f in files)]


def run(out, *flags):
    split = flags.index("--")
    logs, flags = "--logs" in flags[:split], [os.path.expandvars(flag) for flag in flags[split + 1 :]]
    command = [RESTHOUND, "test", os.environ["SPEC"], *connection(logs), "--out", out, "--force", *flags]
    with Path(out).with_suffix(".txt").open("w") as said:
        code = subprocess.run(command, stdout=said, stderr=said).returncode
    report = json.loads(subprocess.run([RESTHOUND, "report", out, "--format", "json"], capture_output=True).stdout)
    faults = [
        {"steps": len(fault["case"]), **{key: fault[key] for key in ("id", "check", "new", "proved", "flaky")}}
        for fault in report["faults"]
    ]
    result = {"exit": code, "logs": logs, "compared": bool(report["comparison"]), "faults": faults}
    Path(out).with_suffix(".json").write_text(json.dumps(result))


def replay(recording):
    command = [RESTHOUND, "replay", recording, *connection(logs=True), "--fail-on", "all"]
    said = subprocess.run(command, capture_output=True, text=True)
    Path(recording).with_suffix(".replay.txt").write_text(said.stdout + said.stderr)
    verdicts = {line[:12]: line[14:25].strip() for line in said.stdout.splitlines()[:-1]}
    Path(recording).with_suffix(".replay").write_text(json.dumps(verdicts))


def shop(command, *arguments):
    from tests.support.shop import running_shop

    with tempfile.TemporaryDirectory() as folder, running_shop(folder) as running:
        logs = os.pathsep.join(map(str, sorted(Path(folder).glob("*.log"))))
        os.environ.update(SPEC=running.spec_url, BASE_URL=running.url, AUTH_HEADER="", SERVER_LOG=logs)
        COMMANDS[command](*arguments)


def tally(folder):
    """A file's name up to its first dash is its server."""
    counts = defaultdict(Counter)
    for path in sorted(Path(folder).glob("*.json")):
        result, count = json.loads(path.read_text()), counts[path.name.partition("-")[0]]
        replayed = json.loads(path.with_suffix(".replay").read_text()) if path.with_suffix(".replay").exists() else {}
        if result["compared"]:
            count[f"gates {'with' if result['logs'] else 'without'} logs: exit {result['exit']}"] += 1
        for fault in result["faults"]:
            for group in ("all", *(["server errors"] if fault["check"] == "server_error" else [])):
                count[f"{group}: cases {'short' if fault['steps'] <= SHORT else 'long'}"] += 1
                count[f"{group}: called new"] += bool(fault["new"])
                if fault["id"] in replayed:
                    count[f"{group}: replay {replayed[fault['id']]}"] += 1
    for server, count in counts.items():
        print(server, *(f"  {name}: {number}" for name, number in sorted(count.items())), sep="\n")


COMMANDS = {"run": run, "replay": replay, "shop": shop, "tally": tally}

if __name__ == "__main__":
    if len(sys.argv) < 3 or sys.argv[1] not in COMMANDS:
        sys.exit(__doc__)
    COMMANDS[sys.argv[1]](*sys.argv[2:])
