"""The pages in real Chromium. `opened` fails a test on any console message, dialog or network request."""

import shutil
from dataclasses import replace

import pytest

from resthound.jobs.reporting import write_experiment, write_report
from resthound.lab.study.runs import summarise_experiment
from resthound.model.experiment import System, Tool
from resthound.store.experiments import ExperimentFolder
from tests.support.browser import chromium, opened
from tests.support.npm import npm_files
from tests.support.reports import PETS, failing_trace
from tests.support.traffic import exchange, recording_of

pytestmark = pytest.mark.external

OPEN_ALL = "document.querySelectorAll('details').forEach(each => each.open = true)"
BACKGROUND = "getComputedStyle(document.body).backgroundColor"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def pages(tmp_path_factory, pets, hostile, contest, hostile_contest):
    folder = tmp_path_factory.mktemp("pages")
    sources = {"pets": pets, "hostile": hostile, "contest": contest, "hostile_contest": hostile_contest}
    for name, source in sources.items():
        write_report(source, "html", folder / f"{name}.html")
    return {name: folder / f"{name}.html" for name in sources}


@pytest.mark.parametrize("name", ["pets", "hostile", "contest", "hostile_contest"])
def test_a_page_is_quiet_and_fits_a_phone(name, browser, pages):
    with opened(browser, pages[name], width=360) as page:
        page.evaluate(OPEN_ALL)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert ("</script><script>" in page.inner_text("main")) == name.startswith("hostile")


def test_pages_pass_an_accessibility_audit_in_both_themes(browser, pages, tmp_path):
    axe = npm_files("axe-core@4.14.1", tmp_path)["axe.min.js"].decode()
    audit = "axe.run({runOnly: ['wcag2a', 'wcag2aa'], preload: false})"
    audit += ".then(result => result.violations.map(each => [each.id, each.nodes[0].html]))"
    for name in ("pets", "contest"):
        for scheme in ("light", "dark"):
            with opened(browser, pages[name], scheme=scheme) as page:
                page.evaluate(OPEN_ALL)
                page.evaluate(axe)
                assert page.evaluate(audit) == [], (name, scheme)


def test_the_theme_follows_the_system_until_it_is_switched(browser, pages):
    with opened(browser, pages["pets"], scheme="dark") as page:
        assert page.evaluate(BACKGROUND) == "rgb(16, 19, 24)"
        page.click("#theme")
        assert page.evaluate(BACKGROUND) == "rgb(247, 248, 250)"


def test_a_fault_is_found_opened_and_copied_by_keyboard(browser, pages):
    def tab_to(selector):
        for _ in range(10):
            page.keyboard.press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"the keyboard does not reach {selector}")

    with opened(browser, pages["pets"], permissions=["clipboard-read", "clipboard-write"]) as page:
        page.keyboard.type("/keyerror")
        assert page.locator(".fault:visible").count() == 1
        tab_to("summary")
        page.keyboard.press("Enter")
        assert "stock" in page.inner_text(".fault[open] .origin")
        tab_to("[data-copy]")
        page.keyboard.press("Enter")
        page.wait_for_selector("text=Copied")
        assert page.evaluate("navigator.clipboard.readText()") == "curl http://127.0.0.1:9/v1/pets -H Accept:"


def test_filters_and_links_to_hidden_faults(browser, pages):
    with opened(browser, pages["pets"]) as page:
        page.select_option("#faults [data-field=group]", "gateway")
        assert page.inner_text("#faults output") == "1 of 4"
        page.locator("#operations a", has_text="KeyError").first.click()
        assert "KeyError" in page.inner_text(".fault[open] summary")
        page.select_option("#operations select", "missed")
        assert page.locator("#operations li:visible .op").all_inner_texts() == ["DELETE /pets/{id}", "GET /vets"]


def test_an_experiment_leads_to_a_runs_fault_and_back(browser, pages):
    with opened(browser, pages["contest"]) as page:
        assert page.locator("figure").first.locator("circle").count() == 8
        page.evaluate(OPEN_ALL)
        page.locator(".matrix a").first.click()
        page.wait_for_selector(".fault[open]")
        page.click("nav >> text=Experiment")
        page.wait_for_selector("text=strong found the most faults.")


def test_an_experiment_of_1200_runs_stays_usable(browser, contest, tmp_path):
    small = summarise_experiment(ExperimentFolder(contest))
    valid = [run for run in small.runs if run.record.valid]
    tools, systems = [Tool(name=f"tool{at}") for at in range(6)], [System(name=f"api{at}", spec="") for at in range(20)]
    experiment = replace(small.experiment, tools=tuple(tools), systems=tuple(systems), repetitions=10)
    runs = []
    for at, cell in enumerate(experiment.runs()):
        model = valid[at * 7 // 11 % len(valid)]
        runs.append(replace(model, record=replace(model.record, run=cell)))
    large = replace(small, manifest=replace(small.manifest, experiment=experiment), runs=tuple(runs))
    write_experiment(large, "html", tmp_path / "large.html", run_pages=False)
    assert (tmp_path / "large.html").stat().st_size < 5_000_000
    with opened(browser, tmp_path / "large.html") as page:
        page.select_option("#runs [data-field=system]", "api1")
        page.select_option("#runs [data-field=tool]", "tool2")
        assert page.inner_text("#runs output") == "10 of 1200"


def test_100_000_exchanges_with_thousands_of_faults_make_a_page_under_5_mb(browser, tmp_path):
    def name(number):
        return "".join(chr(ord("a") + int(digit)) for digit in str(number)) + "Error"

    failing = range(25, 100_001, 25)
    exchanges = (
        exchange(number, f"GET /pets/{number}", *((200, {}) if number % 25 else (500, "x" * 3000)))
        for number in range(1, 100_001)
    )
    spans = [span for number in failing for span in failing_trace(number, f"service{number % 7}", name(number))]
    recording = recording_of(tmp_path / "large" / "r.rec", exchanges, spans=spans, spec=PETS)
    write_report(recording, "html", tmp_path / "large.html")
    shutil.rmtree(recording.parent)
    assert (tmp_path / "large.html").stat().st_size < 5_000_000
    with opened(browser, tmp_path / "large.html") as page:
        assert page.inner_text("h1").startswith("4,000 faults found")
        assert "more faults" in page.inner_text("#faults > .note")
