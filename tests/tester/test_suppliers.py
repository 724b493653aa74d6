"""`--include` lets other operations make what the chosen ones need, and nothing more."""

import pytest

from resthound.model.steps import Intent
from tests.support.orders import SPEC, Orders
from tests.support.shelves import run_against

ITEM = "/orders/{orderId}"


def run(folder, **settings):
    tested, sent = run_against(server := Orders(), SPEC, folder, budget=60, **settings)
    reached = {key for key, each in tested.summary.operations.items() if each.first_2xx}
    return reached, [step for _, step in sent], server


def test_the_chosen_operations_get_their_resources(tmp_path):
    reached, steps, _ = run(tmp_path, include=(ITEM,))
    assert reached - {"GET /orders"} == {f"GET {ITEM}", f"DELETE {ITEM}", "POST /orders"}
    others = [step for step in steps if not step.operation.endswith(ITEM)]
    assert {step.operation for step in others} <= {"GET /orders", "POST /orders"}
    assert not any(step.mutated or step.intent is Intent.INVALID for step in others)


def test_what_was_made_for_a_read_is_cleaned_up(tmp_path):
    reached, steps, server = run(tmp_path, include=(f"GET {ITEM}",))
    assert f"GET {ITEM}" in reached
    assert {step.intent for step in steps if step.operation.startswith("DELETE")} == {Intent.CLEAN_UP}
    assert not server.orders


@pytest.mark.parametrize("settings", [{"exclude": ("POST",)}, {"read_only": True}])
def test_exclusions_win(tmp_path, settings):
    assert "POST" not in {request.method for request in run(tmp_path, include=(ITEM,), **settings)[2].requests}
