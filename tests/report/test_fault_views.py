"""What a newcomer does with a recording's page, in real Chromium."""

import re

import pytest

from resthound.jobs.reporting import write_report
from tests.support.browser import chromium, opened
from tests.support.failures import GENERIC, call
from tests.support.families import families_recording
from tests.support.traffic import exchange, recording_of, span

pytestmark = pytest.mark.external


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def pages(tmp_path_factory, pets):
    folder = tmp_path_factory.mktemp("views")
    spans = [span(1, "g", None, "gateway", 500), call(1, "c", "g", "gateway", "stock", 500, path="/x")]
    silent = recording_of(folder / "silent.rec", [exchange(1, "GET /", 500, GENERIC)], spans=spans)
    sources = {"pets": pets, "families": families_recording(folder / "families.rec"), "silent": silent}
    for name, source in sources.items():
        write_report(source, "html", folder / f"{name}.html")
    return {name: folder / f"{name}.html" for name in sources}


def test_a_phones_first_screen_has_the_verdict_and_what_to_fix_first(browser, pages):
    with opened(browser, pages["families"], width=360, height=640) as page:
        assert page.inner_text(".standing") == "The build fails"
        assert page.inner_text("h1") == "4 faults found, in 2 families."
        first = page.locator(".first a")
        assert [text.split(":")[0] for text in first.all_inner_texts()] == ["GET /pools/{id}", "OverflowError"]
        assert first.last.bounding_box()["y"] < 600
        first.last.click()
        assert page.locator(".family[open] .fault:visible").count() == 3


def test_one_operations_faults_are_shown_by_its_name_and_by_its_link(browser, pages):
    with opened(browser, pages["families"]) as page:
        page.fill("#faults input", "GET /assets")
        assert page.locator(".fault:visible").count() == 2
        page.select_option("#operations select", "faulty")
        assert page.locator("#operations li:visible").count() == 5
        page.click("#operations [data-value='GET /users']")
        assert page.locator(".fault:visible .title").all_inner_texts()[0].startswith("GET /users:")
        assert page.inner_text("#faults output") == "1 of 8"


def test_the_level_comes_with_what_holds_it_back(browser, pages):
    with opened(browser, pages["families"]) as page:
        for place in (".tiles", "#coverage"):
            assert "send a request to /shutdown (not tried" in page.inner_text(place)


def test_a_case_starts_with_its_failing_request_and_copies_as_one_script(browser, pages):
    with opened(browser, pages["families"], permissions=["clipboard-read", "clipboard-write"]) as page:
        page.locator(".first a").first.click()
        assert "limit=0" in page.locator(".fault[open] pre").first.inner_text()
        assert "export REDACTED_AUTHORIZATION" in page.inner_text(".fault[open]")
        page.click(".fault[open] >> text=Copy script")
        page.wait_for_selector("text=Copied")
        commands = re.findall(r"(?m)^curl .*?(/pools[^\s']*)", page.evaluate("navigator.clipboard.readText()"))
        assert commands == ["/pools", "/pools/pool-17?limit=0"]


def test_counts_agree_and_the_map_leads_to_a_services_faults(browser, pages):
    with opened(browser, pages["pets"]) as page:
        tally = page.inner_text(".tally")
        failing, passing = (sum(map(int, re.findall(rf"(\d+) {word}", tally))) for word in ("failing", "not failing"))
        assert page.inner_text("h1").startswith(f"{failing} faults")
        assert page.locator("#faults h3 small").all_inner_texts() == [f"{failing} faults", f"{passing} fault"]
        assert page.locator(".fault").count() == failing + passing
        page.click(".map [data-value=stock]")
        assert ["KeyError" in text for text in page.locator(".fault:visible").all_inner_texts()] == [True]


def test_the_origin_tag_on_a_callers_row_names_the_callee(browser, pages):
    with opened(browser, pages["silent"]) as page:
        assert page.inner_text(".trace .origin .tag") == "origin: its callee, stock"
        assert "1 of 2 services sent no spans" in page.inner_text(".tiles")


def test_a_link_opens_a_fault_in_a_filtered_family_and_a_filter_holds_after_back(browser, pages):
    with opened(browser, pages["families"]) as page:
        page.select_option("#faults [data-field=check]", "response_schema")
        page.goto(pages["pets"].as_uri())
        page.go_back()
        page.wait_for_function(
            "() => !document.querySelector('#faults [data-field=check]').value"
            " || document.querySelector('#faults output').value == '4 of 8'"
        )
        page.select_option("#faults [data-field=check]", "response_schema")
        page.locator("#operations a", has_text="OverflowError").first.click()
        assert "OverflowError" in page.inner_text(".fault[open]:visible summary")


def test_a_phone_shows_every_service_and_each_tables_last_column(browser, pages):
    with opened(browser, pages["pets"], width=360) as page:
        assert {"stock", "gateway"} <= set(page.locator(".tally a:visible").all_inner_texts())
        edges = page.locator("tbody tr > :last-child").evaluate_all(
            "all => all.map(one => one.getBoundingClientRect().right)"
        )
        assert edges
        assert max(edges) <= 360
