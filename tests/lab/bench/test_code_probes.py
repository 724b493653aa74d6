"""Code probes in whole runs on the local back end."""

import json

import pytest

from resthound.jobs.bench import run_experiment
from resthound.lab.bench.plan import read_plan
from resthound.lab.study.runs import summarise_experiment
from resthound.model.errors import UsageError
from resthound.model.experiment import Ending
from resthound.store.reader import Recording
from tests.support import runtimes
from tests.support.experiments import experiment_file, toy_service, toy_system, toy_tool
from tests.support.runtimes import built, measures


@pytest.mark.external
@pytest.mark.parametrize("maker", [runtimes.python, runtimes.java, runtimes.go, runtimes.node])
def test_a_run_is_sampled_from_before_its_first_request_and_over_a_restart(tmp_path, maker):
    with built(maker, tmp_path) as runtime:
        expected = runtime.own_report(["/small"], ["/large"])
    (tmp_path / "spec.json").write_text(json.dumps({"openapi": "3.0.0", "paths": {"/small": {"get": {}}}}))
    service = {"command": runtime.command, "ready": "/health", "coverage": runtime.declared}
    system = {"name": "one", "spec": "spec.json", "services": {"api": service}}
    tool = toy_tool("/small", "/exit", "loop=/large")
    file = experiment_file(tmp_path, tools=[tool], systems=[system], budget={"requests": 40})
    folder = run_experiment(file, tmp_path / "out")

    (record,) = folder.records()
    assert record.valid, record.reason
    assert len(record.service_crashes) == 1
    with Recording(folder.recording(record.run)) as recording:
        samples = recording.code_samples()
        assert samples[0].taken < recording.exchange(1).started < recording.exchange(40).started < samples[-1].taken
    assert samples[0].line.covered < samples[-1].line.covered
    (run,) = summarise_experiment(folder).runs
    assert measures(run.summary.code.total) == expected


@pytest.mark.external
def test_a_run_whose_probe_falls_silent_is_invalid_and_one_that_never_speaks_is_not_started(tmp_path):
    (tmp_path / "once").write_text("SF:a\nDA:1,1\nend_of_record\n")
    systems = [
        toy_system(name=name, services={"front": toy_service(coverage={"probe": "lcov", "command": command})})
        for name, command in (("fading", "sh -c 'cat once && rm once'"), ("silent", "true"))
    ]
    folder = run_experiment(experiment_file(tmp_path, systems=systems, timeouts={"deploy": 15}), tmp_path / "out")
    records = {record.run.system: record for record in folder.records()}
    assert (records["fading"].ending, records["fading"].valid) == (Ending.UNSAMPLED, False)
    assert "front has a gap" in records["fading"].reason
    assert (records["silent"].ending, records["silent"].requests) == (Ending.DEPLOYMENT_FAILED, 0)
    assert "no LCOV or Cobertura report" in records["silent"].reason


@pytest.mark.parametrize(
    ("coverage", "complaint"),
    [
        ("jacocco", "did you mean 'jacoco'"),
        ({"probe": "jacoco", "cli": "cli.jar"}, "needs `classes`"),
        ({"probe": "go", "source": "x"}, "no use for `source`"),
        ({"probe": "python", "sorce": "x"}, "did you mean 'source'"),
        ("lcov", "needs a `command`"),
    ],
)
def test_a_wrong_declaration_is_refused_with_its_place(tmp_path, coverage, complaint):
    system = toy_system(services={"front": toy_service(coverage=coverage)})
    with pytest.raises(UsageError, match=f"front: coverage: .*{complaint}"):
        read_plan(experiment_file(tmp_path, systems=[system]))


def test_a_missing_jar_is_found_before_anything_starts(tmp_path):
    service = toy_service(coverage={"probe": "jacoco", "cli": "absent.jar", "classes": "."})
    with pytest.raises(UsageError, match=r"there is no .*absent\.jar"):
        run_experiment(experiment_file(tmp_path, systems=[toy_system(services={"front": service})]), tmp_path / "out")


@pytest.mark.external
def test_the_shop_reports_lines_and_branches_of_each_service_and_their_sum(tmp_path):
    file = experiment_file(tmp_path, systems=["shop"], tools=[toy_tool("loop=/products")])
    (run,) = summarise_experiment(run_experiment(file, tmp_path / "out")).runs
    code = run.summary.code
    assert len(code.services) == 6
    assert all(0 < each.line.covered < each.line.total and each.branch.total for each in code.services.values())
    assert code.total.branch.total == sum(each.branch.total for each in code.services.values())
    assert code.total.method is None
