"""The orchestrator and its server, killed at any moment or short of disk: finished runs stay, and no process does."""

import os
import random
import shutil
import signal
import subprocess
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest

from resthound.lab.study.runs import summarise_experiment
from resthound.model.experiment import Ending
from resthound.store.experiments import ExperimentFolder
from resthound.store.reader import Recording
from tests.support.cli import RESTHOUND, resthound
from tests.support.experiments import eventually, experiment_file, processes_with, toy_tool
from tests.support.orchestrator import orchestrator

pytestmark = pytest.mark.external

KILLS = int(os.environ.get("KILLS", 4))
SEED = os.environ.get("KILL_SEED", "1")


def finished(folder):
    """With their recordings. The folder must be readable whatever became of it."""
    runs = summarise_experiment(folder).runs if folder.exists else ()
    return {each.record: each.recording.read_bytes() for each in runs if each.record.valid}


def await_a_moment_of_a_run(folder, chance):
    """Any from a run's start to a little after its end, by the time that the one before it took on this machine."""

    def begun():
        return [(each.run, len(each.retries)) for each in folder.records()] if folder.exists else []

    before = begun()
    eventually(lambda: begun() != before)
    times = [each.started for each in folder.records() if each.valid]
    time.sleep(chance.uniform(0, 1.2) * (min(times[1] - times[0], 5) if times[1:] else 1))


def assert_whole(folder, kept, runs):
    assert kept.items() <= finished(folder).items()
    results = [(each.record.valid, each.summary.requests) for each in summarise_experiment(folder).runs]
    assert results == [(True, 6)] * runs


def two_finished(folder):
    return folder.exists and sum(each.valid for each in folder.records()) >= 2


def test_the_orchestrator_killed_at_random_moments(tmp_path):
    marker, chance, folder = uuid.uuid4().hex, random.Random(SEED), ExperimentFolder(tmp_path / "out")
    (scratch := tmp_path / "scratch").mkdir()
    command = ["bench", "run", experiment_file(tmp_path, repetitions=1000), "--out", folder.path]
    kept = {}
    for _ in range(KILLS):
        with subprocess.Popen([*RESTHOUND, *command], env=os.environ | {"MARK": marker, "TMPDIR": str(scratch)}) as it:
            try:
                eventually(lambda: two_finished(folder))
                await_a_moment_of_a_run(folder, chance)
            finally:
                it.kill()
        eventually(lambda: not processes_with(marker) and not list(scratch.iterdir()))
        before, kept = kept, finished(folder)
        assert before.items() <= kept.items()
    experiment_file(tmp_path, repetitions=len(kept) + 1)
    resthound(*command)
    assert_whole(folder, kept, len(kept) + 1)


def test_the_server_killed_at_random_moments_with_or_without_its_worker(tmp_path):
    marker, chance = uuid.uuid4().hex, random.Random(SEED)
    folder, kept = ExperimentFolder(tmp_path / "data/experiments/1/results"), {}
    for kill in range(KILLS):
        with orchestrator(tmp_path, env={"MARK": marker}) as server:
            if kill == 0:
                server.bench("submit", experiment_file(tmp_path, repetitions=1000))
            eventually(lambda: two_finished(folder))
            await_a_moment_of_a_run(folder, chance)
            assert server.status(1)["state"] == "running"
            (worker,) = children_of(server.process.pid)
            server.process.kill()
            if kill % 2:
                os.kill(worker, signal.SIGKILL)
        eventually(lambda: not processes_with(marker))
        before, kept = kept, finished(folder)
        assert before.items() <= kept.items()
    with orchestrator(tmp_path) as server:
        eventually(lambda: server.status(1)["valid"] > len(kept))
        server.bench("cancel", 1)
        server.bench("export", 1, "--out", tmp_path / "out")
    assert kept.items() < finished(ExperimentFolder(tmp_path / "out")).items()


def children_of(pid):
    return map(int, subprocess.check_output(["pgrep", "--parent", str(pid)]).split())


def test_a_killed_orchestrator_leaves_what_the_run_under_way_had_recorded(tmp_path):
    folder = ExperimentFolder(tmp_path / "out")
    path = experiment_file(tmp_path, tools=[toy_tool("/ok", "/broken", "hang")])

    def recorded():
        return [each.summary and each.summary.requests for each in summarise_experiment(folder).runs]

    with subprocess.Popen([*RESTHOUND, "bench", "run", path, "--out", folder.path]) as running:
        try:
            eventually(lambda: folder.exists and recorded() == [2])
        finally:
            running.kill()
    (record,) = folder.records()
    with Recording(folder.recording(record.run)) as recording:
        assert [each.status for each in recording.exchanges()] == [200, 500]
    assert record.ending is Ending.UNFINISHED


@contextmanager
def small_disk(folder):
    """16 MiB, in a mount namespace. Gives the words that run a command there, and the folder as we can reach it."""
    folder.mkdir()
    script = 'mount -t tmpfs -o size=16m tmpfs "$0" && echo && read _'
    command = ["unshare", "--mount", "sh", "-c", script, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline()
        yield ["nsenter", "--mount", f"--target={holder.pid}"], Path(f"/proc/{holder.pid}/root{folder}")


def filling_experiment(folder, disk):
    """The second of its three runs fills the disk, at its first attempt."""
    script = 'test -e "$0" || { touch "$0"; "$@" /ok; cat /dev/zero > "$FILLER"; }; "$@" loop=/ok'
    command = ["sh", "-c", script, str(folder / "filled"), *toy_tool()["command"]]
    filler = {"name": "filler", "command": command, "env": {"FILLER": str(disk / "filler")}}
    return experiment_file(folder, tools=[toy_tool("loop=/ok"), filler, toy_tool("loop=/ok", name="last")], retries=1)


def copied(path, to):
    return ExperimentFolder(shutil.copytree(path, to))


@pytest.mark.parametrize("full", ["results", "scratch", "both"])
def test_a_full_disk_stops_the_orchestrator_and_is_named(tmp_path, full):
    marker, disk = uuid.uuid4().hex, tmp_path / "disk"
    env = os.environ | {"MARK": marker, "TMPDIR": str(tmp_path if full == "results" else disk)}
    with small_disk(disk) as (within, view):
        out, seen = (tmp_path / "out",) * 2 if full == "scratch" else (disk / "out", view / "out")
        command = [*within, *RESTHOUND, "bench", "run", filling_experiment(tmp_path, disk), "--out", out]
        for _ in range(2):  # also when the disk is full from the start
            done = subprocess.run(command, env=env, capture_output=True, text=True)
            assert done.returncode == 2 and "Traceback" not in done.stderr, done.stderr
            last = done.stderr.splitlines()[-1]
            assert last.startswith(f"resthound: {disk}"), last
            assert last.endswith("no space left on device; finished runs are kept; make room, and resume")
            eventually(lambda: not processes_with(marker))
            if full == "scratch":
                break  # Python would now choose another folder
        kept = finished(copied(seen, tmp_path / "stopped"))
        assert [record.run.tool for record in kept] == ["toy"]
        (view / "filler").unlink()
        subprocess.run(command, env=env, check=True)
        assert_whole(copied(seen, tmp_path / "resumed"), kept, 3)


def test_a_server_with_a_full_disk_says_so_and_still_starts_and_exports(tmp_path):
    marker, disk = uuid.uuid4().hex, tmp_path / "data"
    path, words = filling_experiment(tmp_path, disk), "no space left on device"
    with small_disk(disk) as (within, view):
        with orchestrator(tmp_path, within=within, env={"MARK": marker}) as server:
            assert words in server.bench("submit", path, "--watch", expect=2).stderr
            assert processes_with(marker) == [server.process.pid]
            assert words in server.bench("submit", path, expect=2).stderr
            assert words in server.bench("resume", 1, expect=2).stderr
        with orchestrator(tmp_path, within=within) as server:
            eventually(lambda: words in server.status(1)["reason"].lower())
            server.bench("export", 1, "--out", tmp_path / "stopped")
            kept = finished(ExperimentFolder(tmp_path / "stopped"))
            assert len(kept) == 1
            (view / "filler").unlink()
            server.bench("resume", 1)
            server.bench("status", 1, "--watch")
            server.bench("export", 1, "--out", tmp_path / "resumed")
    assert_whole(ExperimentFolder(tmp_path / "resumed"), kept, 3)
