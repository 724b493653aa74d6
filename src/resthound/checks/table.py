"""Every check, as one entry. The analysis, the reports, replay and `--fail-on` know checks only from here."""

from collections.abc import Iterable, Mapping
from typing import Final

from resthound.checks import (
    access,
    auth,
    availability,
    conformance,
    expectations,
    headers,
    http_rules,
    lifecycle,
    races,
)
from resthound.checks.calls import repetition, retries, side_effects
from resthound.checks.definition import Category, Definition, Kind, Severity
from resthound.checks.listings import kinds as listings
from resthound.checks.writes import lost, partial, read_only
from resthound.model.errors import UsageError, nearest
from resthound.model.faults import Check

_ANSWERED = "assert 0 < response.status < 500, response"
_REFUSED = "assert 400 <= response.status < 500, response"
_WORKS = "assert_works(response)"
_INVALID_RESPONSE = Category(200, "SCHEMA_INVALID_RESPONSE")

_ENTRIES = (
    Definition(
        Check.SERVER_ERROR,
        "Server error",
        "The API answered with a 5xx status.",
        Severity.CRASH,
        Category(121, "HTTP_OTHER_STATUS_5XX"),
        availability.server_error,
        assertion=_ANSWERED,
        in_any_service=True,
    ),
    Definition(
        Check.NO_RESPONSE,
        "No response",
        "The server took a request and gave no HTTP response to it.",
        Severity.CRASH,
        Category(900, "RESTHOUND_NO_RESPONSE"),
        availability.no_response,
        assertion=_ANSWERED,
        in_any_service=True,
    ),
    Definition(
        Check.MASKED_ERROR,
        "Masked error",
        "A service failed behind an answer that was not a 5xx.",
        Severity.MISMATCH,
        Category(901, "RESTHOUND_MASKED_ERROR"),
        None,
        kinds={
            "retried": Kind("A call failed, and worked when it was made again.", severity=Severity.ADVISORY),
            "fallback": Kind("A call failed, and its caller answered without it."),
            "job": Kind("Work that went on after the answer failed.", severity=Severity.WRONG),
            "logged": Kind("A service logged an exception."),
        },
        in_any_service=True,
        needs_traces=True,
    ),
    Definition(
        Check.UNDOCUMENTED_STATUS,
        "Undocumented status",
        "The spec does not list this status.",
        Severity.MISMATCH,
        _INVALID_RESPONSE,
        conformance.judge,
        assertion=conformance.assert_documented_status,
    ),
    Definition(
        Check.WRONG_CONTENT_TYPE,
        "Wrong content type",
        "The spec does not list the response's media type.",
        Severity.MISMATCH,
        _INVALID_RESPONSE,
        conformance.judge,
        assertion=conformance.assert_other_media_type,
    ),
    Definition(
        Check.RESPONSE_SCHEMA,
        "Response breaks its schema",
        "The body or a header does not fit its documented schema.",
        Severity.MISMATCH,
        _INVALID_RESPONSE,
        conformance.judge,
        kinds={
            headers.KIND: Kind(
                "A required header is missing, or one breaks its schema.",
                assertion=headers.assertion,
                judge=headers.judge,
            )
        },
    ),
    Definition(
        Check.USE_AFTER_DELETE,
        "Use after delete",
        "A deleted resource could still be used.",
        Severity.WRONG,
        Category(113, "HTTP_NONWORKING_DELETE"),
        lifecycle.judge,
        assertion=_REFUSED,
    ),
    Definition(
        Check.MISSING_AFTER_CREATE,
        "Missing after create",
        "A resource just created could not be found.",
        Severity.WRONG,
        Category(122, "HTTP_CREATED_RESOURCE_NOT_FOUND"),
        lifecycle.judge,
        assertion=_WORKS,
    ),
    Definition(
        Check.LOST_WRITE,
        "Lost write",
        "An accepted value was not stored, or a write changed a field that it did not name.",
        Severity.WRONG,
        Category(904, "RESTHOUND_LOST_WRITE"),
        lost.VERDICTS.judge,
        kinds={**lost.KINDS, **side_effects.LOST_KINDS},
        by_experiment=True,
    ),
    Definition(
        Check.PARTIAL_WRITE,
        "Partial write",
        "A request was refused or failed, and yet part of it took effect.",
        Severity.WRONG,
        Category(114, "HTTP_SIDE_EFFECTS_FAILED_MODIFICATION"),
        partial.VERDICTS.judge,
        kinds={**partial.KINDS, **side_effects.PARTIAL_KINDS},
        by_experiment=True,
    ),
    Definition(
        Check.READ_ONLY_WRITTEN,
        "Read-only field written",
        "A value sent for a read-only field was stored.",
        Severity.WRONG,
        Category(303, "SECURITY_MASS_ASSIGNMENT"),
        read_only.VERDICTS.judge,
        kinds=read_only.KINDS,
        by_experiment=True,
    ),
    Definition(
        Check.WRONG_LISTING,
        "Wrong listing",
        "A filter, an order or paging gave a wrong list.",
        Severity.WRONG,
        Category(905, "RESTHOUND_WRONG_LISTING"),
        listings.VERDICTS.judge,
        kinds=listings.KINDS,
        by_experiment=True,
    ),
    Definition(
        Check.IGNORED_AUTH,
        "Ignored authentication",
        "A protected operation worked without credentials.",
        Severity.MISMATCH,
        Category(311, "SECURITY_DECLARED_AUTH_NOT_ENFORCED"),
        auth.judge,
        assertion="assert response.status and not response.succeeded, response",
    ),
    Definition(
        Check.DUPLICATE_WRITE,
        "Duplicate write",
        "One request had its effect twice.",
        Severity.WRONG,
        Category(930, "RESTHOUND_DUPLICATE_WRITE"),
        side_effects.judge,
        kinds=side_effects.DUPLICATE_KINDS,
        needs_traces=True,
        by_experiment=True,
    ),
    Definition(
        Check.REPEATED_CALL,
        "Repeated call",
        "The queries or calls of one request grow with the data (N+1).",
        Severity.WRONG,
        Category(931, "RESTHOUND_REPEATED_CALL"),
        repetition.judge,
        finish=repetition.finish,
        needs_traces=True,
        by_experiment=True,
    ),
    Definition(
        Check.RETRY_STORM,
        "Retry storm",
        "One request repeated a failing call many times.",
        Severity.WRONG,
        Category(932, "RESTHOUND_RETRY_STORM"),
        retries.storm,
        needs_traces=True,
    ),
    Definition(
        Check.VALID_REJECTED,
        "Valid input rejected",
        "A request that fits the spec was refused.",
        Severity.ADVISORY,
        Category(207, "SCHEMA_VALID_INPUT_REJECTED"),
        expectations.judge,
        assertion=_WORKS,
    ),
    Definition(
        Check.INVALID_ACCEPTED,
        "Invalid input accepted",
        "A request that breaks the spec was accepted.",
        Severity.ADVISORY,
        Category(206, "SCHEMA_VALIDATION_BYPASS"),
        expectations.judge,
        assertion=_REFUSED,
    ),
    Definition(
        Check.CROSS_USER_ACCESS,
        "Another user's data",
        "One user read, changed or deleted what is private to another.",
        Severity.WRONG,
        Category(306, "SECURITY_WRONG_AUTHORIZATION"),
        access.judge,
        kinds=access.KINDS,
        by_experiment=True,
    ),
    Definition(
        Check.RACE,
        "Race",
        "Requests sent at once ended as no order of them could.",
        Severity.WRONG,
        Category(915, "RESTHOUND_RACE"),
        races.judge,
        kinds=races.KINDS,
        by_experiment=True,
        tries=10,
    ),
    Definition(
        Check.HTTP_RULE,
        "Rule of HTTP broken",
        "A response breaks a rule of HTTP, such as a 405 without Allow.",
        Severity.ADVISORY,
        Category(910, "RESTHOUND_HTTP_RULE"),
        http_rules.judge,
        kinds=http_rules.KINDS,
    ),
)

CHECKS: Final[Mapping[str, Definition]] = {entry.name: entry for entry in _ENTRIES}


def of_severity(*severities: Severity) -> tuple[Check, ...]:
    """As CHECK, or as CHECK:KIND where only that kind has one of them."""
    names = []
    for name, check in CHECKS.items():
        kinds = [f"{name}:{kind}" for kind, each in check.kinds.items() if each.severity in severities]
        names += [name] if check.severity in severities else kinds
    return tuple(map(Check.named, names))


def spelt(name: str) -> str:
    """Equal for the ways to type one check's name."""
    return name.strip().lower().replace("-", "_")


def parse_fail_on(typed: Iterable[str], plugged: Iterable[Definition] = ()) -> tuple[Check, ...]:
    """Each of `typed` is a `Check`, or a list of CHECK, CHECK:KIND, all or none. `plugged` are the user's checks."""
    checks = {spelt(check.name): check for check in (*CHECKS.values(), *plugged)}
    chosen: list[str] = []
    for listed in typed:
        if isinstance(listed, Check):
            chosen.append(listed)
        else:
            chosen += [each for name in listed.split(",") for each in _meant_by(spelt(name), checks)]
    return tuple(map(Check.named, dict.fromkeys(chosen)))


def _meant_by(typed: str, checks: Mapping[str, Definition]) -> list[str]:
    if typed in ("all", "none"):
        return [check.name for check in checks.values() if typed == "all"]
    name, colon, kind = typed.partition(":")
    if name not in checks:
        hint = f"{nearest(name, ['all', 'none', *checks])} (a check of your own needs its --plugin)"
        raise UsageError(f"no check is named {name!r}", hint=hint)
    kinds = checks[name].kinds
    if colon and kind not in kinds:
        raise UsageError(f"{name} has no kind {kind!r}", hint=nearest(kind, kinds) if kinds else "it has no kinds")
    return [checks[name].name + colon + kind]
