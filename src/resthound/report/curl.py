"""A recorded request as one line for a POSIX shell."""

import re
import shlex
from collections.abc import Iterable, Iterator

from resthound.model.http import Request
from resthound.report.placeholders import lasting_headers, split_masked
from resthound.store.secrets import MASK

# Linux refuses an argument of 128 KiB, so a longer body goes through the shell's own printf.
_LONGEST_ARGUMENT = 100_000
# curl sends such a target as it stands in the URL.
_PLAIN_TARGET = re.compile(rb"/[!\"$-~]*")
_DOT_SEGMENT = re.compile(rb"/(\.|%2e){1,2}(/|\?|$)", re.IGNORECASE)
_NAMED_ESCAPES = {"\\": "\\\\", "%": "%%", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_VARIABLE = re.compile(rf'"\$({MASK}_\w+)"')
_SHELL_ORIGIN = '"$ORIGIN"'


def curl(request: Request, origin: str | None, user: str = "") -> str:
    """Sends the recorded method, target, headers and body. Without an origin, the line takes it from $ORIGIN."""
    words = ["curl", *_method(request), *_address(request.target, origin, user), *_headers(request, user)]
    if not request.body:
        return " ".join(words)
    if _is_legible(request.body) and len(request.body) <= _LONGEST_ARGUMENT:
        return " ".join([*words, "--data-raw", _word(request.body)])
    return " ".join([_printf(request.body), "|", *words, "--data-binary", "@-"])


def variables_in(commands: Iterable[str]) -> list[str]:
    """Those that stand for masked secrets."""
    return sorted({name for command in commands for name in _VARIABLE.findall(command)})


def _method(request: Request) -> list[str]:
    if request.method == "HEAD":
        # curl waits for a body after `-X HEAD`, and `--head` can send none.
        return ["-X", "HEAD", "-H", "'Connection: close'"] if request.body else ["--head"]
    return [] if request.method == "GET" and not request.body else ["-X", _word(_bytes(request.method))]


def _address(target: bytes, origin: str | None, user: str) -> list[str]:
    def url(path: bytes) -> str:
        return _word(_bytes(origin) + path, user=user) if origin else _SHELL_ORIGIN + _word(path, user=user)

    if not _PLAIN_TARGET.fullmatch(target):
        return [url(b"/"), "--request-target", _word(target, user=user)]
    globs = ["--globoff"] if re.search(rb"[\[\]{}]", target) else []
    return [*globs, *(["--path-as-is"] if _DOT_SEGMENT.search(target) else []), url(target)]


def _headers(request: Request, user: str) -> Iterator[str]:
    for name, value in lasting_headers(request):
        # A leading @ would make curl read a file, and no header name holds one.
        line = name.lstrip(b"@") + (b": " + value if value.strip() else b";")
        yield f"-H {_word(line, name.decode('latin-1'), user)}"
    if request.header("accept") is None:
        yield "-H Accept:"
    if request.body and request.header("content-type") is None:
        yield "-H Content-Type:"
    if not request.body and request.header("content-length") == "0":
        yield "-H 'Content-Length: 0'"
    if re.search("gzip|deflate", request.header("accept-encoding") or ""):
        yield "--compressed"


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")


def _is_legible(data: bytes) -> bool:
    return data.decode(errors="surrogateescape").isprintable()


def _word(data: bytes, name: str = "value", user: str = "") -> str:
    if not _is_legible(data):
        return f'"$({_printf(data, name, user)})"'
    parts = split_masked(data, name, user)
    return "".join(f'"${part}"' if isinstance(part, str) else shlex.quote(part.decode()) for part in parts) or "''"


def _printf(data: bytes, name: str = "value", user: str = "") -> str:
    parts = split_masked(data, name, user)
    pattern = "".join("%s" if isinstance(part, str) else _escaped(part) for part in parts)
    pattern = re.sub("^-", r"\\055", pattern)
    return " ".join([f"printf '{pattern}'", *(f'"${part}"' for part in parts if isinstance(part, str))])


def _escaped(data: bytes) -> str:
    def spelled(character: str) -> str:
        if character.isprintable() and character not in "'!`":
            return _NAMED_ESCAPES.get(character, character)
        octal = "".join(f"\\{byte:03o}" for byte in character.encode(errors="surrogateescape"))
        return _NAMED_ESCAPES.get(character, octal)

    return "".join(map(spelled, data.decode(errors="surrogateescape")))
