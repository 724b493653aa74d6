"""The URLs that a user gives: checked once, then taken apart."""

import ipaddress
import re
from dataclasses import dataclass
from urllib.parse import quote, urlsplit

from resthound.model.errors import UsageError
from resthound.model.text import one_line

_DEFAULT_PORTS = {"http": 80, "https": 443}
_EXAMPLE = "write it as http://localhost:8080/api"
# A password may hold a slash, so what follows a colon counts as one unless it is a port.
_USER = r"(?:[^/]*|[^/:\[]*:(?!//|[0-9]*/).*)@"


@dataclass(frozen=True, slots=True)
class BaseUrl:
    scheme: str
    host: str  # ASCII, in lower case; an IPv6 address has no brackets
    port: int
    base_path: str = ""  # percent-encoded, without a final slash

    @staticmethod
    def parse(text: str) -> "BaseUrl":
        origin, target = split_url(text)
        if b"?" in target:
            raise UsageError(f"the base URL {shown(text)} has a query", hint="give an API key with --api-key or --auth")
        return BaseUrl(origin.scheme, origin.host, origin.port, target.decode().rstrip("/"))

    @property
    def host_header(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port == _DEFAULT_PORTS[self.scheme] else f"{host}:{self.port}"

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.host_header}"

    @property
    def is_loopback(self) -> bool:
        try:
            address = ipaddress.ip_address(self.host)
        except ValueError:
            return f".{self.host.rstrip('.')}".endswith(".localhost")
        address = getattr(address, "ipv4_mapped", None) or address
        return address.is_loopback or address.is_unspecified  # servers print 0.0.0.0, which leads to this machine

    def __str__(self) -> str:
        return self.origin + self.base_path


def is_url(text: str) -> bool:
    return text.lstrip().lower().startswith(("http://", "https://"))


def split_url(text: str) -> tuple[BaseUrl, bytes]:
    """A whole URL's origin, and its path and query as they go on the wire."""
    if not is_url(text):
        raise UsageError(f"{shown(text)!r} is not an http:// or https:// URL", hint=_EXAMPLE)
    if re.match(_USER, re.split("[?#]", text)[0].partition("//")[2]):
        raise UsageError(f"the URL {shown(text)} holds a user name", hint="give it with --basic USER:PASSWORD")
    try:
        parts = urlsplit(text.strip())
        host = (parts.hostname or "").encode("idna").decode()
        port = _DEFAULT_PORTS[parts.scheme] if parts.port is None else parts.port
    except ValueError:
        host, port = "", 0
    if not port or not re.fullmatch(r"[\w.:%-]+", host):
        raise UsageError(f"the URL {shown(text)} has no valid host and port", hint=_EXAMPLE)
    return BaseUrl(parts.scheme, host, port), wire_target(parts.path + (f"?{parts.query}" if parts.query else ""))


def wire_target(path_and_query: str) -> bytes:
    """Percent-encodes what a request line cannot hold, and nothing else."""
    encoded = quote(path_and_query, safe="%/?:@!$&'()*+,;=[]", errors="surrogateescape")
    return encoded.encode() if encoded.startswith("/") else f"/{encoded}".encode()


def shown(url: str) -> str:
    """The URL for a message, without the parts that may be secret."""
    return one_line(re.sub(f"(^|//){_USER}", r"\1", url.strip()).partition("?")[0])
