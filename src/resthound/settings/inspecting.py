"""The settings of `inspect`."""

from dataclasses import dataclass
from typing import Annotated

from resthound.settings.access import Access
from resthound.settings.advice import Advised
from resthound.settings.declaring import Flag
from resthound.settings.testing import AllowedOrigins, Embeddings, Overlays


@dataclass(frozen=True)
class InspectSettings:
    """Its fields are the arguments of `inspect_spec`."""

    spec: Annotated[str, Flag("SPEC", "An OpenAPI document: a file or a URL.", positional=True)]
    advice: Advised
    access: Access
    allowed_origins: AllowedOrigins = ()
    embeddings: Embeddings = False
    overlays: Overlays = ()
