"""The tester on the real descriptions, the known hard cases and the demo system."""

import asyncio
import csv
import re
import subprocess
import sys

import pytest

from resthound.jobs.specs import open_spec
from resthound.model.slots import BODY
from resthound.model.steps import Intent
from resthound.net.client import HttpClient
from resthound.net.context import Stamper
from resthound.net.pacing import Pacer
from resthound.net.urls import BaseUrl
from resthound.spec.decoding import decode
from resthound.spec.routing import Router
from resthound.spec.validation import Validator
from resthound.tester.brief import Brief
from resthound.tester.driver import drive
from resthound.tester.explorer import Explorer
from resthound.tester.sending import BudgetSpent, Sender
from resthound_shop.planted import FAULTS
from tests.support.cli import RESTHOUND, resthound
from tests.support.explorers import TODAY
from tests.support.servers import reply, serving
from tests.support.shop import running_shop

pytestmark = pytest.mark.external


def test_every_known_hard_case_passes(shared):
    command = [*RESTHOUND, "test", "{spec}", "--url", "{url}", "--budget", "300", "--seed", "1"]
    done = subprocess.run(
        [sys.executable, shared / "cases/run_cases.py", "--", *command], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout


async def without_a_valid_request(api, url):
    """The operations for which no request, as it went on the wire, satisfies the description."""
    validator, router, left = Validator(api), Router(api, ""), set(api.operations)

    def judge(exchange, step):
        match = router.match(exchange.request)
        if step.intent is Intent.VALID and step.operation in left and match:
            values = decode(api, match, exchange.request) if match.operation.key == step.operation else step.values
            if isinstance(values.get(BODY), str):  # a file's bytes, which the validator cannot take for text
                values = {**values, BODY: re.sub("[\udc80-\udcff]", "?", values[BODY])}
            if validator.request_violations(api.operations[step.operation], values, step.media_type) == []:
                left.remove(step.operation)
        if not left:
            raise BudgetSpent

    budget = 3 * len(left) + 30
    async with HttpClient(BaseUrl.parse(url), timeout=60) as client:
        sender = Sender(api, "", client, [], judge, pacer=Pacer(None), stamper=Stamper(1), budget=budget)
        await drive(Explorer(Brief(api, 1, TODAY, budget)), sender)
    return sorted(left)


@pytest.mark.timeout(1500)
def test_every_real_description_yields_valid_requests(shared):
    short = {}
    with (shared / "specs/SOURCES.tsv").open() as listing, serving(lambda _: reply(200, {})) as url:
        for row in csv.DictReader(listing, delimiter="\t"):
            api, _ = open_spec(str(shared / "specs" / row["file"]))
            if len(invalid := asyncio.run(without_a_valid_request(api, url))) > len(api.operations) / 100:
                short[row["file"]] = invalid
    assert short == {}


def test_it_finds_the_planted_faults_and_they_replay(tmp_path):
    recording = tmp_path / "shop.rec"
    for folder in ("first", "fresh"):
        (tmp_path / folder).mkdir()
    with running_shop(tmp_path / "first", errors="verbose") as shop:
        resthound("test", shop.spec_url, "--url", shop.url, "--budget", 5000, "--seed", 1, "--out", recording, expect=1)
        found = {line["fault"] for line in shop.planted()}
    # One run, with dates and timing that vary; docs/results.md has the median of several.
    assert len(found & {fault.name for fault in FAULTS}) >= 0.8 * len(FAULTS)
    with running_shop(tmp_path / "fresh", errors="verbose") as shop:
        lines = resthound("replay", recording, "--url", shop.url, expect=1).stdout.splitlines()[:-1]
    assert sum("still fails" in line for line in lines) >= 0.85 * len(lines), lines
