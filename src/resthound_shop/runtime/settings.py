"""The environment variables that a service reads."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from resthound_shop.topology import CALLS


class SettingsError(Exception):
    """The environment does not describe a service that can run."""


@dataclass(frozen=True, slots=True)
class Settings:
    service: str
    host: str
    port: int
    data_dir: Path
    artifact_dir: Path
    peer_urls: dict[str, str]
    traced_as: str
    exports_spans: bool
    verbose_errors: bool
    mended: bool

    @classmethod
    def from_environment(cls, service: str) -> Self:
        port = _required("PORT")
        if not (port.isdecimal() and 0 < int(port) < 65536):
            raise SettingsError(f"PORT must be a number from 1 to 65535, not {port!r}")
        errors = os.environ.get("SHOP_ERRORS") or "terse"
        if errors not in ("terse", "verbose"):
            raise SettingsError(f"SHOP_ERRORS must be terse or verbose, not {errors!r}")
        flaws = os.environ.get("SHOP_FLAWS") or "present"
        if flaws not in ("present", "mended"):
            raise SettingsError(f"SHOP_FLAWS must be present or mended, not {flaws!r}")
        return cls(
            service=service,
            host=os.environ.get("HOST") or "127.0.0.1",
            port=int(port),
            peer_urls={peer: _required(f"{peer.upper()}_URL").rstrip("/") for peer in CALLS[service]},
            data_dir=_folder("DATA_DIR"),
            artifact_dir=_folder("ARTIFACT_DIR" if os.environ.get("ARTIFACT_DIR") else "DATA_DIR"),
            traced_as=os.environ.get("OTEL_SERVICE_NAME") or service,
            exports_spans=bool(os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT")),
            verbose_errors=errors == "verbose",
            mended=flaws == "mended",
        )


def _required(variable: str) -> str:
    if value := os.environ.get(variable):
        return value
    raise SettingsError(f"{variable} is not set")


def _folder(variable: str) -> Path:
    folder = Path(_required(variable))
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SettingsError(f"{variable}: cannot create {folder}: {error.strerror}") from error
    return folder
