"""Masks what a log names as a secret. A server logs credentials that no request of ours has shown."""

import re
from collections.abc import Callable, Iterator

from resthound.model.secret_names import is_credential_header, is_secret_field
from resthound.store.secrets import MASK

_NAMED = re.compile(
    r"""(?x)
    (?P<source>File\ "[^"\n]+",\ line\ \d+,\ in\ \S+\n[^\n]*)  # code, whose words tell one fault from another
  | (?<![\w-])(?P<name>[A-Za-z][\w-]{2,60})
    (?P<sign>=["']?|\\?["']\s?(?::|=>)\s?\[?\\?["']|:\ (?=(?:Bearer|Basic|[Tt]oken)\ |[\w.-]+=))
    """
)
_QUOTED_VALUE = re.compile(r"""(?:[^"'\\\n]|\\[^"'\n])*""")
_BARE_VALUE = re.compile(r"""(?:(?:Bearer|Basic|[Tt]oken) )?[^\s"'&,;)}\]]*""")
_LINE = re.compile(r"[^\n]*")
_JWT = re.compile(r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*")


def named_secrets(text: str, is_listed: Callable[[str], bool] = lambda _: False) -> Iterator[tuple[str, re.Match[str]]]:
    """As in `password=...`, `"api_key": "..."` and `Authorization: Bearer ...`. Gives each name and value."""
    position = 0
    for found in _NAMED.finditer(text):
        name, sign = found["name"], found["sign"]
        if (
            name
            and found.start() >= position
            and (is_credential_header(name) or is_secret_field(name) or is_listed(name))
        ):
            form = _QUOTED_VALUE if sign[-1] in "\"'" else _LINE if sign == ": " else _BARE_VALUE
            if (value := form.match(text, found.end())) and value[0] and not value[0].startswith(MASK):
                yield name, value
                position = value.end()


def without_named_secrets(text: str, is_listed: Callable[[str], bool]) -> str:
    """The user may list more names."""
    pieces, position = [], 0
    for _, value in named_secrets(text, is_listed):
        pieces += [text[position : value.start()], MASK]
        position = value.end()
    return _JWT.sub(MASK, "".join([*pieces, text[position:]]))
