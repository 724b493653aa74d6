"""Finds hosts and addresses in a text and puts reserved ones in their place: a server may call or write to them."""

import re

_HOST = re.compile(r"(?:(?<=://)|(?<=^//))(?:[^/\s@]*@)?(\[[^\]]*\]|[^/\s:?#\"']+)|(?<=\w@)([\w-]+(?:\.[\w-]+)+)")
_RESERVED = re.compile(r"(^|\.)(test|invalid|example)$|^(192\.0\.2|198\.51\.100|203\.0\.113)\.\d+$|^2001:0?db8:")
# A path may follow, but a range such as 10.0.0.0/8 names no machine.
_ADDRESS = re.compile(r"((?:\d{1,3}(?:\.\d{1,3}){3}|localhost)(?::\d+)?)(/(?!\d+$).*)?")
_IPV6 = re.compile(r"(?=.*::)[\da-f:]{3,39}|[\da-f]{4}(?::[\da-f]{1,4}){7}", re.I)
_BARE_HOST = re.compile(
    r"(?:(?:[\w-]+\.)+(?:com|net|org|io|dev|app|cloud|co|edu|gov|local|internal|lan|svc)|www(?:\.[\w-]+){2,})(:\d+)?",
    re.I,
)


def with_reserved_hosts(text: str, host: str = "example.test") -> str:
    if _BARE_HOST.fullmatch(text):
        return host
    if (address := _ADDRESS.fullmatch(text)) and not _RESERVED.search(address[1]):
        return f"192.0.2.1{address[2] or ''}"
    if _IPV6.fullmatch(text) and not _RESERVED.search(text):
        return "2001:db8::1"
    return _HOST.sub(lambda found: found[0] if _RESERVED.search(found[0]) else host, text)


def is_address(text: str) -> bool:
    """Whether the text is an IP address or a range of them."""
    machine = text.partition("/")[0]
    return bool(_ADDRESS.fullmatch(machine) or _IPV6.fullmatch(machine))
