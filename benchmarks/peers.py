"""The programs that we measure ourselves against. Those from PyPI live where `resthound bench` caches its tools."""

import shutil
import sys
from pathlib import Path

from resthound.lab.local.environments import Environment

MITMPROXY_VERSION = "12.3.2" if sys.version_info >= (3, 12) else "11.0.2"  # the newest that installs
MITMPROXY = Environment([f"mitmproxy=={MITMPROXY_VERSION}"], Path())
SCHEMATHESIS = Environment(["schemathesis==4.32.5"], Path())

_NGINX = """daemon off; master_process off; pid nginx.pid; events {{}}
http {{
  access_log off; keepalive_requests 100000000;
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
  {}
}}
"""


def schemathesis(spec, url):
    """With its default phases and checks."""
    return [SCHEMATHESIS.bin / "schemathesis", "run", spec, f"--url={url}", "--seed=1"]


def mitmproxy(port, url, folder):
    """It stores to `folder`/exchanges.db, where it is to be started."""
    options = [f"--set=confdir={folder}", "--set=validate_inbound_headers=false", "--listen-host=127.0.0.1", "--quiet"]
    addon = Path(__file__).with_name("mitmproxy_addon.py")
    return [
        MITMPROXY.bin / "mitmdump",
        f"--mode=reverse:{url}",
        f"--listen-port={port}",
        f"--scripts={addon}",
        *options,
    ]


def nginx(servers, folder):
    """One process, with `servers` as its http block."""
    program = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
    if program is None:
        raise SystemExit("this benchmark needs nginx")
    folder.mkdir()
    (folder / "nginx.conf").write_text(_NGINX.format(servers))
    return [program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
