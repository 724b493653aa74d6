"""What every back end must do. To run it on one, subclass `BackendContract` and give it a `backend` fixture.

Workloads are Python one-liners run by the sandbox's own interpreter, and are observed only through the seam.
"""

import socket
from collections import defaultdict
from contextlib import suppress

import pytest

from resthound.lab.bench.backend import ARTIFACTS, DATA, Terms, Workload
from resthound.model.experiment import Program, Run, Service, System
from resthound.store.mirror import Mirror
from resthound.store.reader import Recording
from tests.support.experiments import eventually
from tests.support.traffic import exchange, recording_of

# Answers each connection with the number of its own starts, which it keeps in its data folder.
_SERVER = """
import os, socket
with open(os.environ["HOME_DIR"] + "/data/starts", "a") as starts:
    starts.write("x")
    count = starts.tell()
server = socket.create_server((os.environ["HOST"], int(os.environ["PORT"])))
while True:
    with server.accept()[0] as connection:
        connection.sendall(b"%d" % count)
"""


class Ears:
    def __init__(self):
        self.said = defaultdict(bytes)
        self.gone = []

    def output(self, workload, line):
        self.said[workload] += line

    def ended(self, workload):
        self.gone.append(workload)


def answer(address, timeout=30):
    with suppress(OSError), socket.create_connection((address.host, address.port), timeout) as connection:
        return connection.recv(10)
    return b""


class BackendContract:
    image = None  # for a back end that needs one: it must hold the sandbox's `python`

    @pytest.fixture
    def ears(self):
        return Ears()

    @pytest.fixture
    def box(self, backend, ears):
        with self.sandbox(backend, ears) as box:
            yield box

    def sandbox(self, backend, ears, repetition=1):
        system = System(name="contract", spec="/", target="web", services={"web": Service(image=self.image)})
        return backend.sandbox(Run("tool", system.name, repetition, 1), system, ears, Terms())

    def script(self, box, name, code, *arguments, env=(), **more):
        env = {"HOME_DIR": box.home(name), **dict(env)}
        command = (box.python, "-S", "-u", "-c", code, *arguments)
        return Workload(name, Program(command=command, image=self.image, env=env), **more)

    def serve(self, box, code=_SERVER):
        env = {"HOST": box.listen_host, "PORT": str(box.address("web").port)}
        process = box.deploy([self.script(box, "web", code, env=env, endpoints=("web",))])["web"]
        assert eventually(lambda: answer(box.reach("web"))) == b"1"
        return process

    def test_a_workload_gets_its_words_and_variables_and_its_output_and_exit_are_told(self, box, ears):
        code = "import os, sys; print(sys.argv[1], os.environ['GREETING']); sys.exit(print('oh', file=sys.stderr) or 7)"
        process = box.start(self.script(box, "job", code, "$(a b); 'c'", env={"GREETING": "$HOME"}))
        eventually(lambda: ears.gone == ["job"])
        process.stop(0)
        assert process.exit.code == 7
        assert set(ears.said["job"].splitlines()) == {b"$(a b); 'c' $HOME", b"oh"}

    def test_files_go_in_and_come_out_after_the_end(self, box, tmp_path):
        content = bytes(range(256)) * 8192  # more than a Kubernetes ConfigMap holds
        code = f"""
import os, shutil
os.chdir(os.environ["HOME_DIR"])
assert os.listdir("{DATA}") == []
os.mkdir("{ARTIFACTS}/deep")
shutil.copy("given", "{ARTIFACTS}/deep/copy")
"""
        recording_of(tmp_path / "given.rec", [exchange(1), exchange(2)])
        files = {"given": content, "rec": (tmp_path / "given.rec").read_bytes()}
        process = box.start(self.script(box, "job", code, files=files))
        assert eventually(lambda: process.exit).code == 0
        mirror = Mirror(tmp_path / "mirror.rec")
        mirror.add(box.recorded("job", "rec", mirror.marks))
        assert box.recorded("job", "rec", mirror.marks) == box.recorded("job", "absent", mirror.marks) == b""
        with Recording(tmp_path / "mirror.rec") as copy:
            assert list(copy.exchanges()) == [exchange(1), exchange(2)]
        assert box.read("job", f"{ARTIFACTS}/deep/copy") == content
        assert box.read("job", "absent") is None
        box.collect("job", ARTIFACTS, tmp_path / "out")
        box.collect("never-started", ARTIFACTS, tmp_path / "none")
        assert (tmp_path / "out/deep/copy").read_bytes() == content

    @pytest.mark.parametrize("beside", [None, "web"])
    def test_workloads_reach_a_service_at_its_address(self, box, ears, beside):
        self.serve(box)
        web = box.address("web")
        code = f"import socket; print(socket.create_connection(('{web.host}', {web.port})).recv(9))"
        box.start(self.script(box, "client", code, beside=beside))
        assert eventually(lambda: ears.said["client"]) == b"b'1'\n"

    def test_a_restart_keeps_the_address_and_the_data(self, box):
        self.serve(box).again()
        eventually(lambda: answer(box.reach("web")) == b"2")

    def test_a_paused_workload_does_nothing_until_it_is_resumed(self, box):
        process = self.serve(box)
        process.pause()
        eventually(lambda: not answer(box.reach("web"), timeout=0.3))
        process.resume()
        assert eventually(lambda: answer(box.reach("web"))) == b"1"

    def test_stopping_lets_a_workload_save_its_work(self, box, ears):
        code = (
            "import signal, sys, time; signal.signal(15, lambda *_: sys.exit(print('saved'))); print(); time.sleep(999)"
        )
        process = box.start(self.script(box, "job", code))
        eventually(lambda: ears.said["job"])
        process.stop(120)
        assert ears.said["job"] == b"\nsaved\n"

    def test_stopping_ends_a_workload_that_will_not(self, box):
        process = self.serve(box, "import signal; signal.signal(15, signal.SIG_IGN)" + _SERVER)
        process.stop(0.1)
        assert process.exit.code != 0
        assert not answer(box.reach("web"))

    def test_sandboxes_share_nothing(self, backend, box):
        self.serve(box)
        with self.sandbox(backend, Ears(), repetition=2) as other:
            self.serve(other)
            assert other.reach("web") != box.reach("web")
        assert answer(box.reach("web")) == b"1"

    def test_leaving_on_an_error_ends_even_a_detached_grandchild(self, backend, ears):
        detach = "import os, time\nif os.fork(): time.sleep(999)\nos.setsid()\nif os.fork(): os._exit(0)"
        with suppress(LookupError), self.sandbox(backend, ears) as box:
            self.serve(box, detach + _SERVER)
            address = box.reach("web")
            raise LookupError
        assert not answer(address)
