"""One recorded pytest session. Under xdist each worker keeps a partial recording, and the controller joins them."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from resthound.jobs.suites import Suite, SuiteResult, SuiteSettings
from resthound.model.errors import UsageError
from resthound.model.text import one_line
from resthound.pytest_plugin.clients import tap_clients
from resthound.pytest_plugin.recorder import Recorder

_SHARED = "resthound"


def start(config: pytest.Config) -> None:
    option = config.option
    if option.help or option.collectonly:
        return
    worker = getattr(config, "workerinput", None)
    try:
        shared = worker[_SHARED] if worker else _control(config)
        recorder = Recorder(
            Path(shared["folder"]) / f"{worker['workerid'] if worker else 'main'}.rec",
            url=option.resthound_url,
            redact=option.resthound_redact,
            credentials=shared["credentials"],
        )
    except UsageError as error:
        raise pytest.UsageError(f"resthound: {one_line(str(error), 1000)}") from None
    patches = pytest.MonkeyPatch()
    config.add_cleanup(recorder.close)
    config.add_cleanup(patches.undo)
    tap_clients(recorder, patches)
    config.pluginmanager.register(_TestTracker(recorder))


def _control(config: pytest.Config) -> dict[str, Any]:
    """Starts the session's one controller, and gives what every recorder must know."""
    option = config.option
    out = config.invocation_params.dir / Path(option.resthound).expanduser() if option.resthound else None
    suite = Suite(SuiteSettings(out, option.resthound_spec, option.resthound_url, tuple(option.resthound_fail_under)))
    shared = {"folder": tempfile.mkdtemp(prefix="resthound-"), "credentials": suite.credential_names}
    config.add_cleanup(lambda: shutil.rmtree(str(shared["folder"]), ignore_errors=True))
    config.pluginmanager.register(_Controller(suite, shared))
    return shared


class _TestTracker:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._recorder.start_test(nodeid)

    # Innermost: after session fixtures are torn down, and before xdist reports the worker as finished.
    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_sessionfinish(self) -> Iterator[None]:
        yield
        self._recorder.close()


class _Controller:
    def __init__(self, suite: Suite, shared: dict[str, Any]) -> None:
        self._suite, self._shared = suite, shared
        self._result = SuiteResult("", ())

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[_SHARED] = self._shared

    # Registered before the terminal's reporter, so this runs between the recorder's hook and the summary.
    @pytest.hookimpl(hookwrapper=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Iterator[None]:
        yield
        try:
            self._result = self._suite.finish(sorted(Path(self._shared["folder"]).glob("*.rec")))
        except UsageError as error:
            self._result = SuiteResult("", (one_line(str(error), 1000),))
        if self._result.problems and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        terminalreporter.write_sep("=", "resthound")
        terminalreporter.write(self._result.text)
        for problem in self._result.problems:
            terminalreporter.write_line(f"resthound: {problem}", red=True)
