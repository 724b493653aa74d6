"""Resthound tests REST APIs across microservices. The Python API is `resthound.jobs`."""

import sys

from resthound.moved import MovedModules
from resthound.plugins.decorators import before_request, check

__all__ = ["before_request", "check"]

sys.meta_path.insert(0, MovedModules())

__version__ = "0.1.0"
