import csv
import io
import json
import re
import subprocess
import sys
from html.parser import HTMLParser
from importlib.resources import files
from xml.etree import ElementTree

import jsonschema_rs
import pytest
from markdown_it import MarkdownIt
from rich.console import Console

from resthound.jobs.analysis import AnalysisSettings, analyse
from resthound.jobs.reporting import SUFFIXES
from resthound.model.errors import UsageError
from resthound.report.terminal import print_summary
from resthound.spec.documents import parse_document
from resthound.store.reader import Recording
from tests.support.har import read_har
from tests.support.reports import PETS, assert_fits_our_schema, reported
from tests.support.traffic import exchange, recording_of

CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def tags_of(markup):
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(markup)
    return tags


def printed(path, **options):
    console = Console(file=io.StringIO(), width=40, **options)
    with Recording(path) as recording:
        print_summary(analyse(path), recording, console)
    return console.file.getvalue()


def test_json(pets, tmp_path):
    document = json.loads(reported(pets, "json", tmp_path))
    assert_fits_our_schema(document)
    assert document["verdict"] == "3 faults found: 1 in the target, 1 downstream in stock, 1 of unknown origin."
    stock = document["faults"][0]
    assert (stock["service"], stock["exchanges"], [step["exchange"] for step in stock["case"]]) == (
        "stock",
        [3, 4],
        [4],
    )


@pytest.mark.parametrize(("status", "verdict"), [(200, "No faults found."), (401, "so little was tested.")])
def test_finding_nothing_is_a_pass_only_if_something_worked(status, verdict, tmp_path):
    assert verdict in printed(recording_of(tmp_path / "r.rec", [exchange(1, "GET /", status)]))


def test_a_baseline_passes_the_build(pets, tmp_path):
    settings = AnalysisSettings(baseline=frozenset(fault.id for fault in analyse(pets).faults))
    assert json.loads(reported(pets, "json", tmp_path, settings=settings))["passed"] is True
    assert ElementTree.fromstring(reported(pets, "junit", tmp_path, settings=settings)).get("failures") == "0"


def test_junit_fails_the_operations_with_faults(pets, tmp_path):
    suites = ElementTree.fromstring(reported(pets, "junit", tmp_path))
    assert [suites.get(name) for name in ("tests", "failures", "skipped")] == ["5", "4", "1"]
    assert "curl http://127.0.0.1:9/v1/pets" in suites.find(".//testcase[@name='GET /pets']/failure").text


def test_sarif_points_at_the_operations_line(pets, tmp_path):
    results = json.loads(reported(pets, "sarif", tmp_path))["runs"][0]["results"]
    lines = [result["locations"][0]["physicalLocation"]["region"]["startLine"] for result in results]
    assert [PETS.split("\n")[line - 1].strip() for line in lines] == ["get:", "post:", "delete:", "get:"]
    assert [result["level"] for result in results] == ["error", "error", "error", "warning"]


@pytest.mark.parametrize("name", ["pets", "hostile"])
def test_wfc_fits_the_published_schema_and_names_real_tests(name, request, tmp_path):
    published = files("webfuzzing_commons") / "data"
    document = json.loads(reported(request.getfixturevalue(name), "wfc", tmp_path, "wfc.json"))
    jsonschema_rs.validate(parse_document((published / "report.yaml").read_bytes(), "schema"), document)
    codes = {each["id"]: each["code"] for each in json.loads((published / "fault_categories.json").read_text())}
    tests = {test["id"]: test for test in document["testCases"]}
    assert document["faults"]["foundFaults"]
    for found in document["faults"]["foundFaults"]:
        category, test = found["faultCategories"][0], tests[found["testCaseId"]]
        assert codes.get(category["id"], 900) == min(category["code"], 900)
        assert found["operationId"] in document["problemDetails"]["rest"]["endpointIds"]
        lines = (tmp_path / test["filePath"]).read_text().split("\n")[test["startLine"] - 1 : test["endLine"]]
        assert f"def {test['name']}(api):" in lines[:2]
        assert lines[-1].startswith("    assert")


def test_wfc_keeps_the_users_own_test_file(pets, tmp_path):
    (tmp_path / "test_api.py").write_text("mine")
    with pytest.raises(UsageError, match="would replace"):
        reported(pets, "wfc", tmp_path, "api.json")
    assert (tmp_path / "test_api.py").read_text() == "mine"


def test_har_reads_back(pets, tmp_path):
    def facts(one):
        return one.request.method, one.request.target, one.request.body, one.status, one.response and one.response.body

    read = read_har(reported(pets, "har", tmp_path).encode(), "har")
    with Recording(pets) as recording:
        assert list(map(facts, read)) == list(map(facts, recording.exchanges()))


def test_svg_is_a_sheet_and_a_file_for_each_figure(pets, tmp_path):
    sheet = ElementTree.fromstring(reported(pets, "svg", tmp_path, "all.svg"))
    assert {"gateway", "stock", "1 fault"} <= set(sheet.itertext())
    assert {path.name for path in (tmp_path / "all-figures").iterdir()} == {
        "services.svg",
        "operations_2xx.svg",
        "faults.svg",
    }


@pytest.mark.parametrize("format", SUFFIXES)
def test_every_format_takes_bare_recordings_and_holds_no_secret_or_control(format, pets, hostile, tmp_path):
    empty, bare = recording_of(tmp_path / "empty.rec"), recording_of(tmp_path / "bare.rec", [exchange(1, "GET /", 500)])
    for source in (empty, bare, pets, hostile):
        text = reported(source, format, tmp_path)
        assert text
        assert not CONTROL.search(text)
        assert "s3cret" not in text


@pytest.mark.parametrize("name", ["hostile", "hostile_contest"])
def test_hostile_text_stays_text(name, request, tmp_path):
    source = request.getfixturevalue(name)
    page = tags_of(reported(source, "html", tmp_path))
    assert [tag for tag, _ in page if tag in ("script", "img")] == ["script"]
    assert not [name for _, attributes in page for name in attributes if name.startswith("on")]
    rendered = MarkdownIt().enable("table").render(reported(source, "markdown", tmp_path))
    assert not {tag for tag, _ in tags_of(rendered)} & {"script", "img", "a"}
    assert not [
        each for each in ElementTree.fromstring(reported(source, "svg", tmp_path)).iter() if "script" in each.tag
    ]
    cells = [cell for row in csv.reader(io.StringIO(reported(source, "csv", tmp_path))) for cell in row]
    assert any(cell.startswith("'=cmd") for cell in cells)
    assert not any(cell.startswith(("=", "@")) or CONTROL.search(cell) for cell in cells)


def test_hostile_text_in_junit_and_the_terminal(hostile, tmp_path):
    assert "<script>alert(1)" in "".join(ElementTree.fromstring(reported(hostile, "junit", tmp_path)).itertext())
    assert "\\x1b[31m" in printed(hostile)
    assert not CONTROL.search(printed(hostile))


def test_the_terminal_has_colour_only_where_it_is_wanted(pets):
    assert "\x1b[" in printed(pets, force_terminal=True, no_color=False, color_system="standard")
    plain = printed(pets, force_terminal=True, no_color=True)
    assert plain == printed(pets, force_terminal=False)
    assert """-H Accept: --data-raw '{"name": ""}'\n""" in plain
    assert re.search("GET /vets +no request", plain)


def test_the_terminal_summary_imports_nothing_heavy():
    code = "import sys, resthound.report.terminal; print({'jinja2', 'scipy', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
