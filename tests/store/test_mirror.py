import os

from resthound.model.api import SpecSource
from resthound.store.mirror import PARTIAL, Mirror, rows_after
from resthound.store.reader import Recording
from resthound.store.writer import RecordingWriter
from tests.support.traffic import exchange, recording_of, span


def facts(path):
    with Recording(path) as recording:
        return list(recording.exchanges()), list(recording.spans()), recording.spec, recording.settings


def test_a_mirror_follows_a_recording_whose_exchanges_end_out_of_order(tmp_path):
    source, copy = tmp_path / "source.rec", tmp_path / "copy.rec"
    mirror = Mirror(copy)
    with RecordingWriter(source, settings={"url": "old"}) as writer:
        writer.set_spec(SpecSource("api.json", {"api.json": b"{}"}))
        for numbers in ([2, 5], [1, 6, 4], [3]):
            for number in numbers:
                writer.add_exchange(exchange(number, reply=b"\xff\0"))
                writer.add_spans([span(number)])
            writer.set("url", f"after {numbers}")
            writer.flush()
            assert not mirror.add(rows_after(source, mirror.marks))
            *held, settings = facts(source)
            assert facts(copy) == (*held, settings | {PARTIAL: True})
            assert rows_after(source, mirror.marks) == b""


def test_a_backlog_comes_in_batches_of_bounded_size(tmp_path):
    source = recording_of(tmp_path / "source.rec", [exchange(n, reply=os.urandom(500_000)) for n in range(1, 21)])
    mirror, sizes, more = Mirror(tmp_path / "copy.rec"), [], True
    while more:
        sizes.append(len(batch := rows_after(source, mirror.marks)))
        more = mirror.add(batch)
        facts(tmp_path / "copy.rec")  # no exchange lacks its body
    assert len(sizes) == 3 and max(sizes) < 5 << 20
    assert facts(tmp_path / "copy.rec")[0] == facts(source)[0]
