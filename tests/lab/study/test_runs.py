"""The fixture is a folder of format 1, made by `bench run`. It must keep opening, so it is never made again."""

import shutil
from pathlib import Path

import pytest

from resthound.lab.study.runs import summarise_experiment
from resthound.store.experiments import ExperimentFolder

COLUMNS = ("tool", "valid", "requests", "operations_2xx", "faults", "target_faults", "downstream_faults")


@pytest.fixture
def folder(tmp_path):
    return ExperimentFolder(shutil.copytree(Path(__file__).parent / "experiment-format-1", tmp_path / "results"))


def test_a_folder_of_the_first_format_gives_a_row_for_each_run(folder):
    good, broken = summarise_experiment(folder).rows()
    assert [good[column] for column in COLUMNS] == ["toy", True, 4, 1, 1, 0, 0]
    assert good["unknown_faults"] == 1  # the toy sends no spans
    assert [broken[column] for column in COLUMNS] == ["toy", False, 0, None, None, None, None]
    assert (broken["ending"], broken["retries"]) == ("deployment_failed", 1)
    assert list(good) == list(broken)


def test_the_strategy_is_the_experiments_unless_another_is_asked_for(folder):
    assert summarise_experiment(folder).runs[0].summary.strategy == "origin"
    assert summarise_experiment(folder, "hybrid").runs[0].summary.strategy == "hybrid"
