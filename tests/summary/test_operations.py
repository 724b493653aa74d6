from resthound.summary.operations import OperationTallies
from tests.support.library import api_of, library
from tests.support.traffic import exchange


def fate(*replies, others_work=True):
    tallies = OperationTallies(api_of(library()))
    if others_work:
        tallies.observe(exchange(), "GET /shelves")
    for each in replies:
        tallies.observe(each, "POST /shelves")
    return tallies.result({})["POST /shelves"]


def test_an_operation_that_judges_its_input_is_not_said_to_be_missing():
    found = fate(*[exchange(status=422, reply={"detail": "name is odd"})] * 16, *[exchange(status=404)] * 6)
    assert found.reason == "422: name is odd"
    assert found.advice == "give a value that the server accepts: --value 'POST /shelves:name=VALUE'"


def test_the_base_path_is_doubted_only_when_nothing_works():
    assert "base path" not in fate(exchange(status=404)).advice
    assert "base path" in fate(exchange(status=404), others_work=False).advice


def test_a_long_page_is_given_by_its_heading():
    page = f"<html><title>Studio</title><body>{'<li>Menu item</li>' * 50}<h1>Page <b>not</b> found</h1></body></html>"
    found = fate(exchange(status=404, reply=page.encode(), reply_headers={"Content-Type": "text/html"}))
    assert found.reason == '404: an HTML page, "Page not found"'
