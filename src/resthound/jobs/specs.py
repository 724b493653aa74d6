"""Opens a description from a file or a URL."""

import os
from collections.abc import Iterable
from pathlib import Path

from resthound.files import read_file
from resthound.model.api import Api, SpecSource
from resthound.model.errors import UsageError
from resthound.model.http import Headers
from resthound.net.tls import Tls
from resthound.spec.loading import load, overlay_name
from resthound.spec.references import is_url, origin_of


def open_spec(
    location: str,
    *,
    headers: Headers = (),
    tls: Tls | None = None,
    allowed_origins: Iterable[str] = (),
    overlays: Iterable[Path] = (),
) -> tuple[Api, SpecSource]:
    """`headers` go to the spec's own origin only. `$ref`s may also lead to the allowed origins."""
    origins = tuple(allowed_origins)
    for origin in origins:
        if origin_of(origin) is None:
            raise UsageError(f"{origin!r} is not an origin", hint="write it as https://schemas.example.com")

    laid = {overlay_name(number, str(path)): Path(path) for number, path in enumerate(overlays, 1)}

    def read(wanted: str) -> bytes:
        if wanted in laid:
            return read_file(laid[wanted])
        if not is_url(wanted):
            return _read_file(Path(wanted), named_by_user=wanted == location)
        from resthound.net.fetching import fetch  # a spec on disk should not wait for the HTTP stack to load

        return fetch(wanted, headers=headers if origin_of(wanted) == origin_of(location) else (), tls=tls)

    return load(location, read, allowed_origins=origins, overlays=laid)


def _read_file(path: Path, *, named_by_user: bool) -> bytes:
    if named_by_user and not os.path.lexists(path):
        raise UsageError(f"{path}: no such file", hint="give a file, or a URL that starts with http:// or https://")
    # The user may pipe a spec in, but a $ref to a pipe or a device could block for ever.
    if not named_by_user and path.exists() and not path.is_file():
        raise UsageError(f"{path}: not a regular file")
    return read_file(path)
