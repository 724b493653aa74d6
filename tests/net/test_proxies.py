import pytest

from resthound.net.proxies import proxy_for
from resthound.net.urls import BaseUrl


@pytest.mark.parametrize(
    ("exempt", "host", "is_direct"),
    [
        ("192.0.2.0/24", "192.0.2.7:8080", True),
        (".internal, 192.0.2.9/24", "192.0.2.7", True),
        ("2001:db8::/32", "[2001:db8::7]", True),
        ("[2001:db8::7]", "[2001:db8::7]:8080", True),
        ("192.0.2.0/24,.test", "api.test", True),
        ("192.0.2.0/24", "198.51.100.7", False),
        ("192.0.2.0/24", "[2001:db8::7]", False),
        ("192.0.2.0/99,", "192.0.2.7", False),
    ],
)
def test_no_proxy_takes_networks(monkeypatch, exempt, host, is_direct):
    monkeypatch.setenv("http_proxy", "http://proxy.invalid:3128")
    monkeypatch.setenv("no_proxy", exempt)
    assert (proxy_for(BaseUrl.parse(f"http://{host}")) is None) == is_direct
