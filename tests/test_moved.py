from importlib import import_module

import pytest

from resthound.moved import MOVED


@pytest.mark.parametrize(("old", "new"), MOVED.items())
def test_a_released_module_name_gives_todays_module(old, new):
    assert import_module(f"resthound.{old}") is import_module(f"resthound.{new}")


def test_a_class_imported_by_its_released_path_is_the_one_that_the_api_uses():
    from resthound.bench.plan import Plan

    from resthound.jobs import bench

    assert Plan is bench.Plan
    with pytest.raises(ModuleNotFoundError):
        import_module("resthound.bench.nothing")
