"""Turns a template and its values into a page in which all outside text stays text."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from resthound import __version__
from resthound.model.text import one_line, printable
from resthound.report import comparison, wording


def render(template: str, **values: object) -> Markup:
    return Markup(printable(_environment().get_template(template).render(values)))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    style, script = ((files(__package__) / "templates" / name).read_text("utf-8") for name in ("page.css", "page.js"))
    # Only this very style and script may apply, and nothing may be fetched.
    policy = (
        f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    environment.globals.update(
        style=Markup(style),
        script=Markup(script),
        policy=policy,
        version=__version__,
        words=wording,
        comparison=comparison,
    )
    environment.filters.update(line=one_line, number="{:,}".format, percent=wording.percent, counted=wording.counted)
    return environment


def _digest(text: str) -> str:
    return "sha256-" + b64encode(sha256(text.encode()).digest()).decode()
