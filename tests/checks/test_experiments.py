"""The experiments on writes and lists, from the strategy to the fault, against a server in several styles."""

import json
import os
import re
import subprocess
import sys

import pytest

import resthound
from resthound.checks.table import CHECKS
from resthound.model.steps import SOUND_TRIALS
from resthound.store.reader import Recording
from resthound.tester import explorer, tuning
from resthound.tester.strategies.strategy import Share
from tests.support import cli
from tests.support.catalogue import Catalogue, Style, described
from tests.support.servers import serving

OURS = ("lost_write", "partial_write", "read_only_written", "wrong_listing")
OTHERS = ("mutation", "aiming", "sequences", "races", "cross-user", "shrinking")
OWN_KINDS = {
    "not_stored",
    "altered",
    "other_field",
    "kept",
    "stored",
    "paging",
    "limit",
    "filter",
    "order",
    "missing",
    "deleted",
}
PLAIN = Style()
WRAPPED = Style("data", "PUT", "page", "direction")
MERGING = Style(None, "merge", "cursor", "enum")
LINKED = Style("result", "POST", "link", "comma")
PATCHING = Style(None, "json-patch", "header")
FROM_ZERO = Style(paging="page0")
LIST, UPDATE = "GET /shelves/{shelf_id}/articles", "PATCH /shelves/{shelf_id}/articles/{id}"
slow = pytest.mark.external


@pytest.fixture(autouse=True)
def in_a_hurry(monkeypatch):
    """Larger shares of a smaller budget, and hardly any wait."""
    monkeypatch.setattr(explorer, "Share", lambda part, budget: Share(min(part * 6, 1), budget))
    monkeypatch.setattr(tuning, "LOOK_AGAIN", 0.01)
    monkeypatch.setattr(tuning, "LOOK_AGAIN_IF_NOTHING_SHOWS", 0.01)


def run(folder, style, *flaws, name="run.rec", **settings):
    (folder / "api.json").write_text(json.dumps(described(style)))
    with serving(Catalogue(style, *flaws)) as url:
        return resthound.test(
            folder / "api.json", url=url, out=folder / name, **{"budget": 450, "seed": 1, "without": OTHERS} | settings
        )


def found(result):
    return {f"{fault.check}:{fault.kind}" for fault in result.summary.faults if fault.check in OURS}


@slow
def test_a_sound_server_raises_no_alarm(tmp_path):
    result = run(tmp_path, PLAIN)
    with Recording(tmp_path / "run.rec") as recording:
        passed = {":".join(kind.split(":")[:2]) for _, kind in recording.settings[SOUND_TRIALS]}
    assert found(result) == set()
    assert passed == {f"{check}:{kind}" for check in OURS for kind in CHECKS[check].kinds if kind in OWN_KINDS}


@slow
def test_faults_name_the_operation_at_fault_and_tell_their_story(tmp_path):
    result = run(tmp_path, PLAIN, "update", "skip")
    faults = {fault.kind: fault for fault in result.summary.faults if fault.check in OURS}
    assert {kind: fault.operations for kind, fault in faults.items()} == {"not_stored": (UPDATE,), "paging": (LIST,)}
    failure = next(each for each in result.summary.failures if each.kind == "not_stored")
    assert [beat.label for beat in failure.story] == ["sent", "read back", "expected"]
    assert all("notes = " in beat.text for beat in failure.story)


@slow
@pytest.mark.parametrize("style", [WRAPPED, MERGING, LINKED, PATCHING, FROM_ZERO])
def test_no_style_raises_an_alarm(tmp_path, style):
    assert found(run(tmp_path, style)) == set()


@slow
def test_a_store_that_lags_is_read_again(tmp_path, monkeypatch):
    monkeypatch.setattr(tuning, "LOOK_AGAIN", 0.4)
    monkeypatch.setattr(tuning, "LOOK_AGAIN_IF_NOTHING_SHOWS", 0.4)
    assert found(run(tmp_path, Style(lag=0.3), without=(*OTHERS, "listings", "partial-writes"))) == set()


FLAWED = [
    (PLAIN, "create cut reset likes leak", "not_stored altered other_field stored kept"),
    (WRAPPED, "zero partial filter text-order deleted", "not_stored kept filter order deleted"),
    (MERGING, "nested tail bound reverse", "other_field paging filter order"),
    (LINKED, "sort-page newest", "order missing"),
    (PATCHING, "update repeat", "not_stored paging"),
    (FROM_ZERO, "limit", "limit"),
]


@slow
@pytest.mark.parametrize(("style", "flaws", "kinds"), FLAWED, ids=[flaws for _, flaws, _ in FLAWED])
def test_each_fault_is_found_and_fails_until_it_is_mended(tmp_path, style, flaws, kinds):
    result = run(tmp_path, style, *flaws.split(), budget=600)
    ours = [fault for fault in result.summary.faults if fault.check in OURS]
    assert {fault.kind for fault in ours} == set(kinds.split())
    cli.resthound("report", "run.rec", "-o", "test_exported.py", cwd=tmp_path)
    for present, outcome in ((flaws.split(), "failed"), ((), "passed")):
        with serving(Catalogue(style, *present)) as url:
            replayed = resthound.replay(tmp_path / "run.rec", [fault.id for fault in ours], url=url)
        assert {(each.reproduced, each.doubt) for each in replayed} == {(bool(present), None)}
        with serving(Catalogue(style, *present)) as url:
            environment = os.environ | {"BASE_URL": url, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
            command = [sys.executable, "-m", "pytest", "-q", "-k", " or ".join(fault.id for fault in ours)]
            done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=550)
        assert re.match(rf"{len(ours)} {outcome}, \d+ deselected", done.stdout.splitlines()[-1]), done.stdout
        assert not re.search(r"^E +((?!Assertion)\w+Error|.*set-up step failed)", done.stdout, re.MULTILINE), (
            done.stdout
        )


@slow
def test_only_the_fault_that_the_earlier_build_lacked_is_new(tmp_path):
    run(tmp_path, PLAIN, "filter", name="earlier.rec")
    since = run(tmp_path, PLAIN, "filter", "update", since=tmp_path / "earlier.rec", seed=2, budget=1200)
    with serving(Catalogue(PLAIN, "filter")) as earlier:
        against = run(tmp_path, PLAIN, "filter", "update", against=earlier, name="against.rec")
    for result in (since, against):
        news = {fault.kind: fault.new for fault in result.summary.faults if fault.check in OURS}
        assert news == {"filter": False, "not_stored": True}
