from pathlib import Path

import pytest

from resthound.lab.bench.plan import plan_from, read_plan
from resthound.model.errors import UsageError
from resthound.model.experiment import Budget
from resthound.model.variables import expand
from tests.support.experiments import experiment, toy_service, toy_system

EXAMPLES = Path(__file__).parents[3] / "examples"


def read(**more):
    return plan_from(experiment(**more), "e.yaml", Path()).experiment


@pytest.mark.parametrize("path", [*EXAMPLES.glob("*.yaml"), *EXAMPLES.glob("*/experiment.yaml")], ids=str)
def test_the_examples_are_experiments(path):
    assert read_plan(path).experiment.runs()


def test_short_forms_are_spelt_out():
    plan = read(
        budget={"requests": 10, "time": "1h30m"},
        tools=[{"name": "mine", "command": "fuzz --label 'a b'", "pip": "fuzz==1", "env": {"N": 3, "ON": True}}],
        systems=[toy_system(base_path="v1/", setup=["seed", 5])],
    )
    (tool,), (system,) = plan.tools, plan.systems
    assert plan.budget == Budget(10, 5400)
    assert (tool.command, tool.pip, tool.env) == (("fuzz", "--label", "a b"), ("fuzz==1",), {"N": "3", "ON": "true"})
    assert (system.target, system.base_path, system.setup.command) == ("front", "/v1", ("seed", "5"))


def test_a_catalogue_entry_is_extended_without_changing_it():
    changed = {"use": "shop", "name": "part", "target": "payments", "services": {"payments": {"env": {"A": "1"}}}}
    part, whole = read(systems=[changed, "shop"]).systems
    assert list(part.deployed()) == ["payments", "accounts"]
    assert part.services["payments"].command == whole.services["payments"].command
    assert (part.services["payments"].env, whole.services["payments"].env) == ({"A": "1"}, {})
    assert len(whole.deployed()) == 6


def test_args_add_to_those_that_a_catalogue_entry_has():
    changed = {"use": "petclinic", "name": "loud", "services": {"api-gateway": {"args": ["--debug"]}}}
    loud, usual = (each.services["api-gateway"].command for each in read(systems=[changed, "petclinic"]).systems)
    assert loud == (*usual, "--debug")


def test_tools_share_a_repetitions_seed_and_take_turns():
    runs = read(tools=["resthound", "schemathesis"], repetitions=2).runs()
    assert [run.id for run in runs] == [f"{tool}@toys.{n}" for n in (1, 2) for tool in ("resthound", "schemathesis")]
    assert runs[0].seed == runs[1].seed != runs[2].seed == runs[3].seed
    assert read(seed=2).runs()[0].seed != runs[0].seed


def test_any_name_stays_inside_the_folder():
    assert read(tools=[{"use": "resthound", "name": "../a b"}]).runs()[0].id == "..%2Fa%20b@toys.1"
    first, second = read(tools=[{"use": "resthound", "name": "試" * 40 + end} for end in "ab"]).runs()
    assert first.id != second.id
    assert len(first.id) < 255


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"repetition": 3}, "e.yaml: unknown key 'repetition'; did you mean 'repetitions'?"),
        ({"repetitions": "many"}, "e.yaml: repetitions: expected a whole number, got text"),
        ({"repetitions": 0}, "e.yaml: repetitions: expected 1 or more, got 0"),
        ({"budget": {"request": 3}}, "e.yaml: budget: unknown key 'request'; did you mean 'requests'?"),
        ({"budget": {}}, "e.yaml: budget: it needs `requests`, `time` or both"),
        ({"budget": None}, "e.yaml: it needs `budget`"),
        ({"budget": {"time": "soon"}}, "e.yaml: budget: time: 'soon' is not a length of time"),
        ({"strategy": "hybird"}, "e.yaml: strategy: there is no 'hybird'; did you mean 'hybrid'?"),
        ({"tools": []}, "e.yaml: tools: expected a list with at least one entry"),
        ({"tools": ["shemathesis"]}, "the catalogue has no 'shemathesis'; did you mean 'schemathesis'?"),
        ({"tools": ["resthound", "resthound"]}, "e.yaml: tools: 'resthound' is listed twice"),
        ({"tools": [{"command": ["x"]}]}, "e.yaml: tools: entry 1: it needs `name`"),
        ({"tools": [{"name": "x", "pip": ["x"]}]}, "e.yaml: tools: x: it needs a `command` or an `image`"),
        ({"systems": [toy_system(target="frnt")]}, "toys: target: there is no service 'frnt'; did you mean 'front'?"),
        ({"systems": [toy_system(url="http://localhost")]}, "toys: it needs either `services`"),
        ({"systems": [toy_system(services={"a": toy_service(redy="/")})]}, "services: a: unknown key 'redy'"),
        ({"systems": [toy_system(services={"a": toy_service(ready=[])})]}, "services: a: ready: expected text"),
        ({"systems": [toy_system(services={"a": toy_service(calls=["b"])})]}, "a: calls: there is no service 'b'"),
        ({"systems": [toy_system(services={"../a": toy_service()})]}, "this cannot be a service's name"),
        ({"systems": [toy_system(services=dict.fromkeys(("a-b", "A_b"), toy_service()), target="a-b")]}, "A_B_URL"),
        ({"systems": [toy_system(payload={"treshold": 0.9})]}, "did you mean 'threshold'?"),
    ],
)
def test_a_mistake_is_named_with_its_place(change, message):
    with pytest.raises(UsageError) as caught:
        read(**change)
    assert message in str(caught.value)


def test_variables_expand_once(monkeypatch):
    monkeypatch.setenv("OURS", "${PORT}")
    assert expand("${PORT} ${OURS} $PORT $${PORT} ${UNSET_:-x}", {"PORT": "1"}, "") == "1 ${PORT} $PORT ${PORT} x"
    with pytest.raises(UsageError, match=r"here: \$\{PROT\} is not set; did you mean \$\{PORT\}"):
        expand("${PROT}", {"PORT": "1"}, "here")


@pytest.mark.parametrize(
    "document", [{"seed": "\ud800"}, {"\udfff": 1}, {"tools": [{"name": "mine", "command": ["run", "a\ud800"]}]}]
)
def test_a_lone_surrogate_is_refused_wherever_it_stands(document, tmp_path):
    with pytest.raises(UsageError, match="half of a surrogate pair"):
        plan_from(document, "experiment.json", tmp_path)
