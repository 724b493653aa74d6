"""A public import path. The settings are declared in `resthound.settings`."""

from resthound.settings.tracing import TraceSettings

__all__ = ["TraceSettings"]
