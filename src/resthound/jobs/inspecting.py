"""Shows what Resthound makes of a description, without sending anything to the API."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from resthound.jobs.advising import Advising
from resthound.jobs.specs import open_spec
from resthound.model.advice import AdviceSettings
from resthound.model.api import Api
from resthound.net.urls import BaseUrl
from resthound.settings.access import AccessSettings
from resthound.spec.references import is_url
from resthound.tester.brief import Brief
from resthound.tester.explorer import Explorer
from resthound.tester.graph.embeddings import load_ranker
from resthound.tester.listing import Listed, dependencies, unreadable_rules


@dataclass(frozen=True, slots=True)
class Inspection:
    api: Api
    dependencies: tuple[Listed, ...]
    warnings: tuple[str, ...]

    def document(self) -> dict[str, Any]:
        return {
            "title": self.api.title,
            "version": self.api.version,
            "base_paths": list(self.api.base_paths),
            "operations": [
                {"method": each.method, "path": each.path, "operation_id": each.operation_id, "tags": list(each.tags)}
                for each in self.api.operations.values()
            ],
            "warnings": list(self.warnings),
            "dependencies": [asdict(each) for each in self.dependencies],
        }


def inspect_spec(
    spec: str,
    *,
    access: AccessSettings | None = None,
    allowed_origins: Sequence[str] = (),
    embeddings: bool = False,
    advice: AdviceSettings | None = None,
    say: Callable[[str], None] = lambda _: None,
    overlays: Sequence[Path] = (),
) -> Inspection:
    access = access or AccessSettings()
    headers = access.spec_headers(spec, BaseUrl.parse("/".join(spec.split("/")[:3]))) if is_url(spec) else ()
    api, _ = open_spec(spec, headers=headers, tls=access.tls(), allowed_origins=allowed_origins, overlays=overlays)
    explorer = Explorer(Brief(api, 0, datetime.now(UTC), 0, ranker=load_ranker() if embeddings else None))
    Advising(advice or AdviceSettings(), access.redactor(api), say).give(explorer)
    return Inspection(
        api,
        tuple(dependencies(explorer.world.routes.values(), explorer.composer)),
        (*api.warnings, *unreadable_rules(explorer.world.routes.values(), explorer.composer)),
    )
