"""Talks to `bench serve`. It follows no redirect and uses no proxy, so the token goes only where it was sent."""

import os
import shutil
import ssl
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from pathlib import Path
from typing import IO, TypeVar
from urllib.parse import urlencode

import msgspec

from resthound.lab.server.archives import CHUNK, Limits, pack, unpack
from resthound.lab.server.protocol import ZIP, Listing, Status
from resthound.model.errors import UsageError
from resthound.model.text import one_line
from resthound.net.tls import Tls
from resthound.net.urls import BaseUrl

_TIMEOUT = 180.0  # seconds; a cancellation waits for the runs to clean up
_POLL = 1.0
_LARGEST_DOCUMENT = 1 << 26

T = TypeVar("T")


class Unreachable(UsageError):
    """The server may be restarting."""


@dataclass(frozen=True, slots=True)
class Client:
    url: BaseUrl
    token: str = field(repr=False)
    tls: Tls = field(default_factory=Tls)

    def submit(self, paths: Sequence[Path], name: str, say: Callable[[str], None]) -> Status:
        """`paths` are the experiment file and then its attachments."""
        root = Path(os.path.commonpath([path if path.is_dir() else path.parent for path in paths]))
        query = {"file": str(paths[0].relative_to(root)), "name": name}
        with tempfile.TemporaryFile() as upload:
            upload.writelines(pack(root, paths))
            files = [str(path.relative_to(root)) for path in paths if path.is_file()]
            say(f"sending {', '.join(files[:8])}" + (f" and {len(files) - 8:,} more" if files[8:] else ""))
            return self._ask("POST", f"/experiments?{urlencode(query, errors='replace')}", Status, upload)

    def statuses(self, number: int | None = None) -> list[Status]:
        if number is None:
            return self._ask("GET", "/experiments", Listing).experiments
        return [self._ask("GET", f"/experiments/{number}", Status)]

    def watch(self, number: int | None, say: Callable[[str], None]) -> Iterator[list[Status]]:
        """Until all have ended. A server that has answered once is waited for."""
        statuses, away = self.statuses(number), False
        yield statuses
        while not all(status.state.ended for status in statuses):
            time.sleep(_POLL)
            try:
                statuses, away = self.statuses(number), False
            except Unreachable as error:
                if not away:
                    say(f"{error.message}; waiting for it")
                away = True
            else:
                yield statuses

    def cancel(self, number: int) -> Status:
        return self._ask("POST", f"/experiments/{number}/cancel", Status)

    def resume(self, number: int) -> Status:
        return self._ask("POST", f"/experiments/{number}/resume", Status)

    def export(self, number: int, out: Path) -> None:
        """`out` gets the whole of the results or nothing."""
        if out.exists() and (not out.is_dir() or any(out.iterdir())):
            raise UsageError(f"{out} holds other files", hint="give --out a new or an empty folder")
        nearest = next(folder for folder in (out, *out.absolute().parents) if folder.is_dir())
        with (
            tempfile.TemporaryDirectory(prefix=".export-", dir=nearest) as draft,
            tempfile.TemporaryFile(dir=nearest) as download,
        ):
            with self._reply("GET", f"/experiments/{number}/results") as reply:
                shutil.copyfileobj(reply, download, CHUNK)
            unpack(download, Path(draft), Limits(shutil.disk_usage(draft).free, sys.maxsize))
            out.mkdir(parents=True, exist_ok=True)
            for entry in list(Path(draft).iterdir()):
                entry.rename(out / entry.name)

    def _ask(self, method: str, target: str, kind: type[T], upload: IO[bytes] | None = None) -> T:
        with self._reply(method, target, upload) as reply:
            try:
                return msgspec.json.decode(reply.read(_LARGEST_DOCUMENT), type=kind)
            except (msgspec.DecodeError, UnicodeError):
                raise UsageError(f"{self.url} does not answer as `resthound bench serve` does") from None

    @contextmanager
    def _reply(self, method: str, target: str, upload: IO[bytes] | None = None) -> Iterator[HTTPResponse]:
        headers = {"Authorization": f"Bearer {self.token}"}
        if upload:
            headers |= {"Content-Type": ZIP, "Content-Length": str(upload.tell())}
            upload.seek(0)
        try:
            with closing(self._connection()) as connection:
                connection.connect()
                with suppress(BrokenPipeError, ConnectionResetError):  # a refusal may come before the upload ends
                    connection.request(method, self.url.base_path + target, upload, headers)
                reply = connection.getresponse()
                if reply.status >= 300:
                    raise self._refusal(reply)
                yield reply
        except ssl.SSLCertVerificationError as error:
            problem = f"the certificate of {self.url} is not accepted ({error.verify_message})"
            raise UsageError(problem, hint="name its authority with --server-ca FILE") from None
        except (OSError, HTTPException) as error:
            cause = one_line(getattr(error, "strerror", None) or str(error)).lower()
            hint = "start `resthound bench serve`, or name another with --server"
            raise Unreachable(f"cannot talk to {self.url}: {cause}", hint=hint) from None

    def _connection(self) -> HTTPConnection:
        url = self.url
        if url.scheme == "https":
            return HTTPSConnection(url.host, url.port, timeout=_TIMEOUT, context=self.tls.context(), blocksize=CHUNK)
        return HTTPConnection(url.host, url.port, timeout=_TIMEOUT, blocksize=CHUNK)

    def _refusal(self, reply: HTTPResponse) -> UsageError:
        if reply.status == 401:
            return UsageError(f"{self.url} does not accept this token")
        if reply.status in (502, 503, 504):
            return Unreachable(f"{self.url} answered {reply.status}")
        try:
            return UsageError(msgspec.json.decode(reply.read(CHUNK), type=dict[str, str])["error"])
        except (msgspec.DecodeError, UnicodeError, KeyError):
            return UsageError(f"{self.url} answered {reply.status}", hint="is it the URL of `resthound bench serve`?")
