"""Resthound tests REST APIs across microservices. The Python API is `resthound.jobs`."""

import sys

from resthound.moved import MovedModules

sys.meta_path.insert(0, MovedModules())

__version__ = "0.1.0"
