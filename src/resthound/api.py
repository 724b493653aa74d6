"""The commands as functions. Each flag is a keyword, with underscores for dashes, and is checked alike.

`config=` and `api=` read a settings file, which is never read otherwise. Bad input raises `UsageError`.
"""

import asyncio
import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, Unpack

from resthound import keywords
from resthound.keywords import File
from resthound.model.errors import UsageError
from resthound.net.loop import Worker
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
from resthound.settings.values import by_keyword, converted, from_keywords

if TYPE_CHECKING:
    from resthound.jobs.coverage import Assessed
    from resthound.jobs.importing import Imported
    from resthound.jobs.inspecting import Inspection
    from resthound.jobs.judging import Judged
    from resthound.jobs.recording import Recorded
    from resthound.jobs.replaying import Replayed
    from resthound.jobs.testing import Tested
    from resthound.summary.results import Summary

Settings = TypeVar("Settings")

_say = logging.getLogger("resthound").info


def test(spec: File | None = None, **flags: Unpack[keywords.Test]) -> "Tested":
    """Tests an API, as `resthound test` does. A run that says nothing about the API raises `UsageError`."""
    return _test(_test_settings({"spec": spec, **flags}))


async def test_async(spec: File | None = None, **flags: Unpack[keywords.Test]) -> "Tested":
    """As `test`, while the caller's event loop goes on. An `app` is served on that loop."""
    settings = _test_settings({"spec": spec, **flags})
    if settings.app is not None:
        from resthound.launch.application import OnLoop

        settings = replace(settings, app=OnLoop(settings.app, asyncio.get_running_loop()))
    return await Worker(_test, settings).awaited()


# `from resthound import test` must not give pytest a test to collect.
test.__test__ = test_async.__test__ = False  # type: ignore[attr-defined]


def replay(
    recording: File, faults: str | Iterable[str] | None = None, **flags: Unpack[keywords.Replay]
) -> "list[Replayed]":
    """Sends each fault's case again, as `resthound replay` does."""
    from resthound.jobs import replaying

    return replaying.replay(_settings("replay", ReplaySettings, {"recording": recording, "faults": faults, **flags}))


def record(command: str | Iterable[File] | None = None, **flags: Unpack[keywords.Record]) -> "Recorded":
    """Records the traffic that passes a proxy, as `resthound record` does."""
    from resthound.jobs import recording

    return recording.record(_settings("record", RecordSettings, {"command": command, **flags}), _say)


def import_traffic(source: File, **flags: Unpack[keywords.Import]) -> "Imported":
    """Makes a recording of a HAR file or RESTgym's results, as `resthound import` does."""
    from resthound.jobs import importing

    return importing.import_traffic(**vars(_settings("import", ImportSettings, {"source": source, **flags})))


def inspect(spec: File | None = None, **flags: Unpack[keywords.Inspect]) -> "Inspection":
    """A document's operations, dependencies and warnings, as `resthound inspect` lists them."""
    from resthound.jobs.inspecting import inspect_spec

    return inspect_spec(**vars(_settings("inspect", InspectSettings, {"spec": spec, **flags})), say=_say)


def faults(recording: File, **flags: Unpack[keywords.Faults]) -> "Summary":
    """Groups a recording's failures into faults, as `resthound faults` does."""
    from resthound.jobs.analysis import list_faults

    return list_faults(_settings("faults", FaultsSettings, {"recording": recording, **flags}))


def measure_coverage(recordings: File | Iterable[File], **flags: Unpack[keywords.Measure]) -> "Assessed":
    """How well recordings or HAR files cover the API, as `resthound coverage` shows it."""
    from resthound.jobs.coverage import assess_coverage

    return assess_coverage(_settings("coverage", MeasureSettings, {"recordings": recordings, **flags}))


def write_report(source: File, **flags: Unpack[keywords.Report]) -> Path | None:
    """As `resthound report`. Returns the file, or None if the report went to standard output."""
    from resthound.jobs.reporting import make_report

    return make_report(_settings("report", ReportSettings, {"source": source, **flags}), _say)


def sample_pairs(sources: File | Iterable[File], **flags: Unpack[keywords.Sample]) -> int:
    """Writes a sheet of pairs of failures, as `resthound pairs sample` does. Returns their number."""
    from resthound.jobs.pairs import sample_with

    return sample_with(_settings("pairs sample", SampleSettings, {"sources": sources, **flags}))


def judge_pairs(sheet: File, **flags: Unpack[keywords.Judge]) -> "Judged":
    """Has language models label a sheet, as `resthound pairs judge` does."""
    from resthound.jobs.judging import judge_with

    return judge_with(_settings("pairs judge", JudgeSettings, {"sheet": sheet, **flags}), _say)


def score_pairs(sheets: File | Iterable[File], **flags: Unpack[keywords.Score]) -> dict[str, Any]:
    """The document that `resthound pairs score --json` prints."""
    from resthound.jobs.pairs import score

    settings = _settings("pairs score", ScoreSettings, {"sheets": sheets, **flags})
    return score(settings.sheets, settings.truth, settings.grouping)


def demo(**flags: Unpack[keywords.Demo]) -> Path:
    """Runs the experiment of `resthound demo`. Returns its folder, which `write_report` takes."""
    from resthound.jobs.bench import require_a_deployment
    from resthound.jobs.demo import run_demo

    folder = run_demo(_settings("demo", DemoSettings, flags).out)
    require_a_deployment(folder)
    return folder.path


def _test_settings(given: dict[str, Any]) -> TestSettings:
    if given.get("app") is not None and given.get("url") is None:
        given["url"] = ""
    return _settings("test", TestSettings, given)


def _test(settings: TestSettings) -> "Tested":
    """`assert not result.failing` must not pass after a run that tested nothing."""
    from resthound.jobs.testing import run_tests

    tested = run_tests(settings, _say)
    if tested.interrupted:
        raise KeyboardInterrupt
    if tested.trouble:
        raise UsageError(f"{tested.trouble} (the requests are in {tested.recording})")
    return tested


def _settings(command: str, declaration: Callable[..., Settings], written: Mapping[str, Any]) -> Settings:
    config, api = written.get("config"), written.get("api")
    given = by_keyword(declaration, {name: value for name, value in written.items() if name not in ("config", "api")})
    if config is not None or api is not None:
        given = _with_file(command, declaration, config and str(config), api, given)
    return from_keywords(declaration, given)


def _with_file(
    command: str, declaration: Callable[..., Any], config: str | None, api: str | None, given: Mapping[str, Any]
) -> dict[str, Any]:
    from typer.main import get_command

    from resthound.cli.configurable import values_in_file
    from resthound.cli.main import build_app
    from resthound.cli.settings_file import ACCUMULATING

    known = {setting.key: setting for setting in settings_of(Group(declaration)).values()}
    own = {key: given[setting.keyword] for key, setting in known.items() if setting.keyword in given}
    own |= {key: list(converted(known[key], own[key])) for key in ACCUMULATING if key in own}
    stored = values_in_file(get_command(build_app()), tuple(command.split()), config, api, own)
    own |= {key: stored.get(key, []) + own[key] for key in ACCUMULATING if key in own}
    return {known[key].keyword: value for key, value in (stored | own).items() if key in known}
