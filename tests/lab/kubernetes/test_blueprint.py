"""The manifests of a run, with no cluster."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from resthound.jobs.specs import open_spec
from resthound.lab.bench.backend import DeploymentError, Workload
from resthound.lab.bench.injecting import as_met_by
from resthound.lab.bench.plan import plan_from
from resthound.lab.bench.preflight import check
from resthound.lab.bench.secrecy import public
from resthound.lab.bench.workloads import Cast, Launch
from resthound.lab.kubernetes import pods
from resthound.lab.kubernetes.backend import KubernetesBackend
from resthound.lab.kubernetes.blueprint import Blueprint
from resthound.lab.kubernetes.pods import dns_label
from resthound.lab.kubernetes.settings import ClusterSettings
from resthound.model.experiment import Budget, Program
from tests.support.experiments import experiment

SERVICES = {
    "front": {"image": "front:1", "calls": ["Back_End", "db"], "resources": {"requests": {"cpu": 1}}},
    "Back_End": {"image": "back:1", "ready": "/up", "command": ["run", "$(HOME)"], "resources": {"limits": {"cpu": 2}}},
    "db": {"image": "db:1", "port": 5432},
    "unused": {"image": "unused:1", "resources": {"requests": {"cpu": 50}}},
}


def plan(folder=Path(), tool=None, **system):
    system = {"name": "s", "spec": "/spec", "target": "front", "services": SERVICES} | system
    return plan_from(experiment(systems=[system], tools=[{"name": "t", "image": "t:1"} | (tool or {})]), "f", folder)


class Drawn:
    def __init__(self, rendered=None, login=None, **system):
        self.experiment = plan(**system).experiment
        (self.system,) = self.experiment.systems
        self.blueprint = Blueprint(self.system, rendered, "ns", ClusterSettings(registry_login=login), Path())
        self.cast = Cast(self.system, self.blueprint)
        self.objects, self.parts, _ = self.blueprint.deployment(self.cast.services())

    def named(self, kind):
        return {each["metadata"]["name"]: each for each in self.objects if each["kind"] == kind}

    def containers(self, name):
        return {each["name"]: each for each in self.parts[name].spec["containers"]}

    def env(self, name):
        return {each["name"]: each["value"] for each in self.parts[name].main["env"]}

    def recorder(self):
        return self.cast.recorder(b"{}", self.experiment, {}).program.command


def charted(name, port=None, **container):
    spec = {"containers": [{"name": "app", "ports": [{"name": "web", "containerPort": 8080}], **container}]}
    template = {"metadata": {"labels": {"app": name}}, "spec": spec}
    served = {"selector": {"app": name}, "ports": [port or {"name": "http", "port": 80, "targetPort": "web"}]}
    return [
        {"kind": "Deployment", "metadata": {"name": f"system-{name}"}, "spec": {"replicas": 3, "template": template}},
        {"kind": "Service", "metadata": {"name": name}, "spec": served},
    ]


def test_only_what_the_target_reaches_is_deployed_and_asked_room_for():
    drawn = Drawn()
    assert set(drawn.named("Pod")) == {"front", dns_label("Back_End"), "db"}
    assert drawn.env("front")["BACK_END_URL"] == f"http://{dns_label('Back_End')}:8101"
    assert drawn.env("front")["DB_PORT"] == drawn.env("db")["PORT"] == "5432"
    assert drawn.parts["Back_End"].main["command"] == ["run", "$$(HOME)"]
    assert drawn.parts["Back_End"].main["resources"] == {"limits": {"cpu": "2"}}
    assert 3 < drawn.blueprint.demand(None)["cpu"] < 3.5


@pytest.mark.parametrize("name", ["a_b", "A", "9", "é", "x" * 200, "a-", "a.b"])
def test_any_name_becomes_a_label_of_its_own(name):
    label = dns_label(name)
    assert dns_label(label) == label != dns_label(name + "_")


def test_envoy_takes_calls_between_http_services_and_none_of_the_tests():
    drawn = Drawn(tracing="envoy")
    assert "envoy" not in drawn.containers("db")
    assert "OTEL_EXPORTER_OTLP_ENDPOINT" not in drawn.env("front")
    config = json.loads(drawn.containers("front")["envoy"]["command"][-1])
    inbound, outbound = (each["address"]["socket_address"] for each in config["static_resources"]["listeners"])
    services = drawn.named("Service")
    assert services["front"]["spec"]["ports"][0]["targetPort"] == inbound["port_value"]
    hosts = {each["hostnames"][0]: each["ip"] for each in drawn.parts["front"].spec["hostAliases"]}
    assert hosts == {dns_label("Back_End"): outbound["address"], "front": "127.0.0.1"}
    assert "--url=http://front:8100" in drawn.recorder()
    (port,) = services["bench-recorder"]["spec"]["ports"]
    assert f"--listen={port['targetPort']}" in drawn.recorder()


def test_istio_samples_everything_and_is_kept_away_from_the_tool_and_the_recorder():
    drawn = Drawn(tracing="istio")
    assert drawn.blueprint.labels == {"istio-injection": "enabled"}
    (tracing,) = drawn.named("Telemetry")["resthound"]["spec"]["tracing"]
    assert tracing == {"providers": [{"name": "jaeger"}], "randomSamplingPercentage": 100}
    excluded = drawn.named("Pod")["front"]["metadata"]["annotations"]["traffic.sidecar.istio.io/excludeInboundPorts"]
    assert str(drawn.cast.recorder_url.port) in excluded.split(",")
    named = {part.template["metadata"]["labels"]["service.istio.io/canonical-name"] for part in drawn.parts.values()}
    assert named == {"front", "Back_End", "db"}
    proxy = json.loads(drawn.named("Pod")["front"]["metadata"]["annotations"]["proxy.istio.io/config"])
    assert proxy == {"holdApplicationUntilProxyStarts": True, "tracingServiceName": "CANONICAL_NAME_ONLY"}
    flags = {word.partition("=")[0] for word in drawn.recorder()}
    assert flags & {"--traces-url", "--otlp-port"} == {"--traces-url"}
    tool = drawn.cast.tool(drawn.experiment.tools[0], Launch(1, Budget(5), b"{}", 1))
    job = drawn.blueprint.job(tool, "tool-1")["spec"]
    assert job["template"]["metadata"]["labels"]["sidecar.istio.io/inject"] == "false"
    assert job["backoffLimit"] == 0


def test_a_registry_login_reaches_every_pod():
    drawn = Drawn(login='{"auths": {}}')
    secret = drawn.blueprint.registry_login()
    assert (secret["type"], list(secret["data"])) == ("kubernetes.io/dockerconfigjson", [".dockerconfigjson"])
    for part in drawn.parts.values():
        assert part.spec["imagePullSecrets"] == [{"name": secret["metadata"]["name"]}]


def test_a_chart_keeps_its_own_settings_and_what_is_not_listed():
    own = [{"name": "OTEL_SERVICE_NAME", "value": "mine"}, {"name": "MODE", "value": "old"}]
    rendered = [*charted("front", env=own), *charted("back"), *charted("unused"), *charted("db", {"port": 5432})]
    services = {"front": {"calls": ["back"], "env": {"MODE": "new"}}, "back": {}, "unused": {}}
    drawn = Drawn(rendered, chart="c", services=services)
    replicas = {name: each["spec"]["replicas"] for name, each in drawn.named("Deployment").items()}
    assert replicas == {"system-front": 1, "system-back": 1, "system-db": 3}
    assert "unused" not in drawn.named("Service")
    env = drawn.env("front")
    assert (env["OTEL_SERVICE_NAME"], env["MODE"]) == ("mine", "new")
    assert env["OTEL_EXPORTER_OTLP_ENDPOINT"].startswith("http://bench-spans:")
    assert not {"PORT", "BACK_URL"} & set(env)
    assert "--url=http://bench-target:8080" in drawn.recorder()
    assert list(drawn.containers("db")) == ["app"]


def test_envoy_leaves_a_port_that_the_caller_itself_has():
    rendered = [*charted("front"), *charted("same", {"name": "http", "port": 8080}), *charted("other")]
    drawn = Drawn(rendered, chart="c", services={}, tracing="envoy")
    assert [each["hostnames"] for each in drawn.parts["front"].spec["hostAliases"]] == [["other"], ["bench-target"]]
    assert "envoy" in drawn.containers("same")


@pytest.mark.parametrize(
    ("rendered", "complaint"),
    [
        (charted("frontend"), "no Service 'front' with pods; did you mean 'frontend'"),
        ([*charted("front"), {"kind": "ClusterRole", "metadata": {"name": "x"}}], "ClusterRole x lies outside"),
        ([*charted("front"), {"kind": "Secret", "metadata": {"name": "x", "namespace": "prod"}}], "lies outside"),
    ],
)
def test_a_chart_that_cannot_be_used_says_why(rendered, complaint):
    with pytest.raises(DeploymentError, match=complaint):
        Drawn(rendered, chart="c", services={})


def test_a_charts_passwords_are_not_stored():
    stored = public(plan(chart="c", values={"db": [{"rootPassword": "hunter2-x", "size": 2}]}).experiment)
    assert "hunter2-x" not in str(stored)
    assert stored.systems[0].values["db"][0]["size"] == 2


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"tool": {"resources": {"limits": {"memory": "2 gigs"}}}}, "is not a quantity"),
        ({"tool": {"mounts": {"relative": "fuzz.py"}}}, "not an absolute path"),
        ({"tool": {"mounts": {"/x": ".."}}}, "there is no .. in the experiment's folder"),
        ({"tool": {"image": None, "command": "python3 fuzz.py"}}, "fuzz.py is not in Resthound's image"),
        ({"services": {"front": {"image": "i", "mounts": {"/x": "fuzz.py"}}}}, "can mount only folders"),
        ({"services": None, "target": None, "url": "http://api.test"}, "it has a `url`"),
    ],
)
def test_what_cannot_run_is_found_before_the_cluster_is_asked(tmp_path, changes, problem):
    (tmp_path / "fuzz.py").touch()
    (found,) = check(plan(tmp_path, **changes), KubernetesBackend(tmp_path), open_spec, None).problems
    assert problem in found


def test_what_a_service_needs_of_this_machine_is_copied_to_the_same_place(tmp_path):
    for name in ("app.jar", "agent.jar", "unrelated.jar"):
        (tmp_path / name).touch()
    needs = ["java", str(tmp_path / "app.jar"), str(tmp_path / "agent.jar")]
    workload = Workload("front", Program(command=("java",), needs=tuple(needs)))
    (mount,) = pods.mounts_of(workload, tmp_path)
    assert (mount.path, mount.is_folder) == (str(tmp_path), True)
    assert sorted(path.name for path in pods.uploads(workload, [mount]).values()) == ["agent.jar", "app.jar"]


def test_with_inject_calls_go_by_a_relay_to_a_service_that_selects_the_tools_pod():
    planned = plan(tool={"command": "fuzz", "injects": True}, inject=True).experiment
    (tool,), back = planned.tools, dns_label("Back_End")
    system = as_met_by(tool, planned.systems[0])
    blueprint = Blueprint(system, None, "ns", ClusterSettings(), Path())
    cast = Cast(system, blueprint)
    objects, parts, _ = blueprint.deployment(cast.services())
    services = {each["metadata"]["name"]: each["spec"] for each in objects if each["kind"] == "Service"}

    def behind(place):
        host, port = place.removeprefix("http://").split(":")
        assert [each["targetPort"] for each in services[host]["ports"]] == [int(port)]
        return services[host]["selector"].items()

    relay, front = parts["bench-relay-Back_End"], {each["name"]: each["value"] for each in parts["front"].main["env"]}
    _, via, to = relay.main["command"][-3:]
    job = blueprint.job(cast.tool(tool, Launch(7, Budget(5), b"{}", 1)), "j")["spec"]["template"]
    assert behind(front["BACK_END_URL"]) <= relay.template["metadata"]["labels"].items()
    assert behind(via) <= job["metadata"]["labels"].items()
    assert (to, front["DB_HOST"]) == (f"{back}:8101", "db")
    assert job["spec"]["containers"][-1]["command"][1:] == [
        f"--inject=Back_End={via.partition(':')[2]}:http://{to}",
        "--inject-host=0.0.0.0",
        "--out=/resthound/bench-tool/artifacts/7.rec",
    ]


def test_a_tool_gets_a_swagger_spec_as_it_is_and_as_openapi_3():
    drawn = Drawn()
    tool = replace(drawn.experiment.tools[0], command=("${SPEC_PATH}", "${OPENAPI_3_PATH}"))
    workload = drawn.cast.tool(tool, Launch(1, Budget(5), b'{"swagger": "2.0"}', 1))
    old, new = (json.loads(workload.files[Path(path).name]) for path in workload.program.command)
    assert (old, new["openapi"]) == ({"swagger": "2.0"}, "3.0.3")
