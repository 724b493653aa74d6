"""The cause of one failure, from the best evidence at hand, as a key that is the same in any run of any tool."""

import hashlib
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from resthound.model.http import Exchange, NoResponse, Request
from resthound.model.text import one_line
from resthound.model.traces import Span, Thrown
from resthound.model.trees import Tree
from resthound.triage.attribution import RELAYED, Blame, blame
from resthound.triage.bodies import Said, read_body, read_text
from resthound.triage.provocations import broken_envelope, sent_values
from resthound.triage.stacks import EXCEPTION_NAME, Frame, Owner, Stack, parse_stack
from resthound.triage.templates import Template, template_of, without_words

# Part of every fault's id. A change that gives some faults other ids belongs in `former`, so that baselines still hold.
ALGORITHM = 1

_LONGEST_STACK = 8000
_MOST_FRAMES = 4
# Code that all sorts of work passes through. Its frames say little, so the frame that called it counts too.
_PLUMBING = re.compile(
    r"(?i)(.*\.)?_*(execute|exec|query|fetch(_?(one|all))?|call|send|request|invoke|wrapper|wrapped|dispatch|"
    r"do_?filter\w*|.*middleware.*|servehttp|intercept|around|raise_for_status)(async)?_*"
)
_PLUMBING_FILE = re.compile(r"(?i)(db|database|http_?client)\.\w+")
# One statement that parses text raises any of these kinds of ValueError, depending on the text.
_VALUE_ERRORS = re.compile(r"^(binascii\.Error|Unicode\w*Error|[\w.]*JSONDecodeError)$")
_TYPED_COLUMN = re.compile(r'(column "\w+) [^"]+"')  # H2 quotes its whole definition, which would be taken for data
_DATABASE_ERROR = re.compile(r"(?i)sql|integrity|operational|database|constraint|psycopg|mongo|dberror|queryfailed")


StackReader = Callable[[str], Stack | None]


class Basis(StrEnum):
    """Kinds of evidence, best first."""

    RULE = "rule"
    STACK = "stack"
    MESSAGE = "message"
    TRACE = "trace"
    REQUEST = "request"
    CHECK = "check"


@dataclass(frozen=True, slots=True)
class Cause:
    basis: Basis
    key: str  # the service is added when faults are formed, and so is the operation for Basis.REQUEST
    title: str
    because: str
    variants: frozenset[str] = frozenset()  # see `Template`
    stack: str = field(default="", compare=False)
    said: Template | None = None  # the message, which ends the title and, unless a statement says more, the key
    thrown: str = ""  # the exception's type
    otherwise: "Cause | None" = None  # of Basis.MESSAGE: the cause if the message turns out to say nothing
    site: str = ""  # the line that threw, where the key has the message only for want of the statement's text
    wording: str = field(default="", compare=False)  # the message as this failure gave it


def without_varying(cause: Cause, words: Collection[str]) -> Cause:
    """The cause once these words of its message are known to be no part of it."""
    if cause.said is None or not any(word in words for word in cause.said.key.split()):
        return cause
    old, new = cause.said, without_words(cause.said, words)
    otherwise = cause.otherwise and without_varying(cause.otherwise, words)
    if otherwise and not new.telling:
        return otherwise
    key = cause.key
    if key.endswith(old.key):
        key = key.removesuffix(old.key) + (new.key if new.specific or cause.basis is Basis.STACK else "")
    variants = frozenset(" ".join(word for word in one.split(" ") if word not in words) for one in cause.variants)
    title = cause.title.replace(old.text, new.text)
    return replace(cause, key=key, title=title, variants=variants, said=new, otherwise=otherwise)


def fingerprint(*parts: object) -> str:
    text = "\x1f".join(map(str, (ALGORITHM, *parts)))
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:12]


def operation_or_path(request: Request, operation_key: str | None) -> str:
    """A request that matches no operation stands for its method and its path, less what look like ids."""
    segments = [part if re.fullmatch(r"[a-z][a-z_-]{2,30}|v\d|", part) else "{}" for part in request.path.split("/")]
    return operation_key or f"{request.method} {'/'.join(segments[:8])}"


def quick_cause(
    exchange: Exchange, operation_key: str | None, trace: Sequence[Span] = (), logged: Thrown | None = None
) -> str:
    """A key for one 5xx or missing response, as `origin` would group it if it were the only failure."""
    blamed = blame(exchange, Tree(trace), None)
    cause = cause_of(exchange, replace(blamed, thrown=logged) if logged else blamed)
    scope: object = None
    if cause.basis is Basis.REQUEST:
        scope = max(broken_envelope(exchange.request), default=operation_or_path(exchange.request, operation_key))
    return fingerprint(blamed.service, cause.basis, cause.key, scope)


def cause_of(exchange: Exchange, blamed: Blame, read_stack: StackReader = parse_stack) -> Cause:
    if blamed.silent:
        return _from_trace(blamed, None)
    response = exchange.response
    said = read_body(response) if response and response.status >= 500 else Said()
    thrown = blamed.thrown or Thrown()
    stack, text = _best_stack(thrown, said, read_stack)
    if stack and stack.message == "null":  # as Logback writes an exception that has no message
        stack = replace(stack, message="")
    # Behind a traced service, a caller's account of the failed call is about the route taken, not the cause.
    kinds = [stack.type] if stack else EXCEPTION_NAME.findall(said.message[:1000])
    relayed = blamed.deep and not thrown.stack and any(map(RELAYED.search, kinds))
    values = sent_values(exchange.request) if stack or said.message or blamed.thrown else []
    if stack and not relayed:
        message = _TYPED_COLUMN.sub(r'\1"', read_text(stack.message).message)
        return replace(_from_stack(stack, text, template_of(message, values)), wording=one_line(message))
    messages = [f"{thrown.type}: {thrown.message}".strip(": "), stack.message if stack else said.message]
    own, told = (template_of(message, values) for message in messages)
    template = own if own.specific else told
    if blamed.symptom or blamed.deep:
        otherwise = _from_trace(blamed, template if template.specific else None)
    else:
        otherwise = _from_outcome(exchange, template)
    for template, message in zip((own,) if relayed else (own, told), messages, strict=False):
        if template.telling:
            because = "the same message, once the request's own values, ids and numbers are masked"
            cause = Cause(Basis.MESSAGE, template.key, template.text, because, template.variants, said=template)
            return replace(cause, otherwise=otherwise, wording=one_line(message))
    return replace(otherwise, wording=one_line(messages[0] if own.specific else messages[1]))


def _best_stack(thrown: Thrown, said: Said, read_stack: StackReader) -> tuple[Stack | None, str]:
    if stack := read_stack(thrown.stack):
        if not stack.type or (stack.type == "panic" and not stack.message):
            stack = replace(stack, type=stack.type or thrown.type, message=thrown.message)
        return stack, thrown.stack
    stack = read_stack(said.text)
    if stack and not stack.message and stack.type in ("", "panic"):
        stack = replace(stack, message=said.message)
    return stack, said.text


def _from_stack(stack: Stack, text: str, template: Template) -> Cause:
    frames = _telling_frames(stack.frames)
    top, depth = frames[0], stack.frames.index(frames[0])
    # Line numbers move with every edit, so the failing statement is known by its text or by what it called.
    statement = top.source or (stack.frames[depth - 1].function if depth else "")
    passed_on = _DATABASE_ERROR.search(stack.type) or RELAYED.search(stack.type)
    with_message = not statement or passed_on
    if not statement and not template.key:
        statement = str(top.line)
    place = "|".join((_VALUE_ERRORS.sub("ValueError", stack.type), *map(str, frames), statement, frames[-1].source, ""))
    kind = stack.type.rpartition(".")[2] or "error"
    return Cause(
        Basis.STACK,
        place + (template.key if with_message else ""),
        f"{kind} in {_without_package(top)}" + (f": {template.text}" if template.text else ""),
        f"the same exception, {kind}, at the same place: {' < '.join(map(str, frames))}",
        frozenset(place + variant for variant in template.variants if with_message),
        text if len(text) <= _LONGEST_STACK else f"{text[: _LONGEST_STACK // 2]}\n…\n{text[-_LONGEST_STACK // 2 :]}",
        template,
        kind,
        site=f"{place}{top.line}" if with_message and top.line and not passed_on else "",
    )


def _without_package(frame: Frame) -> Frame:
    is_qualified = frame.file.endswith((".java", ".kt", ".scala", ".cs"))
    return replace(frame, function=".".join(frame.function.split(".")[-2:])) if is_qualified else frame


def _telling_frames(frames: Sequence[Frame]) -> list[Frame]:
    """The innermost frame of the application. Its callers are left out, since one bug may have many."""
    for owner in (Owner.APPLICATION, Owner.PACKAGE):
        own = [frame for frame in frames if frame.owner is owner]
        for position, frame in enumerate(own[:_MOST_FRAMES]):
            if not _PLUMBING.fullmatch(frame.function) and not _PLUMBING_FILE.fullmatch(frame.file):
                return own[: position + 1]
        if own and own[0] is frames[0]:
            return own[:1]
    return [frames[0]]


def _from_trace(blamed: Blame, template: Template | None) -> Cause:
    title = " ".join(filter(None, (blamed.endpoint, blamed.symptom or "fails")))
    key = re.sub(r"\{[^}]*\}", "{}", title) + "|"
    because = "the same service failed in the same way, and neither a stack nor a message says more"
    if template is None:
        return Cause(Basis.TRACE, key, title, because)
    variants = frozenset(key + variant for variant in template.variants)
    return Cause(Basis.TRACE, key + template.key, f"{title}: {template.text}", because, variants, said=template)


def _from_outcome(exchange: Exchange, template: Template) -> Cause:
    outcome = exchange.silence or exchange.outcome
    if isinstance(outcome, NoResponse):
        return Cause(Basis.REQUEST, outcome.reason, f"no response ({outcome.reason})", "there is no response to go by")
    title = f"{outcome.status} {one_line(template.text, 80)}".strip()
    # A generic body differs with the Accept header, not with the cause.
    key = f"{outcome.status}|{template.key if template.specific else ''}"
    return Cause(Basis.REQUEST, key, title, "the response names no cause", said=template if template.specific else None)
