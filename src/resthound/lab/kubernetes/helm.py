"""Helm 3 or 4: renders a system's own chart, and installs a run's manifests as a release of ours."""

import json
import re
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from resthound.lab.bench.backend import DeploymentError
from resthound.lab.kubernetes.capacity import Manifest
from resthound.model.text import one_line

RELEASE = "system"

_CHART = Path(__file__).with_name("chart")
# Helm 4.2.1 to 4.2.4 print this before the manifests of an oci:// chart.
_PULL_REPORT = re.compile(r"\A(?:(?:Pulled|Digest): .*\n)+")


def render(chart: str, values: Mapping[str, Any], namespace: str, timeout: float) -> list[Manifest]:
    flags = ["--namespace", namespace, "--values", "-", "--skip-tests"]
    text = _run(["helm", "template", *flags, "--", RELEASE, chart], json.dumps(values), timeout)
    text = _PULL_REPORT.sub("", text)
    # kubectl reads the YAML, because Kubernetes has version 1.1, in which 0644 is octal.
    convert = ["kubectl", "label", "--local", "--filename", "-", "--output", "json", "resthound/chart=system"]
    return list(_objects(_run(convert, text, timeout))) if text.strip() else []


def install(objects: Sequence[Manifest], namespace: str, timeout: float) -> None:
    """The hooks among the objects run as they would have in their own chart."""
    flags = ["--namespace", namespace, "--values", "-", "--timeout", f"{timeout:g}s"]
    _run(["helm", "install", RELEASE, str(_CHART), *flags], json.dumps({"objects": objects}), timeout + 60)


def _objects(text: str) -> Iterator[Manifest]:
    while text := text.lstrip():
        document, end = json.JSONDecoder().raw_decode(text)
        yield from document["items"] if document["kind"] == "List" else [document]
        text = text[end:]


def _run(command: list[str], given: str, timeout: float) -> str:
    what = " ".join(command[:2])
    try:
        done = subprocess.run(
            command, input=given, capture_output=True, encoding="utf-8", timeout=timeout, start_new_session=True
        )
    except subprocess.TimeoutExpired:
        raise DeploymentError(f"{what} did not finish in {timeout:g} s") from None
    except OSError as error:
        raise DeploymentError(f"{what}: {error.strerror}") from None
    if done.returncode:
        raise DeploymentError(f"{what}: {one_line(' '.join(done.stderr.split()).removeprefix('Error: '), 600)}")
    return done.stdout
