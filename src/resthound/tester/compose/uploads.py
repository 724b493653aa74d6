"""The value agent's choices for an input that is a file: the user's files, and real ones of the types that may suit."""

from collections.abc import Iterable
from functools import cache

from resthound.model.hints import ANY_INPUT, Named
from resthound.model.http import essence
from resthound.model.slots import BODY, Location
from resthound.spec.file_types import covers, extension_of, type_of_file
from resthound.spec.forms import part_types
from resthound.spec.media import BINARY, TEXT
from resthound.spec.names import squashed, words_in
from resthound.tester import tuning
from resthound.tester.compose.sources import spellings
from resthound.tester.compose.values.files import MAKERS
from resthound.tester.description.forms import Form, Input

_GIVEN = "given "  # and its number


def is_file(form: Form, wanted: Input) -> bool:
    if wanted.slot.location is not Location.BODY or wanted.kind not in ("string", None):
        return False
    if wanted.slot != BODY and not _is_multipart(form):  # JSON cannot hold bytes
        return False
    exact = any(
        each not in ("", "*/*", BINARY) and covers(each, kind) for each in _declared(form, wanted) for kind in MAKERS
    )
    return wanted.schema.get("format") == "binary" or (
        exact and not (form.examples(wanted.slot) or "format" in wanted.schema)
    )


class Files:
    def __init__(self) -> None:
        self._given: list[tuple[Named, str]] = []  # each with its media type

    def extend(self, entries: Iterable[Named]) -> None:
        self._given += [(entry, type_of_file(entry.values[0])) for entry in entries]

    def priors(self, form: Form, wanted: Input, *, real: bool) -> dict[str, float]:
        """A file that the user named for the input is the only choice."""
        operation, declared = form.route.operation, _declared(form, wanted)
        priors: dict[str, float] = {}
        for number, (entry, kind) in enumerate(self._given):
            if entry.name == ANY_INPUT:
                suits = any(covers(each, kind) for each in declared) or kind in (BINARY, TEXT)
                priors |= {f"{_GIVEN}{number}": tuning.GIVEN_FILE_PRIOR} if suits else {}
            elif squashed(entry.name) in spellings(wanted.slot) and entry.operation in (
                None,
                operation.key,
                operation.operation_id,
            ):
                return {f"{_GIVEN}{number}": 1.0}
        said = words_in(f"{wanted.slot.name} {wanted.description[:200]} {operation.summary} {operation.path}")
        for rank, kind in enumerate(MAKERS if real else ()):
            if any(covers(each, kind) for each in declared):
                is_said = extension_of(kind) in said or kind.partition("/")[2] in said
                priors[kind] = tuning.SAID_FILE_PRIOR if is_said else tuning.FILE_PRIOR - tuning.FILE_RANK_COST * rank
        if any(covers(each, TEXT) for each in declared):
            priors[TEXT] = tuning.TEXT_FILE_PRIOR
        return priors

    def contents(self, choice: str, form: Form, wanted: Input) -> list[str]:
        if choice.startswith(_GIVEN):
            return list(self._given[int(choice.removeprefix(_GIVEN))][0].values)
        return [_made(choice)] if choice in MAKERS else [*form.examples(wanted.slot), "A note.\n"]


@cache
def _made(media_type: str) -> str:
    return MAKERS[media_type]().decode(errors="surrogateescape")


def _declared(form: Form, wanted: Input) -> list[str]:
    """The media types that the description gives the input. An empty one stands for any."""
    if wanted.slot == BODY and not _is_multipart(form):
        return [form.media_type or ""]
    rule = form.content.encoding.get(wanted.slot.name, {}) if form.content else {}
    return part_types(rule or {"contentType": wanted.schema.get("contentMediaType")})


def _is_multipart(form: Form) -> bool:
    return essence(form.media_type or "").startswith("multipart/")
