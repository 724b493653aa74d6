"""A spec's regular expressions as ECMA-262, mending the habits of other dialects where their meaning is plain."""

import re
from functools import lru_cache

import regress

_LENGTH_LIMIT = 20_000
_JAVA_CLASSES = {
    "Alnum": "A-Za-z0-9",
    "Alpha": "A-Za-z",
    "Blank": r" \t",
    "Digit": "0-9",
    "Graph": "!-~",
    "Lower": "a-z",
    "Print": " -~",
    "Punct": r"!-/:-@\[-`\{-~",
    "Space": r"\s",
    "Upper": "A-Z",
    "XDigit": "0-9A-Fa-f",
}
_POSIX_CLASSES = {f"[:{name.lower()}:]": members for name, members in _JAVA_CLASSES.items()}
_CLASSES = _POSIX_CLASSES | {rf"\p{{{name}}}": members for name, members in _JAVA_CLASSES.items()}
_OUTSIDE_CLASS = {r"\A": "^", r"\Z": "$", r"\z": "$", "(?P<": "(?<", "(?>": "(?:", r"\-": "-"}
_OUTSIDE_CLASS |= {"++": "+", "*+": "*", "?+": "?", "[^]": r"[\s\S]"}
_TOKEN = re.compile(r"\\[pP](?:\{\w+\}|[CLMNPSZ])|\\.|\[:[a-z]+:\]|\[\^\]|\(\?P<|\(\?>|[+*?]\+|.", re.DOTALL)


@lru_cache(maxsize=4096)
def ecma_pattern(pattern: str) -> str | None:
    """The pattern, or its equivalent in ECMA-262; None if it cannot be read."""
    if len(pattern) > _LENGTH_LIMIT:
        return None
    if literal := re.fullmatch(r"/(\^.*|.*\$)/([gimsu]*)", pattern):
        modes = "".join(mode for mode in "ims" if mode in literal[2])
        pattern = f"(?{modes}){literal[1]}" if modes else literal[1]
    if flags := re.match(r"(\^?)\(\?([ims]+)\)", pattern):
        pattern = f"(?{flags[2]}:{flags[1]}{pattern[flags.end() :]})"
    pattern = _translated(pattern)
    try:
        # Without the u flag, a property escape would be read as plain letters.
        regress.Regex(pattern, "u" if re.search(r"\\[pPu]\{", pattern) else "")
    except (regress.RegressError, ValueError):
        return None
    return pattern


def _translated(pattern: str) -> str:
    parts: list[str] = []
    in_class = False
    for token in _TOKEN.findall(pattern):
        if token in _CLASSES and (in_class or token not in _POSIX_CLASSES):
            token = _CLASSES[token] if in_class else f"[{_CLASSES[token]}]"
        elif len(token) == 3 and token.startswith((r"\p", r"\P")):
            token = f"{token[:2]}{{{token[2]}}}"
        elif token in ("[", "]"):
            token, in_class = (r"\[" if in_class and token == "[" else token), token == "["
        elif len(token) == 2 and token[0] == "\\" and token[1] in "_ !\"#%&',:;<=>@`~":
            token = token[1]  # a needless escape, which the u flag forbids
        elif not in_class:
            token = _OUTSIDE_CLASS.get(token, token)
        elif token == "-" and parts[-1] in (r"\w", r"\d", r"\s"):
            token = r"\-"
        parts.append(token)
    return "".join(parts)
