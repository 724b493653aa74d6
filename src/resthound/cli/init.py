"""`resthound init`: writes a commented settings file."""

import json
from pathlib import Path
from string import Template
from typing import Annotated

import typer

from resthound.cli.settings_file import FILE_NAMES
from resthound.files import write_file
from resthound.model.errors import UsageError
from resthound.net.urls import BaseUrl

_TEMPLATE = Template("""\
# Resthound's settings. Each key is a flag without its dashes, and the command line wins.
# Paths are relative to this file. $${NAME} is read from the environment.
$spec
$url

# How to get in. Keep secrets in the environment.
# bearer: $${TOKEN}
# headers:
#   X-Tenant: demo
# auth:
#   login:
#     url: /login
#     json: {username: tester, password: "$${PASSWORD}"}
#     token: /access_token
# redact: [ssn]

# Where the services send their spans, so that a fault can be traced to its service.
# otlp-port: 4318

# The checks whose faults fail a run: crashes, and harm done behind a good answer.
fail-on:
$fail_on

# Your own checks, and hooks that sign requests.
# plugin: [rules.py]

# A section holds the settings of one command.
# test:
#   budget: 2000
#   rate: 50/s

# Several APIs: choose one with --api NAME. What it sets wins over the rest of this file.
# apis:
#   orders:
#     spec: orders/openapi.yaml
#     url: http://localhost:8081
""")


def register(app: typer.Typer) -> None:
    @app.command(epilog="Example: resthound init openapi.yaml --url http://localhost:8080")
    def init(
        spec: Annotated[str | None, typer.Argument(metavar="SPEC", help="The OpenAPI document's file or URL.")] = None,
        url: Annotated[str | None, typer.Option("--url", metavar="URL", help="The whole base URL.")] = None,
    ) -> None:
        """Write a commented resthound.yaml in this folder."""
        from resthound.checks.definition import Severity
        from resthound.checks.table import of_severity

        for name in FILE_NAMES:
            if Path(name).exists():
                raise UsageError(f"{name} exists already", hint="edit it, or move it away first")
        text = _TEMPLATE.substitute(
            spec=f"spec: {json.dumps(spec, ensure_ascii=False)}" if spec else "# spec: openapi.yaml",
            fail_on="\n".join(f"  - {check}" for check in of_severity(Severity.CRASH, Severity.WRONG)),
            url=f"url: {json.dumps(str(BaseUrl.parse(url)))}" if url else "# url: http://localhost:8080",
        )
        write_file(Path(FILE_NAMES[0]), text.encode(errors="replace"))
        print(f"Wrote {FILE_NAMES[0]}. {'Run' if spec and url else 'Fill it in, then run'} `resthound test`.")
