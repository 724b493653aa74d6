"""Whole runs on a small server with users: what is found, what is not, and whether it can be shown again."""

import json
import os
import re
import subprocess
import sys

import pytest

import resthound
from tests.support.folders import ACCESS_FLAWS, RACES, Folders, document, users
from tests.support.servers import serving

CHECKS = ("cross_user_access", "race")
PEERS = users("alice", "bob")
# The other strategies only spend the budget here.
WITHOUT = ["mutation", "aiming", "sequences", "listings", "lost-writes", "partial-writes", "read-only"]


def run(folder, flaws, auth, budget=700, without=(), **settings):
    (folder / "api.json").write_text(json.dumps(document()))
    (folder / "auth.json").write_text(json.dumps(auth))
    with serving(Folders(flaws)) as url:
        return resthound.test(
            folder / "api.json", url=url, auth=folder / "auth.json", budget=budget, seed=1, out=folder / "r.rec",
            without=[*WITHOUT, *without], **settings,
        )  # fmt: skip


def found(faults):
    return {(fault.kind, key) for fault in faults if fault.check in CHECKS for key in fault.operations}


@pytest.fixture(scope="module")
def flawed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flawed")
    return folder, run(folder, ACCESS_FLAWS | RACES, PEERS, budget=2000)


@pytest.mark.external
def test_every_form_is_found(flawed):
    assert found(flawed[1].summary.faults) == ACCESS_FLAWS | RACES


@pytest.mark.external
def test_shared_data_summaries_and_counted_views_raise_no_alarm(tmp_path):
    assert not found(run(tmp_path, (), PEERS).summary.faults)


@pytest.mark.external
def test_an_administrator_raises_no_alarm_without_a_role(tmp_path):
    assert not found(run(tmp_path, (), users("root", "bob"), without=["races"]).summary.faults)


@pytest.mark.external
def test_a_flaw_is_found_beside_an_administrator(tmp_path):
    flaw = ("change", "PATCH /folders/{folder_id}")
    assert found(run(tmp_path, [flaw], users("root", "bob"), without=["races"]).summary.faults) == {flaw}


@pytest.mark.external
@pytest.mark.parametrize(
    ("auth", "advice"),
    [(users("alice"), "a second identity"), (users("alice", "bob", bob="clerk"), "two identities of one role")],
)
def test_without_peers_a_note_says_what_they_would_add(tmp_path, auth, advice):
    result = run(tmp_path, ACCESS_FLAWS, auth, budget=100, without=["races"])
    assert not found(result.summary.faults)
    assert any(advice in note for note in result.summary.notes)


@pytest.mark.external
@pytest.mark.parametrize("flaws", [ACCESS_FLAWS | RACES, set()], ids=["flawed", "mended"])
def test_replay_tells_the_flawed_server_from_the_mended(flawed, flaws):
    folder = flawed[0]
    with serving(Folders(flaws)) as url:
        replayed = resthound.replay(folder / "r.rec", url=url, auth=folder / "auth.json", fail_on=list(CHECKS))
    assert len(replayed) == len(ACCESS_FLAWS | RACES)
    assert {(each.reproduced, each.doubt) for each in replayed} == {(bool(flaws), None)}


@pytest.mark.external
@pytest.mark.parametrize(("flaws", "outcome"), [(ACCESS_FLAWS | RACES, "FAILED"), (set(), "PASSED")])
def test_so_do_the_exported_tests(flawed, flaws, outcome):
    folder, result = flawed
    resthound.write_report(folder / "r.rec", output=folder / f"test_{outcome}.py")
    chosen = " or ".join(fault.id for fault in result.summary.faults if fault.check in CHECKS)
    tokens = {"REDACTED_AUTHORIZATION": "token-alice", "REDACTED_AUTHORIZATION_BOB": "token-bob"}
    with serving(Folders(flaws)) as url:
        environment = os.environ | tokens | {"BASE_URL": url, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        command = [sys.executable, "-m", "pytest", "-v", "-k", chosen, f"test_{outcome}.py"]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=550)
    assert re.findall(r"::test_fault_\w+ ([A-Z]+) ", done.stdout) == [outcome] * len(ACCESS_FLAWS | RACES), done.stdout
    assert "a set-up step failed: '" not in done.stdout and "Failed: " not in done.stdout


@pytest.mark.external
def test_the_gate_fails_for_new_flaws_only(tmp_path):
    old, new = ("read", "GET /folders/{folder_id}/export"), ("change", "PATCH /folders/{folder_id}")
    settings = {"without": ["races"], "budget": 500, "fail_on": list(CHECKS)}
    earlier = run(tmp_path, [old], PEERS, **settings).recording.rename(tmp_path / "earlier.rec")
    since = run(tmp_path, [old, new], PEERS, since=earlier, **settings | {"budget": 1000})
    assert (found(since.summary.faults), found(since.failing)) == ({old, new}, {new})
    with serving(Folders([old])) as url:
        against = run(tmp_path, [old, new], PEERS, against=url, force=True, **settings)
    assert (found(against.summary.faults), found(against.failing)) == ({old, new}, {new})


@pytest.mark.external
def test_the_report_says_who_may_do_what(flawed):
    folder = flawed[0]
    resthound.write_report(folder / "r.rec", output=folder / "report.html")
    section = (folder / "report.html").read_text().partition('<section id="access">')[2].partition("</section>")[0]
    rows = [re.findall(r"<t[hd][^>]*>(.*?)</t[hd]>", row, re.DOTALL) for row in section.split("<tr")]
    others = {row[0]: row[-1] for row in rows if row}
    assert others["GET /folders/{folder_id}"] == "no"
    assert others["GET /posts/{post_id}"] == "yes"
    assert others["PATCH /folders/{folder_id}"] == "yes: a fault"
