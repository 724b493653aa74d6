import json

import pytest

from resthound.jobs.comparing import compare_experiments
from resthound.lab.report import comparison
from resthound.model.errors import UsageError
from tests.support.cli import resthound
from tests.support.reports import assert_fits_our_schema, experiment_folder


def over_systems(path, operations):
    return experiment_folder(path, {("tool", f"s{at}"): [{"operations": count}] for at, count in enumerate(operations)})


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return over_systems(tmp_path_factory.mktemp("base"), [5] * 5)


@pytest.mark.parametrize(
    ("operations", "interval", "verdict"),
    [
        ([5, 6, 4, 5, 5], (-1, 1), "equivalent"),
        ([8, 7, 9, 8, 8], (2, 4), "different"),
        ([1, 9, 5, 5, 5], (-4, 4), "inconclusive"),
        ([5, 5, 5, 5], None, "too_few"),
    ],
)
def test_the_interval_decides(operations, interval, verdict, base, tmp_path):
    result = compare_experiments(base, over_systems(tmp_path, operations))
    assert (result.measures["operations_2xx"].interval, result.measures["operations_2xx"].verdict) == (
        interval,
        verdict,
    )
    assert result.equivalent == ("are equivalent" in comparison.comparison_verdict(result)) == (verdict == "equivalent")


def test_with_few_cells_runs_are_paired_and_that_is_said(tmp_path):
    folder = experiment_folder(tmp_path, {("tool", "s"): [{"operations": count} for count in range(1, 6)]})
    result = compare_experiments(folder, folder)
    assert (result.equivalent, result.measures["faults"].paired_by) == (True, "run")
    assert "paired by repetition" in comparison.comparison_cautions(result)[0]


def test_the_command_takes_margins(base, tmp_path):
    done = resthound(
        "bench", "compare", base, over_systems(tmp_path, [8] * 5), "--margin", "operations_2xx=3", "--json"
    )
    document = json.loads(done.stdout)
    assert_fits_our_schema(document)
    assert (document["equivalent"], document["measures"]["operations_2xx"]["shift"]) == (True, 3)


def test_mistakes(base, tmp_path):
    with pytest.raises(UsageError, match="did you mean 'faults'"):
        compare_experiments(base, base, margins={"fault": 1})
    with pytest.raises(UsageError, match="cannot be nan"):
        compare_experiments(base, base, margins={"line": float("nan")})
    with pytest.raises(UsageError, match="same tool on the same system"):
        compare_experiments(base, experiment_folder(tmp_path, {("other", "s0"): [{}]}))
