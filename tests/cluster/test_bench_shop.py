"""Real testers against the demo system, judged against the faults that were planted in it."""

import json

import pytest

from resthound.jobs.bench import run_experiment
from resthound.lab.study.runs import summarise_experiment
from resthound.model.experiment import Ending
from resthound.model.faults import Check
from resthound.store.reader import Recording
from resthound_shop.topology import CALLS
from tests.support.cluster import MARKS, PATIENT, SCHEMATHESIS_IMAGE, namespaces, unique
from tests.support.experiments import experiment_file

# One after the other, since each has twelve services.
pytestmark = [*MARKS, pytest.mark.xdist_group("shop")]

REQUESTS = 200


def culprits(folder, run):
    """By trace id, the services that noted a planted fault."""
    found = {}
    for ledger in folder.artifacts(run).glob("*/planted-*.jsonl"):
        for line in map(json.loads, ledger.read_text().splitlines()):
            if not line["fault"].startswith("unplanted"):  # such as a time-out on a busy machine
                found.setdefault(line["trace_id"], set()).add(line["service"])
    return found


@pytest.mark.parametrize("tracing", ["sdk", "envoy"])
def test_two_testers_at_once_and_their_downstream_faults_are_attributed(tmp_path, tracing):
    name = unique("shop")
    unmeasured = {service: {"coverage": None} for service in CALLS if service != "payments"}  # it costs much CPU
    file = experiment_file(
        tmp_path,
        tools=["resthound", {"use": "schemathesis-tuned", "image": SCHEMATHESIS_IMAGE}],
        systems=[{"use": "shop", "name": name, "tracing": tracing, "services": unmeasured}],
        budget={"requests": REQUESTS},
        parallel=2,
        retries=2,
        timeouts=PATIENT | {"drain": "15s"},
    )
    folder = run_experiment(file, tmp_path / "out", backend="kubernetes")

    assert namespaces(name) == []
    runs = summarise_experiment(folder).runs
    assert [(each.record.ending, each.record.reason) for each in runs] == [(Ending.REQUESTS_SPENT, "")] * 2
    downstream = 0
    for each in runs:
        truth, summary = culprits(folder, each.record.run), each.summary
        assert summary.requests == REQUESTS
        assert summary.code
        with Recording(each.recording) as recording:
            proxied = {span.attributes.get("component") == "proxy" for span in recording.spans()}
            assert proxied == {tracing == "envoy"}
            for fault in summary.faults:
                planted = truth.get(recording.exchange(fault.exchanges[0]).trace_id)
                if fault.check is Check.SERVER_ERROR and planted and "gateway" not in planted:
                    assert fault.origin.downstream
                    assert fault.origin.service in planted
                    downstream += 1
    assert downstream
