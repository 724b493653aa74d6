"""An exchange and its trace in a few words, for a person or a model to judge."""

from collections.abc import Sequence

from resthound.model.http import Exchange, NoResponse
from resthound.model.traces import Span
from resthound.model.trees import Tree, endpoint, is_served


def describe(exchange: Exchange, trace: Sequence[Span]) -> tuple[str, str, str]:
    """What a judge sees of a failure: its request, its response, and its calls. No strategy's verdict is among it."""
    request, outcome = exchange.request, exchange.outcome
    calls = [
        " ".join((span.service, endpoint(span), str(span.status or span.rpc_status or "")))
        + "".join(f" ({thrown.type}: {thrown.message})" for thrown in span.exceptions)
        for span in Tree(trace).spans
        if is_served(span) or span.error
    ]
    return (
        f"{request.method} {request.target.decode(errors='replace')} {request.text}",
        outcome.reason if isinstance(outcome, NoResponse) else f"{outcome.status} {outcome.text}",
        " > ".join(calls),
    )
