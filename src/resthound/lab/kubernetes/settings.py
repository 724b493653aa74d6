"""What belongs to a cluster rather than to an experiment, and so comes from the environment."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from resthound import __version__
from resthound.files import read_text
from resthound.lab.kubernetes.capacity import Amounts, parse_capacity
from resthound.model.errors import UsageError


@dataclass(frozen=True, slots=True)
class ClusterSettings:
    image: str = f"resthound:{__version__}"
    envoy_image: str = "envoyproxy/envoy:distroless-v1.36.4"
    istio_provider: str = "jaeger"
    jaeger_url: str = "http://tracing.istio-system/jaeger"  # as Istio's own add-on installs it
    capacity: Amounts | None = None  # by default, what the nodes have left
    registry_login: str | None = None  # the text of a Docker config.json
    # For an orchestrator inside the cluster: its service account as NAMESPACE/NAME, and the role it takes in a run.
    account: str | None = None
    run_role: str | None = None

    @classmethod
    def from_environment(cls, env: Mapping[str, str]) -> Self:
        usual = cls()
        capacity, login = env.get("RESTHOUND_CAPACITY"), env.get("RESTHOUND_REGISTRY_LOGIN")
        try:
            login = read_text(Path(login)) if login else None
        except UsageError as error:
            raise UsageError(f"RESTHOUND_REGISTRY_LOGIN: cannot read {error.message}") from None
        return cls(
            env.get("RESTHOUND_IMAGE") or usual.image,
            env.get("RESTHOUND_ENVOY_IMAGE") or usual.envoy_image,
            env.get("RESTHOUND_ISTIO_PROVIDER") or usual.istio_provider,
            env.get("RESTHOUND_JAEGER_URL") or usual.jaeger_url,
            parse_capacity(capacity) if capacity else None,
            login,
            env.get("RESTHOUND_ACCOUNT") or None,
            env.get("RESTHOUND_RUN_ROLE") or None,
        )
