from pathlib import Path

import pytest

from resthound.lab.bench.plan import plan_from
from resthound.lab.bench.resuming import adopt
from resthound.model.errors import UsageError
from resthound.model.experiment import Ending, RunRecord
from resthound.store.experiments import ExperimentFolder
from tests.support.experiments import experiment, toy_system, toy_tool


def take(folder, **more):
    adopt(folder, plan_from(experiment(**more), "e.yaml", Path()).experiment, "local")
    return folder.manifest().experiment


def begun(path, ending):
    folder = ExperimentFolder(path)
    folder.write_record(RunRecord(take(folder).runs()[0], ending))
    return folder


def test_more_repetitions_and_other_tools_keep_the_results(tmp_path):
    folder = begun(tmp_path, Ending.REQUESTS_SPENT)
    merged = take(folder, repetitions=3, tools=["resthound"], strategy="hybrid")
    assert ([tool.name for tool in merged.tools], merged.repetitions) == (["resthound", "toy"], 3)
    assert [record.run.id for record in folder.records()] == ["toy@toys.1"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"budget": {"requests": 7}}, "the budget of requests was 6 in .*, and is now 7"),
        ({"budget": {"requests": 6, "time": 5}}, "the budget of seconds was unlimited"),
        ({"seed": 2}, "the seed was 1"),
        ({"tools": [toy_tool("/broken")]}, "`command` of toy has changed"),
        ({"systems": [toy_system(base_path="/v2")]}, "`base_path` of toys has changed"),
    ],
)
def test_a_change_is_refused_only_where_it_would_mix_with_valid_results(tmp_path, change, message):
    folder = begun(tmp_path / "valid", Ending.TIME_SPENT)
    before = folder.manifest()
    with pytest.raises(UsageError, match=message):
        take(folder, **change)
    assert folder.manifest() == before
    assert take(begun(tmp_path / "failed", Ending.DEPLOYMENT_FAILED), **change) != before.experiment


def test_a_tool_may_learn_to_inject_where_no_system_asked_for_that(tmp_path):
    assert take(begun(tmp_path, Ending.REQUESTS_SPENT), tools=[toy_tool("loop=/ok", injects=True)]).tools[0].injects
