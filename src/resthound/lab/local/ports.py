"""Where workloads listen: ports that stay ours through a run, restarts included, or those that a system insists on."""

import socket
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from random import SystemRandom

from resthound.lab.bench.backend import DeploymentError

HOST = "127.0.0.1"

# Below the range from which the kernel gives ports to outgoing connections, any of which could take a port that is
# chosen but not yet bound.
_PORTS = range(20000, 30000)


@contextmanager
def reserved_port() -> Iterator[int]:
    """A free TCP port. Holding a UDP port that stands for it keeps other runs off, in any process, until we end."""
    for port in SystemRandom().sample(_PORTS, 500):
        with socket.socket(type=socket.SOCK_DGRAM) as token:
            try:
                token.bind((HOST, port - len(_PORTS)))
                with socket.socket() as trial:
                    trial.bind((HOST, port))
            except OSError:
                continue
            yield port
            return
    raise DeploymentError(f"no port of {HOST} between {_PORTS.start} and {_PORTS.stop} is free")


def vacant(port: int) -> int:
    """Whatever held the port would be taken for the service, and be sent the tool's requests."""
    with socket.socket() as trial:
        trial.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)  # the last run's connections may linger
        try:
            trial.bind((HOST, port))
        except OSError as error:
            raise DeploymentError(f"port {port}, which the system needs: {error.strerror}") from None
    return port


def name_elsewhere(names: Iterable[str]) -> str | None:
    """Says so if services that call each other by these names would reach nothing, or another machine."""
    for name in names:
        try:
            found = {address[4][0] for address in socket.getaddrinfo(name, None, socket.AF_INET)}
        except (OSError, UnicodeError):
            found = set()
        if found != {HOST}:
            return f"the name {name} must mean {HOST}; add --isolate, or use Kubernetes"
    return None
