"""The settings of `demo`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from resthound.settings.declaring import Flag


@dataclass(frozen=True, slots=True)
class DemoSettings:
    out: Annotated[Path, Flag("DIR", "The folder for the results.")] = Path("resthound-demo")
