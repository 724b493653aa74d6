from pathlib import Path

import pytest

from resthound.lab.bench.plan import plan_from
from resthound.lab.bench.secrecy import public, redactor_for
from tests.support.experiments import experiment, toy_system, toy_tool

SECRET = "s3cr3t-valu3"


def read(**more):
    return plan_from(experiment(**more), "e.yaml", Path()).experiment


def places(secret):
    return [
        {"systems": [toy_system(auth={"basic": f"ann:{secret}"})]},
        {"systems": [toy_system(auth={"headers": {"X-Mine": secret}})]},
        {"systems": [toy_system(auth={"login": {"url": "/login", "json": {"password": secret}}})]},
        {"systems": [toy_system(env={"DB_PASSWORD": secret})]},
        {"systems": [toy_system(setup=["seed", "--password", secret])]},
        {"tools": [toy_tool(f"--header=Authorization: Bearer {secret}")]},
        {"tools": [toy_tool(f"--api-key={secret}")]},
        {"tools": [toy_tool(env={"OPENAI_API_KEY": secret})]},
    ]


@pytest.mark.parametrize(("place", "renewed"), list(zip(places(SECRET), places("an0ther-0ne"), strict=True)))
def test_a_credential_is_masked_in_logs_and_absent_from_the_stored_plan(place, renewed):
    plan = read(**place)
    assert SECRET not in repr(public(plan))
    assert redactor_for(plan.tools, plan.systems).text(f"saw {SECRET} there") == "saw REDACTED there"
    assert public(read(**renewed)) == public(plan)


def test_a_credential_from_the_environment_is_masked_in_logs(monkeypatch):
    monkeypatch.setenv("MINE", SECRET)
    plan = read(systems=[toy_system(auth={"bearer": "${MINE}"})])
    assert SECRET not in redactor_for([], plan.systems).text(SECRET)


def test_ordinary_settings_are_stored_as_they_are():
    plan = read(tools=["resthound", "schemathesis-tuned", toy_tool(env={"MAX_TOKENS": "100"})], systems=["shop"])
    assert public(plan) == plan
