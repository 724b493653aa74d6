"""Language models and hints."""

import math
from pathlib import Path
from typing import Annotated, TypeAlias

from resthound.model.advice import AdviceSettings, ModelAccess
from resthound.model.errors import UsageError
from resthound.settings.declaring import Flag, Group
from resthound.settings.values import seconds, seconds_or_zero

PANEL = "Language model"
_DEFAULTS = AdviceSettings()


def _prices(value: str | tuple[float, float]) -> tuple[float, float]:
    try:
        price_in, price_out = map(float, value.split(",") if isinstance(value, str) else value)
    except (TypeError, ValueError):
        price_in = price_out = math.nan
    if not (0 <= price_in < math.inf and 0 <= price_out < math.inf):
        raise UsageError(f"--llm-price {value!r} is not two prices", hint="write 0.15,0.60 for tokens in and out")
    return price_in, price_out


def _model_access(
    *,
    llm_url: Annotated[str | None, Flag("URL", "An OpenAI-compatible server: http://localhost:11434/v1.")] = None,
    llm_key_env: Annotated[
        str | None, Flag("NAME", "The environment variable with its key. By default, RESTHOUND_LLM_KEY.")
    ] = None,
    llm_max_tokens: Annotated[int, Flag("N", "Use at most N tokens.", least=0)] = _DEFAULTS.access.max_tokens,
    llm_price: Annotated[
        tuple[float, float] | None, Flag("IN,OUT", "The prices of a million tokens: 0.15,0.60.", parse=_prices)
    ] = None,
    llm_max_cost: Annotated[float | None, Flag("AMOUNT", "Spend at most this, at those prices.", least=0)] = None,
    llm_timeout: Annotated[
        float, Flag("TIME", "How long one reply may take.", parse=seconds)
    ] = _DEFAULTS.access.timeout,
    llm_parallel: Annotated[int, Flag("N", "Questions in flight at once.", least=1)] = _DEFAULTS.access.parallel,
    llm_cache: Annotated[Path | None, Flag("DIR", "Keep replies here, not in Resthound's cache folder.")] = None,
    llm_effort: Annotated[
        str | None, Flag("LEVEL", "How hard a thinking model thinks: none, low, medium or high.")
    ] = None,
) -> ModelAccess:
    return ModelAccess(
        llm_url, llm_key_env, llm_max_tokens, llm_max_cost, llm_price, llm_timeout, llm_parallel, llm_cache, llm_effort
    )


Models: TypeAlias = Annotated[ModelAccess, Group(_model_access, panel=PANEL)]


def _advice(
    *,
    llm_model: Annotated[str | None, Flag("NAME", "Ask this model for dependencies, rules and test data.")] = None,
    llm_context: Annotated[int, Flag("N", "The tokens that the model can hold.")] = _DEFAULTS.context,
    llm_wait: Annotated[
        float, Flag("TIME", "Wait up to this long for advice before the first request.", parse=seconds_or_zero)
    ] = 0,
    hints: Annotated[tuple[Path, ...], Flag("FILE", "Take advice from this file. It needs no model.")] = (),
    save_hints: Annotated[Path | None, Flag("FILE", "Write the advice that was taken to this file.")] = None,
    force: Annotated[bool, Flag("", "Replace the file of --save-hints if it exists.")] = False,
    llm: Models,
) -> AdviceSettings:
    return AdviceSettings(llm_model, llm, llm_context, llm_wait, hints, save_hints, force)


AdvisedRun: TypeAlias = Annotated[AdviceSettings, Group(_advice, panel=PANEL)]
Advised: TypeAlias = Annotated[AdviceSettings, Group(_advice, panel=PANEL, without=("llm_wait",))]
