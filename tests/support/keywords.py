"""Writes src/resthound/keywords.py from the settings: `make keywords`."""

from pathlib import Path

from resthound.settings.coverage import MeasureSettings
from resthound.settings.declaring import Group, settings_of
from resthound.settings.demo import DemoSettings
from resthound.settings.faults import FaultsSettings
from resthound.settings.importing import ImportSettings
from resthound.settings.inspecting import InspectSettings
from resthound.settings.pairs import JudgeSettings, SampleSettings, ScoreSettings
from resthound.settings.recording import RecordSettings
from resthound.settings.replaying import ReplaySettings
from resthound.settings.reporting import ReportSettings
from resthound.settings.testing import TestSettings

FILE = Path(__file__).parents[2] / "src" / "resthound" / "keywords.py"
DECLARATIONS = {
    "test": TestSettings,
    "replay": ReplaySettings,
    "record": RecordSettings,
    "import": ImportSettings,
    "inspect": InspectSettings,
    "faults": FaultsSettings,
    "coverage": MeasureSettings,
    "report": ReportSettings,
    "pairs sample": SampleSettings,
    "pairs judge": JudgeSettings,
    "pairs score": ScoreSettings,
    "demo": DemoSettings,
}
_HEAD = '''"""The API's keywords, for editors and type checkers. `make keywords` writes this from the settings."""

import os
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any, TypeAlias, TypedDict

File: TypeAlias = str | os.PathLike[str]
'''


def _hint(setting):
    flag = setting.flag
    if flag.python_only or (flag.parse and not setting.many and flag.metavar not in ("TIME", "N|auto", "N/s")):
        return "Any"
    one = "File" if setting.names_file or flag.trailing else setting.kind.__name__
    if flag.parse:
        one = "str | float | timedelta" if flag.metavar == "TIME" else "str | float"
    pairs = " | Mapping[str, Any]" if ": " in flag.metavar or "=" in flag.metavar else ""
    return f"{one} | Iterable[{one}]{pairs} | None" if setting.many else f"{one} | None"


def source():
    parts = [_HEAD]
    for declaration in DECLARATIONS.values():
        settings = settings_of(Group(declaration))
        hints = {name: _hint(each) for name, each in settings.items() if not each.flag.positional}
        lines = (
            f"    {name}: {hint}\n" for name, hint in {**hints, "config": "File | None", "api": "str | None"}.items()
        )
        parts.append(
            f"class {declaration.__name__.removesuffix('Settings')}(TypedDict, total=False):\n{''.join(lines)}"
        )
    return "\n\n".join(parts)


if __name__ == "__main__":
    FILE.write_text(source())
