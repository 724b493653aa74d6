"""Compares names by meaning. Needs the `embeddings` extra."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from resthound.model.errors import UsageError
from resthound.spec.names import Words
from resthound.tester.graph.graph import Ranker
from resthound.tester.graph.semantic import Similarity


@cache
def _model() -> Any:
    try:
        import wordllama
    except ImportError:
        raise UsageError("embeddings are not installed", hint="install Resthound with its [embeddings] extra") from None
    # The weights ship inside the package.
    return wordllama.WordLlama.load(cache_dir=Path(wordllama.__file__).parent, disable_download=True)


def load_ranker() -> Ranker:
    """For inputs that match nothing by spelling."""
    model = _model()

    def rank(word: str, candidates: Sequence[str]) -> list[str]:
        return sorted(candidates, key=lambda candidate: -model.similarity(word, candidate))

    return rank


def load_similarity() -> Similarity:
    """The cosine of two names, each the mean of its words' vectors, as in AutoRestTest."""
    model = _model()

    @cache
    def vector(name: Words) -> Any:
        # Each word weighs the same. By the model's own lengths `pet` would drown the `id` of `petId`.
        total = model.embed(list(name), norm=True).sum(axis=0)
        return total / (total @ total) ** 0.5

    return lambda one, other: float(vector(one) @ vector(other))
