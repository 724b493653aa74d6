import csv
import io
import json

import pytest

from resthound.jobs import pairs
from resthound.lab.pairs.groupings import Pair
from resthound.lab.pairs.labels import read_sheet
from resthound.model.errors import UsageError
from resthound.summary.settings import AnalysisSettings
from tests.support.cli import resthound
from tests.support.failures import hop
from tests.support.reports import experiment_folder
from tests.support.traffic import exchange, recording_of, span, trace_id_of

SERVICES = ("stock", "orders")


@pytest.fixture
def recording(tmp_path):
    """Twelve failures that look alike, of two faults. The last two are untraced."""
    spans, truth = [], tmp_path / "artifacts" / "planted-all.jsonl"
    for number in range(1, 11):
        spans += [span(number, "g", None, "gateway", 500), *hop(number, "s", "g", "gateway", SERVICES[number % 2], 500)]
    truth.parent.mkdir()
    truth.write_text("".join(json.dumps({"trace_id": trace_id_of(n), "fault": n % 2}) + "\n" for n in range(1, 11)))
    return recording_of(tmp_path / "=run.rec", [exchange(n, "@GET /a", 500, "=1+1") for n in range(1, 13)], spans=spans)


def rows_of(sheet):
    return list(csv.DictReader(io.StringIO(sheet.read_text(encoding="utf-8-sig"))))


def test_sample_label_and_score(recording, tmp_path):
    sheet = tmp_path / "pairs.csv"
    resthound("pairs", "sample", recording, "-o", sheet)
    rows = rows_of(sheet)
    assert len({(row["first"], row["second"]) for row in rows}) == 20
    assert all(int(row["second"]) <= 10 for row in rows[15:])
    assert not any(cell.startswith(("=", "@")) for row in rows for cell in row.values())

    labels = ["Distinct" if (int(row["first"]) + int(row["second"])) % 2 else "duplicate" for row in rows]
    labelled = [
        ";".join((label, row["run"], row["first"], row["second"])) for label, row in zip(labels, rows, strict=True)
    ]
    sheet.write_text("\r\n".join(["Label;Run;First;Second", *labelled, ";;;"]), encoding="utf-16")
    scores = pairs.score([sheet], [], AnalysisSettings())
    assert scores["label_sets"][str(sheet)]["traced"]["origin"]["accuracy"] == 1
    assert scores["agreement"][0]["kappa"] == 1
    everything = scores["all_pairs"]
    assert (everything["origin"]["accuracy"], everything["payload_only"]["accuracy"]) == (1, 20 / 45)
    assert (everything["origin"]["merges_per_fault"], everything["payload_only"]["merges_per_fault"]) == (0, 1)
    assert "McNemar" in resthound("pairs", "score", sheet).stdout


def test_a_sheet_is_repeatable_and_not_overwritten(recording, tmp_path):
    for name in "ab":
        assert pairs.sample([recording], tmp_path / name, AnalysisSettings(), random=100) == 66
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    with pytest.raises(UsageError, match="--force"):
        pairs.sample([recording], tmp_path / "a", AnalysisSettings())


@pytest.mark.parametrize(
    "data",
    [
        "label,run,first,second\nduplicate,é.rec,3,1204\n".encode("cp1252"),
        'sep=;\r\nSecond; first ;notes;RUN;label\r\n1.204;3,0;"a;\nb";é.rec; TRUE \r\n'.encode("utf-8-sig"),
        "Table 1\rlabel\trun\tfirst\tsecond\r\ryes\té.rec\t1,204\t3.0\r".encode("utf-16"),
    ],
)
def test_sheets_as_spreadsheets_save_them(data):
    assert read_sheet(data, "sheet") == {Pair("é.rec", 3, 1204): True}


@pytest.mark.parametrize(
    ("rows", "complaint"),
    [("maybe,r,1,2", "row 2: 'maybe'"), ("yes,r,one,2", "row 2: 'one'"), ("yes,r,1,2\nno,r,2,1", "row 3: an earlier")],
)
def test_a_bad_row_is_named(rows, complaint):
    with pytest.raises(UsageError, match=complaint):
        read_sheet(f"label,run,first,second\n{rows}".encode(), "sheet")


def test_a_failed_run_that_left_half_a_recording_is_passed_over(tmp_path):
    folder = experiment_folder(tmp_path / "e", {("a", "s"): [{"faults": 2}, None]})
    (folder / "runs" / "a@s.2" / "recording.rec").touch()
    assert pairs.sample([folder], tmp_path / "pairs.csv", AnalysisSettings()) == 1
