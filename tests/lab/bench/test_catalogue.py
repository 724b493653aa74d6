import json
import socket
import zipfile

import pytest

from resthound.jobs.bench import catalogue, check_experiment, run_experiment
from resthound.jobs.specs import open_spec
from resthound.lab.bench.backend import DeploymentError
from resthound.lab.bench.catalogue.entries import entries, provenance
from resthound.lab.bench.plan import plan_from
from resthound.lab.bench.specs import read_dictionary, spec_file
from resthound.lab.local.ports import name_elsewhere, vacant
from resthound.model.errors import UsageError
from resthound.store.reader import Recording
from tests.support.experiments import experiment, experiment_file, toy_service, toy_system, toy_tool


def planned(folder, **more):
    return plan_from(experiment(**more), "experiment", folder).experiment


@pytest.mark.parametrize("kind", ["tools", "systems"])
def test_every_entry_says_how_it_was_run_or_why_not(kind):
    for entry in catalogue()[kind]:
        assert entry.about and entry.backends, entry.name
        assert bool(entry.tried) != bool(entry.untried), entry.name
        assert set(entry.tried.backends if entry.tried else ()) <= set(entry.backends), entry.name


def test_the_papers_tools_are_there():
    assert {"schemathesis", "deeprest", "morest", "restest", "restler", "resttestgen"} <= entries("tools").keys()


def test_a_variant_is_not_taken_to_have_been_run():
    assert provenance("systems", "train-ticket").tried
    assert provenance("systems", "train-ticket-preserve").tried is None


def test_a_train_ticket_subset_is_its_target_with_all_that_it_calls(tmp_path):
    (system,) = planned(tmp_path, systems=["train-ticket-ticketinfo"]).systems
    measured = {f"ts-{name}-service" for name in ("ticketinfo", "basic", "price", "route", "station", "train")}
    assert system.probes().keys() == measured
    assert system.deployed().keys() == measured | {"ts-mongo", "ts-auth-service"}


def test_our_description_of_petclinic_is_sound(tmp_path):
    api, _ = open_spec(str(spec_file(planned(tmp_path, systems=["petclinic"]).systems[0], tmp_path)))
    assert (len(api.operations), list(api.warnings)) == (13, [])


def test_petclinic_keeps_its_fallbacks_where_calls_are_made_to_fail(tmp_path):
    plain, failing = planned(tmp_path, tools=["resthound"], systems=["petclinic", "petclinic-fallbacks"]).systems
    *kept, replaced_filters = plain.services["api-gateway"].command
    assert "default-filters" in replaced_filters and list(failing.services["api-gateway"].command) == kept
    assert (plain.inject, failing.inject) == ((), ("customers-service", "visits-service", "vets-service"))


def test_check_names_the_jar_that_is_missing(tmp_path, monkeypatch):
    for name in ("PETCLINIC_JARS", "JAVA_AGENTS"):
        monkeypatch.setenv(name, str(tmp_path))
    (tmp_path / "org.jacoco.cli-nodeps.jar").touch()
    zipfile.ZipFile(tmp_path / "spring-petclinic-api-gateway-4.0.1.jar", "w").close()
    problems = " ".join(check_experiment(experiment_file(tmp_path, systems=["petclinic"])).problems)
    assert "spring-petclinic-vets-service-4.0.1.jar" in problems or "'java'" in problems
    assert "PETCLINIC_JARS" not in problems


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ({"needs": ["no-such-program"]}, "no program 'no-such-program' is on the PATH"),
        ({"needs": ["./model.bin"]}, "there is no file"),
        ({"backends": ["kubernetes"]}, "it works only on kubernetes"),
    ],
)
def test_check_finds_what_a_command_does_not_show(tmp_path, more, words):
    (problem,) = check_experiment(experiment_file(tmp_path, tools=[toy_tool(**more)])).problems
    assert words in problem


def test_fixed_addresses_need_ports_and_names_that_stay_on_this_machine(tmp_path, monkeypatch):
    with pytest.raises(UsageError, match="it needs a `port`"):
        planned(tmp_path, systems=[toy_system(fixed_addresses=True)])
    assert name_elsewhere(["localhost"]) is None
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: [(0, 0, 0, "", ("192.0.2.7", 0))])
    system = toy_system(fixed_addresses=True, services={"front": toy_service(port=8080)})
    (problem,) = check_experiment(experiment_file(tmp_path, systems=[system])).problems
    assert "the name front must mean 127.0.0.1; add --isolate" in problem


def test_a_fixed_port_that_something_else_holds_is_not_used():
    with socket.create_server(("127.0.0.1", 0)) as other, pytest.raises(DeploymentError, match="in use"):
        vacant(other.getsockname()[1])


def checkout(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


def test_a_restgym_checkout_gives_systems_and_tools(tmp_path):
    checkout(
        tmp_path,
        {
            "apis/market/Dockerfile": "\ufeff# the published one\r\nFROM restgym/market-api:1.0.0\r\n",
            "apis/market/restgym-api-config.yml": "enabled: false\njaccard_similarity_threshold: 0.75",
            "apis/market/specifications/market-openapi.json": "{}",
            "apis/market/dictionaries/market-llm.json": '{"GET /a": {"id": ["7"]}}',
            "apis/market/classes/A.class": "",
            "infrastructure/jacoco/org.jacoco.cli-0.8.7-nodeps.jar": "",
            "infrastructure/jacoco/org.jacoco.cli-0.8.12-nodeps.jar": "",
            "tools/mine/Dockerfile": "FROM ubuntu:22.04\nCMD fuzz",
        },
    )
    plan = planned(tmp_path, systems=[{"restgym": "apis/market"}], tools=[{"restgym": "tools/mine/", "name": "ours"}])
    (system,), (tool,) = plan.systems, plan.tools
    assert (tool.name, tool.image, tool.contract) == ("ours", "restgym-mine", "restgym")
    service = system.services["market"]
    assert (service.image, service.port, service.coverage.port) == ("restgym/market-api:1.0.0", 9090, 12345)
    assert service.coverage.cli.endswith("0.8.12-nodeps.jar")
    assert system.payload == {"threshold": 0.75, "preprocess": ["message", "drop_brackets"]}
    assert json.loads(read_dictionary(system, tmp_path)) == {"GET /a": {"id": ["7"]}}


def test_a_restgym_manifest_sets_the_grouping_and_an_unknown_step_is_not_ignored(tmp_path):
    def payload(steps, **more):
        manifest = f"server_errors: {{similarity_threshold: 0.8, preprocessing: {steps}}}"
        files = {"Dockerfile": "FROM a\nRUN b", "specifications/standardized/air-openapi.json": "{}"}
        checkout(tmp_path / "apis/air", files | {"restgym-api-manifest.yaml": manifest})
        return planned(tmp_path, systems=[{"restgym": "apis/air", **more}]).systems[0].payload

    steps = "[{json_fields: {fields: [message], min_length: 5}}, {mask: [uuids, numbers]}]"
    assert payload(steps) == {"threshold": 0.8, "preprocess": ["long_message", "mask"]}
    with pytest.raises(UsageError, match="no pre-processing step is named 'reverse'"):
        payload("[{reverse: true}]")
    assert payload("[{reverse: true}]", payload={"preprocess": ["none"]}) == {"threshold": 0.8, "preprocess": ["none"]}


def test_a_folder_that_is_not_restgyms_is_named(tmp_path):
    with pytest.raises(UsageError, match="nowhere/Dockerfile: no such file"):
        planned(tmp_path, systems=[{"restgym": "nowhere"}])


@pytest.mark.external  # it installs the parser that MoREST uses
def test_morest_gets_the_base_path_once_and_a_spec_that_a_validator_would_refuse(tmp_path, monkeypatch):
    fuzzer = """
import urllib.request
class APIFuzzer:
    def __init__(self, operations, spec, graph, url, time_budget):
        path = spec["paths"]["/ok"]["get"]["responses"]["200"]["schema"]["enum"][0]
        self.url = url + spec.get("basePath", "") + path
    def run(self):
        urllib.request.urlopen(self.url)
"""
    (tmp_path / "fuzzer").mkdir()
    (tmp_path / "fuzzer/fuzzer.py").write_text(fuzzer)
    (tmp_path / "build_graph.py").write_text("def parse(spec): return None, None")
    reply = {"description": "", "schema": {"$ref": "#/definitions/Twice"}}
    spec = {"swagger": "2.0", "info": {"title": "", "version": ""}, "definitions": {"Twice": {"enum": ["/ok", "/ok"]}}}
    (tmp_path / "spec.json").write_text(json.dumps(spec | {"paths": {"/ok": {"get": {"responses": {"200": reply}}}}}))
    monkeypatch.setenv("MOREST_DIR", str(tmp_path))
    monkeypatch.setenv("RESTHOUND_CACHE", str(tmp_path / "cache"))
    path = experiment_file(tmp_path, budget={"requests": 1}, tools=["morest"], systems=[toy_system(spec="spec.json")])
    folder = run_experiment(path, tmp_path / "out")
    (record,) = folder.records()
    with Recording(folder.recording(record.run)) as recording:
        assert [each.request.target for each in recording.exchanges()] == [b"/api/ok"]
