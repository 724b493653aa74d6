"""A public import path. The settings are declared in `resthound.settings`."""

from resthound.settings.access import AccessSettings, OAuth2Client

__all__ = ["AccessSettings", "OAuth2Client"]
