"""Turns the user's settings into chats that share one ledger and one cache."""

import os
from collections.abc import Callable
from pathlib import Path

from resthound.llm.chat import Chat
from resthound.llm.endpoint import Endpoint
from resthound.llm.ledger import Ledger
from resthound.model.advice import ModelAccess
from resthound.model.errors import UsageError

KEY_VARIABLE = "RESTHOUND_LLM_KEY"


class Models:
    def __init__(
        self, access: ModelAccess, cache: Path, redact: Callable[[str], str], warn: Callable[[str], None]
    ) -> None:
        if access.parallel < 1:
            raise UsageError(f"--llm-parallel must be at least 1, not {access.parallel}")
        self._key = os.environ.get(access.key_variable or KEY_VARIABLE, "").strip()
        if access.key_variable and not self._key:
            raise UsageError("the variable that --llm-key-env names is not set", hint="give its name, not the key")
        self._access = access
        self._cache = access.cache or cache
        self._redact = redact
        self.ledger = Ledger(access, warn)

    def chat(self, model: str, url: str | None = None) -> Chat:
        """The key goes only to the usual server, not to one that `url` names."""
        access, where = self._access, url or self._access.url
        if not where:
            raise UsageError(
                f"the model {model} needs a server", hint="add --llm-url, such as http://localhost:11434/v1"
            )
        endpoint = Endpoint(
            where, model, self._key if where == access.url else None, access.timeout, effort=access.effort
        )
        return Chat(endpoint, self.ledger, self._cache, access.parallel, self._redact)
