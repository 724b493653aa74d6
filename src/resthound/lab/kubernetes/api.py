"""The Kubernetes API, through a `kubectl proxy` of our own, which brings every way to log in that kubectl knows."""

import json
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from http.client import HTTPConnection, HTTPException, HTTPResponse
from pathlib import Path
from typing import Any

from resthound.lab.bench.backend import DeploymentError
from resthound.model.text import one_line

_TIMEOUT = 120.0
_TRIES = 4

# Reads what `tell_warden` says, then waits for its input to close, as it does however we end.
_WARDEN = """
kubectl proxy --unix-socket="$1/api" >/dev/null 2>"$1/errors" &
proxy=$!
(while kill -0 $proxy; do sleep 1; done; touch "$1/ended") </dev/null &
read -r namespace
read -r removed
read -r _
kill $proxy $!
rm -rf "$1"
[ -z "$namespace" ] || [ -n "$removed" ] || kubectl delete namespace "$namespace" --wait=false --request-timeout=60s
"""


class ApiError(DeploymentError):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class Api:
    def __init__(self, folder: Path, warden: "subprocess.Popen[bytes]") -> None:
        self.socket_path = str(folder / "api")
        self.scratch = folder
        self._warden = warden

    def call(self, method: str, path: str, body: Any = None) -> Any:
        """Passing trouble is waited out. A call that makes something is repeated only if it was turned away."""
        for attempt in range(_TRIES):
            time.sleep(attempt)
            try:
                with self.stream(path, method, body, _TIMEOUT) as reply:
                    return json.load(reply)
            except ApiError as error:
                failure = error
                if error.status != 429 and (method == "POST" or 0 < error.status < 500):
                    break
        raise failure

    def items(self, path: str) -> list[Any]:
        return self.call("GET", path)["items"] or []

    def find(self, path: str) -> Any:
        """None if there is no such object."""
        return self._unless_absent("GET", path)

    def delete(self, path: str) -> None:
        self._unless_absent("DELETE", path, {"propagationPolicy": "Background"})

    def now(self) -> float:
        """By the cluster's clock, on which all orchestrators agree."""
        with self.stream("/version", timeout=_TIMEOUT) as reply:
            return parsedate_to_datetime(reply.headers["Date"]).timestamp()

    @contextmanager
    def stream(
        self, path: str, method: str = "GET", body: Any = None, timeout: float | None = None
    ) -> Iterator[HTTPResponse]:
        connection = HTTPConnection("localhost")
        kind = "application/strategic-merge-patch+json" if method == "PATCH" else "application/json"
        try:
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.settimeout(timeout)
            connection.sock.connect(self.socket_path)
            connection.request(method, path, None if body is None else json.dumps(body), {"Content-Type": kind})
            reply = connection.getresponse()
            if reply.status >= 300:
                raise ApiError(f"the cluster: {self._complaint(reply)}", reply.status)
            yield reply
        except (OSError, HTTPException) as error:
            raise ApiError(f"the cluster does not answer: {self._proxy_errors() or error}") from None
        finally:
            connection.close()

    def tell_warden(self, line: str) -> None:
        """First a namespace to delete should we be killed, and later anything, to say that it is gone."""
        assert self._warden.stdin
        with suppress(OSError):
            self._warden.stdin.write(f"{line}\n".encode())

    def await_proxy(self) -> None:
        deadline = time.monotonic() + _TIMEOUT
        while True:
            with socket.socket(socket.AF_UNIX) as probe:
                if probe.connect_ex(self.socket_path) == 0:
                    return
            if (self.scratch / "ended").exists() or time.monotonic() > deadline:
                raise ApiError(f"kubectl cannot reach the cluster: {self._proxy_errors()}")
            time.sleep(0.05)

    def _unless_absent(self, method: str, path: str, body: Any = None) -> Any:
        try:
            return self.call(method, path, body)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def _complaint(self, reply: HTTPResponse) -> str:
        text = reply.read().decode(errors="replace")
        with suppress(ValueError, KeyError, TypeError):
            text = json.loads(text)["message"]
        return one_line(text or self._proxy_errors() or f"it answered {reply.status}", 500)

    def _proxy_errors(self) -> str:
        with suppress(OSError, IndexError):
            return one_line((self.scratch / "errors").read_text(errors="replace").splitlines()[-1], 300)
        return ""


@contextmanager
def connected() -> Iterator[Api]:
    """To the cluster of the current kubeconfig. The proxy listens in a folder that only this user can enter."""
    folder = tempfile.mkdtemp(prefix="resthound-")
    quiet = subprocess.DEVNULL
    command = ["sh", "-c", _WARDEN, "warden", folder]
    with subprocess.Popen(
        command, bufsize=0, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
    ) as warden:
        api = Api(Path(folder), warden)
        api.await_proxy()
        yield api
