"""The places where an experiment can run."""

from collections.abc import Callable, Mapping
from pathlib import Path

from resthound.lab.bench.backend import Backend
from resthound.lab.kubernetes.backend import KubernetesBackend
from resthound.lab.local.backend import LocalBackend

# Each is made from the folder of the experiment file.
BACKENDS: Mapping[str, Callable[[Path], Backend]] = {"local": LocalBackend, "kubernetes": KubernetesBackend}
