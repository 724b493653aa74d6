"""Where downloads, environments and a model's replies are kept between runs."""

import os
import sys
from pathlib import Path


def cache_folder() -> Path:
    if chosen := os.environ.get("RESTHOUND_CACHE"):
        return Path(chosen).expanduser().absolute()
    usual = Path.home() / ("Library/Caches" if sys.platform == "darwin" else ".cache")
    return Path(os.environ.get("XDG_CACHE_HOME") or usual) / "resthound"
