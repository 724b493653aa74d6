import socket
from contextlib import ExitStack
from pathlib import Path

import pytest

from resthound.lab.bench.backend import DeploymentError, Workload
from resthound.lab.local.backend import LocalBackend
from resthound.lab.local.ports import reserved_port
from resthound.model.experiment import Program
from tests.support.backend_contract import BackendContract
from tests.support.experiments import eventually


class TestLocalBackend(BackendContract):
    @pytest.fixture
    def backend(self, tmp_path):
        return LocalBackend(tmp_path)

    def test_commands_start_in_the_experiments_folder(self, box, ears, tmp_path):
        box.start(Workload("job", Program(command=("pwd",))))
        assert eventually(lambda: ears.said["job"]).decode().strip() == str(tmp_path.resolve())

    def test_a_program_that_is_not_there_ends_with_the_reason(self, box, ears):
        process = box.start(Workload("job", Program(command=("no-such-program",))))
        assert eventually(lambda: process.exit).code == 127
        assert b"cannot start no-such-program" in eventually(lambda: ears.said["job"])

    def test_a_restart_that_is_impossible_fails_only_the_attempt_and_leaks_nothing(self, box):
        process = box.start(Workload("job", Program(command=("rmdir", "../data"), cwd=f"{box.home('job')}/data")))
        eventually(lambda: process.exit)
        process.stop(0)
        before = len(list(Path("/dev/fd").iterdir()))
        with pytest.raises(DeploymentError, match="cannot start job"):
            process.again()
        assert len(list(Path("/dev/fd").iterdir())) <= before

    def test_a_server_behind_a_shell_gets_its_time_to_stop(self, box, ears):
        code = "import signal, time; signal.signal(15, lambda *_: (time.sleep(0.3), exit(print('saved')))); print(); signal.pause()"  # noqa: E501
        process = box.start(Workload("job", Program(command=("sh", "-c", '"$@"; :', "sh", box.python, "-c", code))))
        eventually(lambda: ears.said["job"])
        process.stop(120)
        assert b"saved" in ears.said["job"]

    def test_the_homes_are_removed(self, backend, ears):
        with self.sandbox(backend, ears) as box:
            self.serve(box)
            assert Path(box.home("web")).is_dir()
        assert not Path(box.home("web")).parent.exists()


def test_the_shells_tracing_and_proxy_settings_do_not_divert_a_run(tmp_path, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "http://collector.invalid")
    monkeypatch.setenv("no_proxy", "intranet.test")
    env = LocalBackend(tmp_path).environment(Program())
    assert "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT" not in env
    assert env["no_proxy"] == "127.0.0.1,localhost,intranet.test"


def test_reserved_ports_differ_though_none_is_bound_yet():
    with ExitStack() as held:
        ports = [held.enter_context(reserved_port()) for _ in range(200)]
        assert len(set(ports)) == len(ports)
        socket.create_server(("127.0.0.1", ports[0])).close()
