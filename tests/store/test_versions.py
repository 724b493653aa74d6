from pathlib import Path

from resthound.store.reader import Recording
from tests.store import version_1


def test_a_version_1_recording_opens_whole():
    with Recording(Path(__file__).with_name("version-1.rec")) as recording:
        assert (recording.spec, recording.settings) == (version_1.SPEC, version_1.SETTINGS)
        assert (list(recording.exchanges()), dict(recording.steps())) == (version_1.EXCHANGES, version_1.STEPS)
        assert (list(recording.spans()), recording.code_samples()) == (version_1.SPANS, version_1.SAMPLES)
        assert {one.id for one in recording.exchanges() if any(each.error for each in recording.trace(one))} == {2}
