import csv
import io
import json
import re
import shutil
from dataclasses import replace
from types import SimpleNamespace
from urllib.parse import unquote

import pytest
from rich.console import Console

from resthound.lab.report import figures, overall, verdicts
from resthound.lab.report.terminal import print_experiment
from resthound.lab.study.discoveries import Discovery, discoveries_of
from resthound.lab.study.runs import summarise_experiment
from resthound.lab.study.whole import Study
from resthound.model.http import Silence
from resthound.store.experiments import ExperimentFolder
from resthound.store.reader import Recording
from resthound.summary.recording import summarise
from tests.support.reports import PETS, assert_fits_our_schema, experiment_folder, reported
from tests.support.traffic import exchange, recording_of


@pytest.fixture(scope="module")
def document(contest, tmp_path_factory):
    return json.loads(reported(contest, "json", tmp_path_factory.mktemp("json")))


def test_the_document_fits_its_schema(document):
    assert_fits_our_schema(document)


def test_effectiveness_averages_the_systems_means_of_valid_runs(document):
    means = {name: each["scores"]["weak"]["estimate"]["mean"] for name, each in document["standings"].items()}
    assert means["faults"] == pytest.approx((1 + 2 / 3) / 2)
    assert (means["operations_2xx"], means["line"], "method" in means) == (2, 25, False)
    assert document["ranking"] == ["strong", "weak"]
    assert (document["health"]["weak"]["valid"], document["health"]["weak"]["planned"]) == (7, 8)
    assert any("Invalid" in caution for caution in document["cautions"])


def test_attribution_sums_over_systems(document):
    totals = {name: each["scores"]["strong"]["total"] for name, each in document["standings"].items()}
    assert (totals["target_faults"], totals["downstream_faults"], totals["faults"]) == (4, 2, 6)
    assert document["downstream_ratio"] == pytest.approx({"strong": 100 / 3, "weak": 0})


def test_the_league_sums_three_z_scores(document):
    assert document["league"]["strong"] == pytest.approx({"fault_detection": 1, "efficiency": 3, "effectiveness": 3})


def test_curves_have_areas_and_convergence(document):
    growth = next(each for each in document["systems"]["one"]["growth"] if each["measure"] == "operations_2xx")
    strong, weak = growth["curves"]["strong"], growth["curves"]["weak"]
    assert (growth["axis"], growth["xs"][-1], strong["at_95"], weak["at_99"]) == ("requests", 7, 4, 6)
    assert (strong["area"], weak["area"]) == pytest.approx(((1 + 2 + 3 + 3 * 4) / 7, (1 + 2) / 7))


def test_the_faults_of_other_checks_are_listed_apart(tmp_path):
    traffic = [exchange(1, "GET /pets", Silence.DROPPED)]
    with Recording(recording_of(tmp_path / "run.rec", traffic)) as recording:
        field = {"mine": [SimpleNamespace(id="mine.1", summary=summarise(recording))]}
    assert discoveries_of(field) == []
    [found] = discoveries_of(field, server_errors=False)
    assert (found.check, found.sightings["mine"].found) == ("no_response", 1)


def test_the_terminal_names_faults_that_give_no_5xx():
    found = Discovery(
        "a", "a query for each order", "orders", True, {"mine": None}, None, "repeated_call", harmful=True
    )
    system = SimpleNamespace(name="shop", other_discoveries=[found, replace(found, harmful=False)])
    [row] = overall.quiet_faults(SimpleNamespace(systems=[system])).rows
    assert [cell.text for cell in row] == ["shop", "repeated_call", "orders", "a query for each order", "mine"]


def test_who_found_which_fault_and_how_soon(document):
    faults = document["systems"]["two"]["faults"]
    assert [fault["only"] for fault in faults] == ["strong", "strong", None]
    weak = faults[-1]["sightings"]["weak"]
    assert (weak["found"], weak["runs"], weak["median_requests"]) == (2, 3, 7)


def test_a_fault_that_most_runs_miss_has_no_median(tmp_path):
    folder = experiment_folder(tmp_path / "e", {("a", "s"): [{"faults": 1}, {}, {}]})
    sighting = json.loads(reported(folder, "json", tmp_path))["systems"]["s"]["faults"][0]["sightings"]["a"]
    assert (sighting["median_requests"], sighting["fewest_requests"]) == (None, 2)


def test_a_tool_that_sent_few_requests_is_pointed_out(tmp_path):
    folder = experiment_folder(
        tmp_path / "e", {("slow", "s"): [{"operations": 2}], ("quick", "s"): [{"operations": 9}]}
    )
    assert "slow sent only 2 requests a run, where another tool sent 9" in reported(folder, "markdown", tmp_path)


def test_csv_has_a_row_for_every_run(contest, tmp_path):
    rows = list(csv.DictReader(io.StringIO(reported(contest, "csv", tmp_path))))
    assert len(rows) == 16
    assert [(row["tool"], row["system"], row["faults"]) for row in rows if row["valid"] == "false"] == [
        ("weak", "two", "")
    ]


def test_markdown_and_terminal_mark_the_best(contest, tmp_path):
    assert "| strong | **5.0** | **50.0** | **25.0** | **3.0** |" in reported(contest, "markdown", tmp_path)
    console = Console(file=io.StringIO())
    print_experiment(summarise_experiment(ExperimentFolder(contest)), console)
    text = console.file.getvalue()
    assert re.search(r"strong +5.0\* +50.0\* +25.0\* +3.0\*", text)
    assert "strong found the most faults." in text
    assert "The lead is significant on 1 of 2 systems" in text
    assert "the port was taken" in text


def test_every_link_leads_to_a_runs_page(hostile_contest, tmp_path):
    page = reported(hostile_contest, "html", tmp_path, "my report.html")
    links = set(re.findall('href="(my[^"#]+)', page))
    assert len(links) == 2
    assert all('href="../my%20report.html"' in (tmp_path / unquote(link)).read_text() for link in links)


@pytest.mark.parametrize("format", ["html", "json", "csv", "markdown", "svg"])
@pytest.mark.parametrize(
    ("results", "verdict"),
    [
        ({("a", "s"): [None]}, "No run is valid"),
        ({("a", "s"): [{"operations": 0}], ("b", "s"): [{}]}, "No tool found a fault"),
        ({("a", "s"): [{}], ("b", "s"): [None], ("a", "t"): [None], ("b", "t"): [{}]}, "No system has valid runs"),
    ],
)
def test_thin_experiments_are_reported_for_what_they_are(results, verdict, format, tmp_path):
    text = reported(experiment_folder(tmp_path / "e", results), format, tmp_path)
    assert {"csv": "a,s,1", "svg": "<svg"}.get(format, verdict) in text


def test_equal_means_of_faults_are_ranked_by_operations(tmp_path):
    """As floats, 0.2 + 0.4 is more than 0.6."""

    def runs(finds, operations):
        return [{"faults": int(at < finds), "operations": operations} for at in range(5)]

    results = {("a", "s"): runs(1, 1), ("a", "t"): runs(2, 1), ("b", "s"): runs(3, 2), ("b", "t"): runs(0, 2)}
    assert json.loads(reported(experiment_folder(tmp_path / "e", results), "json", tmp_path))["ranking"] == ["b", "a"]


def test_the_csv_has_its_columns_before_any_run_has_begun(tmp_path):
    folder = experiment_folder(tmp_path / "e", {("a", "s"): [None]})
    heading = reported(folder, "csv", tmp_path).splitlines()[0]
    shutil.rmtree(folder / "runs")
    assert reported(folder, "csv", tmp_path).splitlines() == [heading]


def test_unequal_effort_is_said_first_and_a_curve_ends_with_its_run(tmp_path):
    results = {
        ("slow", "one"): [{"operations": 0, "faults": 2}],
        ("quick", "one"): [{"operations": 0, "faults": 6}],
    }
    study = Study(summarise_experiment(ExperimentFolder(experiment_folder(tmp_path, results))))
    assert (
        verdicts.ranking(study)[0] == "Effort was unequal on one. Faults in the first 2 requests: slow 2.0, quick 2.0."
    )
    [growth] = [each for each in study.systems[0].growth if (each.measure, each.axis) == ("faults", "requests")]
    lines = {tool: figures.line_of(tool, 0, growth.xs, curve) for tool, curve in growth.curves.items()}
    assert {tool: (line.xs[-1], line.ys[-1]) for tool, line in lines.items()} == {"slow": (2, 2), "quick": (6, 6)}


def test_kats_measures_sum_the_systems_counts(contest, document, tmp_path):
    """Of 12 documented codes a system, `strong` draws 4 and 6, each with its first request."""
    assert document["status_codes"]["strong"] == pytest.approx({"coverage_2xx": 100 * 10 / 24, "efficiency_2xx": 100})
    assert document["systems"]["two"]["status_codes"]["strong"]["coverage_2xx"] == pytest.approx(50)
    assert "| KAT coverage, 2xx | 41.7 | 16.7 |" in reported(contest, "markdown", tmp_path)
    assert "KAT efficiency, 2xx" in reported(contest, "html", tmp_path)


def test_kats_efficiency_weighs_a_system_by_its_requests(tmp_path):
    folder = ExperimentFolder(experiment_folder(tmp_path / "e", {("a", "s"): [{}], ("a", "t"): [{}]}))
    for record, statuses in zip(folder.records(), ([400, 400, 400, 201], [201, 400]), strict=True):
        folder.recording(record.run).unlink()
        traffic = [exchange(number, "POST /pets", status) for number, status in enumerate(statuses, 1)]
        recording_of(folder.recording(record.run), traffic, spec=PETS)
    pooled = json.loads(reported(folder.path, "json", tmp_path))["status_codes"]["a"]
    assert pooled == pytest.approx(
        {"coverage_2xx": 20, "coverage_4xx": 50, "efficiency_2xx": 100 * 2 / 5, "efficiency_4xx": 100 * 2 / 3}
    )
    first = next(csv.DictReader(io.StringIO(reported(folder.path, "csv", tmp_path))))
    assert [first[name] for name in pooled] == ["0.2", "0.5", "0.25", "1.0"]


def with_truth(path, **hits):
    """Two tools on a system with ground truth and on one without. Gives each tool's folder of artifacts."""
    results = {(tool, system): [{}] for tool in hits for system in ("planted", "plain")}
    folder, homes = ExperimentFolder(experiment_folder(path, results)), {}
    for run in (record.run for record in folder.records() if record.run.system == "planted"):
        (home := folder.artifacts(run) / "stock").mkdir(parents=True)
        homes[run.tool] = home
        if hits[run.tool]:
            lines = (json.dumps({"trace_id": f"{at:032x}", "fault": name}) for at, name in enumerate(hits[run.tool]))
            (home / "planted-stock.jsonl").write_text("\n".join(lines))
    return homes


def planted_shares(folder, tmp_path):
    scores = json.loads(reported(folder, "json", tmp_path))["planted"]["scores"]
    return {tool: score["estimate"]["mean"] for tool, score in scores.items()}


def test_the_share_of_planted_faults_is_of_the_systems_list_or_says_that_there_is_none(document, tmp_path):
    assert document["planted"] is None
    folder = tmp_path / "e"
    homes = with_truth(folder, a=["x", "x", "y", "unplanted:KeyError"], b=["y"], idle=[])
    assert planted_shares(folder, tmp_path) == {"a": 100, "b": 50, "idle": 0}
    assert "of those that any run provoked" in reported(folder, "html", tmp_path)
    (homes["a"] / "planted-stock.txt").write_text("w\nx\ny\nz\n")
    assert planted_shares(folder, tmp_path) == {"a": 50, "b": 25, "idle": 0}
    page = reported(folder, "html", tmp_path)
    assert "Planted (%)" in page and "of those that any run provoked" not in page
    rows = csv.DictReader(io.StringIO(reported(folder, "csv", tmp_path)))
    counts = {row["system"]: (row["planted_provoked"], row["planted_total"]) for row in rows if row["tool"] == "a"}
    assert counts == {"planted": ("2", "4"), "plain": ("", "")}


def test_broken_ground_truth_is_a_caution(tmp_path):
    (with_truth(tmp_path / "e", a=["x"], b=["y"])["b"] / "planted-stock.jsonl").write_text('{"trace_id": "0')
    document = json.loads(reported(tmp_path / "e", "json", tmp_path))
    assert document["planted"] is None
    assert any("planted-stock.jsonl, line 1" in caution for caution in document["cautions"])


def test_the_page_lists_the_faults_of_other_checks(tmp_path):
    folder = ExperimentFolder(experiment_folder(tmp_path / "e", {("a", "s"): [{}]}))
    (path := folder.recording(folder.records()[0].run)).unlink()
    recording_of(path, [exchange(1, "GET /pets", Silence.DROPPED)], spec=PETS)
    assert "<code>no_response</code>" in reported(folder.path, "html", tmp_path)
