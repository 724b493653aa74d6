"""A system's `inject`: the setting, the relay, and whole runs on the local back end."""

import asyncio
import json
from dataclasses import replace
from pathlib import Path

import pytest

from resthound.jobs.bench import run_experiment
from resthound.lab.bench.injected import add_injections
from resthound.lab.bench.plan import plan_from
from resthound.lab.bench.relay import serve
from resthound.lab.study.runs import summarise_experiment
from resthound.model.errors import UsageError
from resthound.store.reader import Recording
from resthound.store.writer import RecordingWriter
from tests.support.experiments import experiment, experiment_file, toy_chain, toy_service, toy_system, toy_tool
from tests.support.library import body, call, document, traffic
from tests.support.servers import free_port


def planned(system, tool="resthound"):
    return plan_from(experiment(systems=[system], tools=[tool]), "e.yaml", Path()).experiment.systems[0]


def test_true_means_each_callee_that_speaks_http():
    others = {"api": toy_service(), "db": {"command": "db"}, "worker": {"command": "work", "listens": False}}
    services = {"front": toy_service(calls=list(others)), **others, "unused": toy_service()}
    chosen = [
        planned(toy_system(target="front", services=services, inject=each)).inject for each in (True, False, "db")
    ]
    assert chosen == [("api",), (), ("db",)]


@pytest.mark.parametrize(
    ("system", "tool", "words"),
    [
        (toy_chain(inject=["backend"]), "resthound", "inject: 'backend' is no service"),
        (toy_chain(inject=["front"]), "resthound", "inject: 'front' is no service"),
        (toy_system(inject=True), "resthound", "no service in `calls` has a `ready` path"),
        (toy_chain(inject=True, chart="mine"), "resthound", "callers cannot be redirected"),
        (toy_chain(inject=True, tracing="envoy"), "resthound", "it needs `tracing: sdk`"),
        (toy_chain(inject=True), toy_tool(), "no tool `injects`"),
        (toy_chain(inject=True), {"name": "t", "image": "t:1", "injects": True}, "`injects` needs a `command`"),
    ],
)
def test_what_cannot_be_injected_is_refused(system, tool, words):
    with pytest.raises(UsageError, match=words):
        planned(system, tool)


def test_a_connection_that_is_older_than_the_tool_moves_to_it():
    def answering(name):
        async def answer(reader, writer):
            while await reader.readline():
                writer.write(name)
            writer.close()

        return answer

    async def converse():
        tool = ("127.0.0.1", free_port())
        service = await asyncio.start_server(answering(b"service\n"), "127.0.0.1", 0)
        relay = await serve(("127.0.0.1", 0), tool, service.sockets[0].getsockname())
        reader, writer = await asyncio.open_connection(*relay.sockets[0].getsockname())

        async def ask(line):
            writer.write(line)
            return await reader.readline()

        async with service, relay:
            answers = [await ask(b"POST / HTTP/1.1\r\n")]
            async with await asyncio.start_server(answering(b"tool\n"), *tool):
                answers += [await ask(b"the rest of that request\n"), await ask(b"GET / HTTP/1.1\r\n")]
                writer.write_eof()
                answers.append(await reader.read())
                writer.close()
        return answers

    assert asyncio.run(converse()) == [b"service\n", b"service\n", b"tool\n", b""]


def test_a_request_that_the_tool_did_not_record_shows_no_fault(tmp_path):
    sent = [replace(each, trace_id=f"{each.id:032x}") for each in traffic(*[call("GET /a", 503)] * 3)]
    for name, exchanges in {"run": sent, "own": [replace(sent[1], id=1)]}.items():
        with RecordingWriter(tmp_path / name, settings={}) as writer:
            for exchange in exchanges:
                writer.add_exchange(exchange)
    (tmp_path / "cut-short").touch()
    add_injections(tmp_path / "run", [tmp_path / "cut-short", tmp_path / "own"])
    with Recording(tmp_path / "run") as recording:
        assert recording.casualties() == [1, 3]


@pytest.mark.external
def test_our_tool_injects_a_rival_does_not_and_no_injected_failure_counts_as_a_server_error(tmp_path):
    order = {"type": "object", "properties": {"id": {"type": "integer"}}}
    listed = {"responses": {"200": body({"type": "array", "items": order})}}
    spec = document({"/orders": {"get": listed, "post": {"responses": {"200": body(order)}}}})
    (tmp_path / "spec.json").write_text(json.dumps(spec))
    program = Path(__file__).parents[2] / "support" / "toy_caller.py"
    service = {"command": ["${PYTHON}", "-S", str(program)], "ready": "/health"}
    seed = "import os, urllib.request as r; r.urlopen(os.environ['TARGET_URL'] + '/orders', b'')"
    system = {"name": "s", "spec": "spec.json", "target": "front", "inject": True, "setup": ["${PYTHON}", "-c", seed]}
    system["services"] = {"front": service | {"calls": ["back"]}, "back": service}
    tools = [{"use": "resthound", "args": ["--timeout=1"]}, toy_tool(*["/orders"] * 300)]
    file = experiment_file(tmp_path, systems=[system], tools=tools, budget={"requests": 300}, parallel=2)
    ours, rival = summarise_experiment(run_experiment(file, tmp_path / "out")).runs
    assert (ours.record.valid, rival.record.valid) == (True, True), (ours.record, rival.record)
    with Recording(ours.recording) as recording:
        assert 503 in {recording.exchange(each.exchange).status for each in recording.injected()}
    assert (ours.row()["faults"], ours.row()["duplicate_write_faults"]) == (0, 1)
    assert (rival.row()["faults"], rival.row()["operations_2xx"]) == (0, 1)
