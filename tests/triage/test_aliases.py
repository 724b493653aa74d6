"""A baseline holds when logs or traces are switched on or off, and still accepts no other bug."""

import json
from itertools import product

import pytest

from resthound.model.faults import Check, Failure
from resthound.model.traces import Thrown
from resthound.model.trees import Tree
from resthound.triage.baseline import accepts, baseline_text, parse_baseline
from resthound.triage.evidence import Examiner
from resthound.triage.grouping import group
from resthound.triage.settings import TriageSettings
from tests.support.failures import GENERIC
from tests.support.known_faults import behind_gateway, python_stack
from tests.support.traffic import exchange

EVIDENCE = ["", "logs", "traces", "logs traces"]


def faults(evidence, *failures):
    """Each failure is a request, and the function that raised, if any did."""
    settings = TriageSettings("gateway", with_logs="logs" in evidence)
    examiner, found = Examiner(None, settings, {}), []
    for number, (line, function) in enumerate(failures, 1):
        thrown = Thrown("KeyError", "'sku'", python_stack(function)) if function else None
        tree = Tree(behind_gateway(number, exceptions=(thrown,) if thrown else ()) if "traces" in evidence else ())
        failure = Failure(Check.SERVER_ERROR, number, line.partition("?")[0], "answered 500")
        logged = thrown if "logs" in evidence else None
        found.append(examiner.examine(failure, exchange(number, line, 500, GENERIC), None, tree, logged=logged))
    return group(found, "origin", settings)


def unaccepted(known, later):
    baseline = parse_baseline(json.loads(baseline_text(known, "origin")), "origin", "baseline")
    return sorted(number for fault in later if not accepts(baseline, fault) for number in fault.exchanges)


@pytest.mark.parametrize(("then", "now"), list(product(EVIDENCE, repeat=2)))
def test_known_bugs_pass_and_one_in_another_operation_does_not(then, now):
    bugs = [("GET /a", "find"), ("GET /b", "find"), ("GET /b?x=1", "price"), ("GET /c", None)]
    assert unaccepted(faults(then, *bugs), faults(now, *bugs, ("GET /d", "share"))) == [5]


@pytest.mark.parametrize(("then", "now"), list(product(EVIDENCE[1:], repeat=2)))
def test_another_stack_in_the_same_operation_is_another_bug(then, now):
    assert unaccepted(faults(then, ("GET /a", "find")), faults(now, ("GET /a", "price"))) == [1]


@pytest.mark.parametrize("evidence", EVIDENCE[1:])
def test_a_failure_that_raised_nothing_does_not_excuse_one_that_does(evidence):
    assert unaccepted(faults(evidence, ("GET /a", None)), faults(evidence, ("GET /a?x=1", "price"))) == [1]


@pytest.mark.parametrize("now", EVIDENCE[1:])
def test_a_hostile_request_does_not_excuse_a_plain_one_that_better_evidence_tells_apart(now):
    overflows = [(f"GET /a?n={2**70 + more}", "find") for more in (0, 1)]
    assert unaccepted(faults("", *overflows), faults(now, *overflows, ("GET /a", "price"))) == [3]
