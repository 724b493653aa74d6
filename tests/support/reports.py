"""Recordings and experiment folders with known contents, to report on."""

import json
from importlib.resources import files
from types import MappingProxyType

import jsonschema_rs

from resthound.jobs.reporting import write_report
from resthound.model.code import CodeSample, Count
from resthound.model.experiment import Budget, Ending, Experiment, Manifest, RunRecord, System, Tool
from resthound.model.http import Silence
from resthound.model.traces import SpanKind, Thrown
from resthound.store.experiments import ExperimentFolder
from tests.support.traffic import exchange, recording_of, span

HOSTILE = (
    '=cmd|\' /C calc\'!A0 </script><script>alert(1)</script><img src=x onerror=alert(2)> \x1b[31m\x00"""`$(id)`]]>'
)
START = 1_700_000_000.0

PETS = """\
openapi: 3.0.3
info: {title: Pets, version: "1"}
paths:
  /pets:
    get:
      responses: {"200": {description: ok}}
    post:
      requestBody:
        content:
          application/json:
            schema: {type: object, required: [name], properties: {name: {type: string}, mother: {type: integer}}}
      responses: {"201": {description: made}, "400": {description: bad}}
  /pets/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: integer}}]
    get:
      responses: {"200": {description: ok}, "404": {description: gone}}
    delete:
      responses: {"204": {description: gone}}
  /vets:
    get:
      responses: {"200": {description: ok}}
"""


def reported(source, format, folder, name="report", **options):
    write_report(source, format, folder / name, **options)
    return (folder / name).read_text(encoding="utf-8")


def assert_fits_our_schema(document):
    schema = json.loads((files("resthound.report") / "schemas" / f"{document['kind']}.json").read_text())
    assert [str(error) for error in jsonschema_rs.validator_for(schema).iter_errors(document)] == []


def failing_trace(number, service, error, message="", route="/work"):
    """The gateway fails by itself, or because the service that it calls does."""
    thrown = (
        Thrown(
            error,
            message,
            f'Traceback (most recent call last):\n  File "app.py", line 7, in {error.lower()}\n{error}: {message}',
        ),
    )
    at = int((START + number) * 1e9)
    entry = {"start": at, "end": at + 9_000_000, "method": "GET", "route": "/entry"}
    if service == "gateway":
        return [span(number, "a", None, "gateway", 500, exceptions=thrown, **entry)]
    return [
        span(number, "a", None, "gateway", 500, **entry),
        span(
            number,
            "b",
            "a",
            "gateway",
            500,
            kind=SpanKind.CLIENT,
            method="GET",
            start=at + 1_000_000,
            end=at + 8_000_000,
        ),
        span(
            number,
            "c",
            "b",
            service,
            500,
            exceptions=thrown,
            method="GET",
            route=route,
            start=at + 2_000_000,
            end=at + 7_000_000,
        ),
    ]


def pets_recording(path, **settings):
    """A server error in `stock` behind two operations, one in the gateway, a dropped connection and a stray 418."""
    exchanges = [
        exchange(1, "GET /v1/pets", 200, []),
        exchange(
            2,
            "POST /v1/pets",
            201,
            {"id": 7},
            body={"name": "Rex"},
            headers={"Authorization": "Bearer s3cret-t0ken-value"},
        ),
        exchange(3, "GET /v1/pets/7?padding=xxxxxxxxxx", 500, {"error": "oops"}),
        exchange(4, "GET /v1/pets", 500, {"error": "oops"}),
        exchange(5, "POST /v1/pets", 500, {"error": "oops"}, body={"name": ""}),
        exchange(6, "DELETE /v1/pets/7", Silence.DROPPED),
        exchange(7, "GET /v1/pets/8", 418, b"\xff\xfe"),
        exchange(8, "POST /v1/pets", 400, {"error": "name is missing"}, body={}),
        exchange(9, "GET /v1/pets/7", 200, {"id": 7}),
    ]
    spans = [
        *failing_trace(3, "stock", "KeyError"),
        *failing_trace(4, "stock", "KeyError"),
        *failing_trace(5, "gateway", "IndexError"),
    ]
    spans += [span(number) for number in (1, 2, 9)]
    settings = {"url": "http://127.0.0.1:9/v1", "target": "gateway", **settings}
    return recording_of(path, exchanges, spans=spans, spec=PETS, settings=settings)


def hostile_recording(path):
    """HOSTILE stands wherever a spec, a server or a trace can put text."""
    responses = {"responses": {"200": {"description": HOSTILE}}}
    parameters = [{"name": HOSTILE, "in": "query", "schema": {"type": "string", "enum": [HOSTILE]}}]
    paths = {
        "/a": {"post": responses | {"parameters": parameters}},
        f"/{HOSTILE}": {"get": responses},
        "/b": {"get": responses},
    }
    spec = {"openapi": "3.0.3", "info": {"title": HOSTILE, "version": HOSTILE}, "paths": paths}
    exchanges = [
        exchange(1, "POST /a?x=<script>'\"", 500, HOSTILE, body=HOSTILE, headers={"X-Note": HOSTILE.replace("\0", "")}),
        exchange(2, "GET /b", 400, {"message": HOSTILE + "\ud800"}),
        exchange(3, "POST /a", 503, {"message": HOSTILE + "\ud800"}, body={HOSTILE: [HOSTILE, "\ud800"]}),
    ]
    spans = failing_trace(1, HOSTILE, HOSTILE, HOSTILE, route=HOSTILE)
    return recording_of(
        path, exchanges, spans=spans, spec=spec, settings={"url": "http://127.0.0.1:9", "notes": [HOSTILE]}
    )


_OPERATIONS = 12
_ERRORS = ("Key", "Index", "Value", "Type", "Zero", "Name", "Range", "Parse", "Lock", "Null", "Cast", "State")


def _run_recording(path, operations=1, faults=0, downstream=0, lines=None, idle=0):
    """After `idle` misses, each request reaches a new operation; then each shows a new fault, downstream ones last."""
    lines_and_statuses = [("GET /none", 404)] * idle + [(f"GET /op{at}", 200) for at in range(operations)]
    lines_and_statuses += [("GET /op0", 500)] * faults
    exchanges = [exchange(number, *pair) for number, pair in enumerate(lines_and_statuses, 1)]
    spans = [
        one
        for at in range(faults)
        for one in failing_trace(
            idle + operations + at + 1, "stock" if at >= faults - downstream else "gateway", f"{_ERRORS[at]}Error"
        )
    ]
    paths = {f"/op{at}": {"get": {"responses": {"200": {"description": ""}}}} for at in range(_OPERATIONS)}
    samples = [CodeSample("gateway", START, Count(lines, 200), Count(lines // 2, 200))] if lines else []
    path.parent.mkdir(parents=True, exist_ok=True)
    spec = {"openapi": "3.0.3", "info": {"title": "Ops", "version": "1"}, "paths": paths}
    recording_of(path, exchanges, spans=spans, spec=spec, samples=samples, settings={"target": "gateway"})


def experiment_folder(path, results, starts=MappingProxyType({}), **fields):
    """`results` go by (tool, system): for each run the keywords of `_run_recording`, or None for a failed one."""
    tools, systems = (list(dict.fromkeys(names)) for names in zip(*results, strict=True))
    experiment = Experiment(
        tools=tuple(Tool(name=name) for name in tools),
        systems=tuple(System(name=name, spec="openapi.json") for name in systems),
        repetitions=max(map(len, results.values())),
        **{"budget": Budget(requests=100), **fields},
    )
    folder = ExperimentFolder(path)
    folder.write_manifest(Manifest(experiment, created=START, versions={"python": "3.11"}, hardware={"cores": "2"}))
    for run in experiment.runs():
        for result in results.get((run.tool, run.system), [])[run.repetition - 1 : run.repetition]:
            if result is None:
                folder.write_record(RunRecord(run, Ending.DEPLOYMENT_FAILED, "the port was taken"))
            else:
                _run_recording(folder.recording(run), **result)
                folder.write_record(
                    RunRecord(run, Ending.REQUESTS_SPENT, seconds=10, tool_starts=starts.get(run.tool, 0))
                )
    return path
