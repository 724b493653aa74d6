"""Fresh names for a user that we sign up, filled into the calls that the user wrote."""

import string
from base64 import b64decode, b64encode
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from random import Random
from urllib.parse import quote_plus

from resthound.model.auth import Call, Credential, Placeholder
from resthound.model.http import Headers
from resthound.net.fields import to_bytes

# Enough for two runs never to choose the same name.
_RANDOM_LETTERS = 10


def invented(placeholders: Iterable[Placeholder], random: Random) -> dict[str, str]:
    values = {}
    for placeholder in placeholders:
        fixed = len(placeholder.prefix + placeholder.postfix)
        length = max(placeholder.min_length, fixed + _RANDOM_LETTERS)
        letters = random.choices(string.ascii_lowercase, k=min(length, placeholder.max_length or length) - fixed)
        values[placeholder.text] = placeholder.prefix + "".join(letters) + placeholder.postfix
    return values


def with_values(credential: Credential, values: Mapping[str, str]) -> Credential:
    if login := credential.login:
        before = tuple(replace(step, call=filled(step.call, values)) for step in login.before)
        login = replace(login, calls=tuple(filled(call, values) for call in login.calls), before=before)
    return replace(
        credential,
        headers=_filled_headers(credential.headers, values),
        login=login,
        signup=credential.signup and filled(credential.signup, values),
    )


def filled(call: Call, values: Mapping[str, str]) -> Call:
    url = _filled(to_bytes(call.url), values).decode(errors="replace")
    return Call(call.method, url, _filled_headers(call.headers, values), _filled(call.body, values))


def _filled_headers(headers: Headers, values: Mapping[str, str]) -> Headers:
    return tuple((name, _filled_header(value, values)) for name, value in headers)


def _filled_header(value: bytes, values: Mapping[str, str]) -> bytes:
    if value.lower().startswith(b"basic "):
        with suppress(ValueError):
            return value[:6] + b64encode(_filled(b64decode(value[6:], validate=True), values))
    return _filled(value, values)


def _filled(data: bytes, values: Mapping[str, str]) -> bytes:
    for placeholder, value in values.items():
        text, fresh = to_bytes(placeholder), to_bytes(value)
        data = data.replace(text, fresh).replace(quote_plus(text).encode(), quote_plus(fresh).encode())
    return data
