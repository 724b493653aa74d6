import json

import pytest

from resthound.jobs.reporting import SUFFIXES, write_report
from resthound.model.errors import UsageError
from tests.support.cli import resthound
from tests.support.reports import experiment_folder, pets_recording


@pytest.fixture
def pets(tmp_path):
    return pets_recording(tmp_path / "pets.rec")


def test_html_goes_beside_the_recording(pets):
    assert resthound("report", pets).stdout == ""
    assert "3 faults found" in pets.with_suffix(".html").read_text()


def test_standard_output_holds_only_the_document(pets):
    flags = ["--format", "json", "-o", "-", "--strategy", "operation_only", "--fail-on", "ignored_auth"]
    document = json.loads(resthound("report", pets, *flags).stdout)
    assert (document["strategy"], document["passed"]) == ("operation_only", True)


def test_an_experiment_keeps_its_strategy_unless_told(tmp_path):
    folder = experiment_folder(tmp_path / "e", {("a", "s"): [{"faults": 3}]}, strategy="operation_only")
    for strategy, faults in ((None, 1), ("origin", 3)):
        write_report(folder, "json", tmp_path / "new" / "e.json", strategy=strategy)
        assert json.loads((tmp_path / "new" / "e.json").read_text())["runs"][0]["faults"] == faults


def test_mistakes_are_named_and_lose_nothing(pets, tmp_path):
    folder, before = experiment_folder(tmp_path / "e", {("a", "s"): [{}]}), pets.read_bytes()
    for source, format, out, message in [
        (pets, "sarrif", None, "did you mean 'sarif'"),
        (pets, "html", pets, "holds recorded results"),
        (pets, "html", tmp_path, "is a folder"),
        (pets, "html", pets / "below.html", "cannot write"),
        (folder, "json", folder / "experiment.json", "holds recorded results"),
        (folder, "junit", None, "for one recording"),
        (tmp_path, "html", None, "not an experiment folder"),
        (tmp_path / "missing.rec", "html", tmp_path / "missing.html", "missing.rec"),
    ]:
        with pytest.raises(UsageError, match=message):
            write_report(source, format, out)
    assert pets.read_bytes() == before
    assert not (tmp_path / "missing.html").exists()


@pytest.mark.parametrize("format", SUFFIXES)
def test_a_report_replaces_an_earlier_one_but_no_file_of_the_users(pets, tmp_path, format):
    sources = [pets]
    if format in ("html", "json", "csv", "markdown", "svg"):
        sources.append(experiment_folder(tmp_path / "e", {("a", "s"): [{}]}))
    out = tmp_path / "mine"
    out.write_text("import resthound\n")
    with pytest.raises(UsageError, match="--force"):
        write_report(pets, format, out)
    assert out.read_text() == "import resthound\n"
    write_report(pets, format, out, force=True)
    for source in (*sources, pets):
        write_report(source, format, out)
    out.write_text("")
    write_report(pets, format, out)
    assert out.stat().st_size


def test_a_tool_that_kept_ending_early_is_pointed_out(tmp_path):
    folder = experiment_folder(tmp_path / "e", {("a", "s"): [{}], ("b", "s"): [{}]}, starts={"a": 1, "b": 7})
    write_report(folder, "markdown", tmp_path / "e.md")
    cautions = [line for line in (tmp_path / "e.md").read_text().splitlines() if "before its budget" in line]
    assert [line.partition(".")[0] for line in cautions] == [
        "> b ended before its budget, and was started 7 times a run"
    ]
