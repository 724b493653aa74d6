"""Which proxy, if any, the environment names for an origin."""

import re
from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.request import getproxies, proxy_bypass

from yarl import URL

from resthound.model.errors import UsageError
from resthound.net.urls import BaseUrl


def proxy_for(url: BaseUrl) -> URL | None:
    address = None if url.is_loopback else getproxies().get(url.scheme)
    if not address or proxy_bypass(url.host_header) or _is_in_exempt_network(url.host):
        return None
    try:
        proxy = URL(address if "://" in address else f"http://{address}")
        if proxy.scheme in ("http", "https") and proxy.host and proxy.port:
            return proxy
    except ValueError:
        pass
    raise UsageError(f"{url.scheme.upper()}_PROXY is not an http:// URL", hint=f"or list {url.host} in NO_PROXY")


def _is_in_exempt_network(host: str) -> bool:
    """The standard library compares only names. curl and Go also take networks, such as 10.0.0.0/8."""
    for entry in re.split(r"[\s,]+", getproxies().get("no", "")):
        with suppress(ValueError):
            if ip_address(host) in ip_network(entry.strip("[]"), strict=False):
                return True
    return False
