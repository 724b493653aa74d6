"""The settings of `import`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from resthound.settings.access import Redact
from resthound.settings.analysis import Target
from resthound.settings.declaring import Flag
from resthound.settings.logs import Logs


@dataclass(frozen=True)
class ImportSettings:
    """Its fields are the arguments of `import_traffic`."""

    source: Annotated[Path, Flag("HAR", "A HAR file, or RESTgym's results.db.", positional=True)]
    out: Annotated[Path, Flag("REC", "Write the recording here.", short="-o")]
    spec: Annotated[str | None, Flag("SPEC", "The OpenAPI document: file or URL.")] = None
    traces: Annotated[tuple[Path, ...], Flag("FILE", "Traces from OTLP, Jaeger, Tempo or Zipkin. Repeatable.")] = ()
    url: Annotated[str | None, Flag("URL", "The API's whole base URL; other hosts are left out.")] = None
    target: Target = None
    redact: Redact = ()
    overwrite: Annotated[bool, Flag("", "Replace the recording if it exists.", name="force")] = False
    logs: Logs = ()
