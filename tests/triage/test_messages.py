import pytest

from tests.support.failures import groups, spec_of, summary_of
from tests.support.known_faults import LOGGED, go_files, python_stack, tomcat_page
from tests.support.traffic import exchange

SPEC = spec_of("GET /users", "GET /tags", "GET /media", "GET /notes")
REFERENCES = ["kQzWfPaa", "xmmbtrew", "Ab3dEf9h", "q1w2e3", "ZZpqLmno"]


def grouped(folder, *failures):
    exchanges = [exchange(number, line, 500, body) for number, (line, body) in enumerate(failures, 1)]
    return summary_of(folder, exchanges, spec=SPEC)


@pytest.mark.parametrize(
    "message", ["Database error. Look for ID {0} in the log.", "{0}: deadlock found in table orders, see ticket {0}x"]
)
def test_what_differs_between_replies_to_one_request_is_no_part_of_a_cause(tmp_path, message):
    lines = ["GET /users", "GET /users", "GET /users?a=1", "GET /users?a=2", "GET /tags"]
    replies = [{"detail": message.format(word)} for word in REFERENCES]
    (fault,) = grouped(tmp_path, *zip(lines, replies, strict=True)).faults
    assert not any(word in fault.title for word in REFERENCES)
    again = [("GET /users", {"detail": message.format(word)}) for word in ("hhTTpoqe", "LkjMnbvc")]
    assert [one.id for one in grouped(tmp_path, *again).faults] == [fault.id]


def test_references_are_known_without_a_repeat_by_never_recurring(tmp_path):
    words = ["kQzWfPaa", "xmmbtrew", "ZZpqLmno"]
    failures = [(f"GET /users?n={at}", f"Query failed on orders, ticket {word}") for at, word in enumerate(words)]
    assert groups(grouped(tmp_path, *failures)) == [[1, 2, 3]]


def test_an_apology_with_a_reference_still_joins_no_operations(tmp_path):
    failures = [(f"GET /{'users' if at < 2 else 'tags'}", f"Error code {word}") for at, word in enumerate(REFERENCES)]
    assert groups(grouped(tmp_path, *failures)) == [[1, 2], [3, 4, 5]]


def test_two_errors_of_one_request_stay_two(tmp_path):
    failures = [("GET /users", "database is locked"), ("GET /users", "division by zero")]
    failures += [(f"GET /tags?n={name}", f"no such column: tag_{name}s") for name in ("id", "owner", "label")]
    assert len(groups(grouped(tmp_path, *failures))) == 5


@pytest.mark.parametrize("body", [LOGGED, "Invalid SQL state", {"msg": "Valami elromlott, kedves vendég"}])
def test_a_message_behind_unrelated_provocations_is_generic_whatever_its_words(tmp_path, body):
    summary = grouped(tmp_path, (f"GET /users?n={2**70}", body), ("GET /tags?q=%00", body), ("GET /media", body))
    assert groups(summary) == [[1], [2], [3]]
    assert summary.faults[0].title.startswith("GET /users: a huge number in query.n gives 500")


def test_resources_below_two_versions_of_an_api_are_still_unrelated(tmp_path):
    lines = ["GET /v1/users", "GET /v2/tags", "GET /v1/media/7"]
    assert groups(grouped(tmp_path, *((line, {"code": 500, **LOGGED}) for line in lines))) == [[1], [2], [3]]


def test_a_message_behind_one_provocation_is_one_cause(tmp_path):
    failures = [(f"GET /{name}?{name}={2**70}", LOGGED) for name in ("users", "tags", "media")]
    assert groups(grouped(tmp_path, *failures)) == [[1, 2, 3]]


def test_plain_requests_all_over_fail_for_one_cause_only_if_the_message_names_one(tmp_path):
    lines = ["GET /users", "GET /tags", "GET /media"]
    assert groups(grouped(tmp_path, *((line, "database is locked") for line in lines))) == [[1, 2, 3]]
    assert groups(grouped(tmp_path, *((line, LOGGED) for line in lines))) == [[1], [2], [3]]


def test_tomcat_is_read_at_its_root_cause(tmp_path):
    pages = [tomcat_page("NullPointerException", "price"), tomcat_page("ArithmeticException", "share")]
    assert [fault.title for fault in grouped(tmp_path, *(("GET /users", page) for page in pages)).faults] == [
        "NullPointerException in Shop.price (Shop.java)",
        "ArithmeticException in Shop.share (Shop.java)",
    ]


def test_a_go_stack_of_files_alone_is_read_below_its_panic(tmp_path):
    summary = grouped(tmp_path, *(("GET /users", go_files("commit.go", line)) for line in (37, 80, 37)))
    assert groups(summary) == [[1, 3], [2]]
    assert summary.faults[0].title.startswith("panic in line 37 (commit.go)")


@pytest.mark.parametrize(
    ("errors", "shown"),
    [
        (["KeyError: 'unit-price'"] * 2, "'unit-price'"),
        (["KeyError: 'name'"] * 2, "'name'"),
        (["KeyError: 'x-17'", "KeyError: 'y-180'"], "'x-17', among others"),
        (
            [f"ValueError: invalid literal with base 10: '{text}'" for text in ("1.5", "2,5")],
            "invalid literal with base 10: …",
        ),
    ],
)
def test_a_title_keeps_what_all_failures_share(tmp_path, errors, shown):
    failures = [(f"GET /users?sort=name&n={at}", python_stack("find", error)) for at, error in enumerate(errors)]
    (fault,) = grouped(tmp_path, *failures).faults
    assert fault.title.endswith(f"in find (shop.py): {shown}")


def test_one_line_that_throws_is_one_fault_whatever_its_message_quotes(tmp_path):
    stack = "com.acme.NotFoundException: {}\n\tat com.acme.Products.find(Products.java:{})"
    thrown = [("No product with id 7 was found", 30), ("No product with id a b c was found", 30), ("Shelf is gone", 41)]
    assert groups(
        grouped(tmp_path, *((f"GET /users?n={each[1]}{len(each[0])}", stack.format(*each)) for each in thrown))
    ) == [[1, 2], [3]]


def dropwizard(dao, column):
    return (
        f'org.h2.jdbc.JdbcSQLException: Value too long for column "{column} VARCHAR(255)": "aaaa (300)"\n'
        "\tat org.h2.table.Column.validate(Column.java:3)\n"
        "\tat io.dropwizard.hibernate.AbstractDAO.persist(AbstractDAO.java:1)\n"
        f"\tat shop.{dao}.create({dao}.java:2)\n"
    )


def test_dropwizards_frames_and_h2s_columns_tell_faults_apart_and_an_older_baseline_still_holds(tmp_path):
    places = [("Tags", "NAME"), ("Tags", "GRP"), ("Users", "NAME")]
    exchanges = [
        exchange(number, f"GET /users?n={number}", 500, dropwizard(*place)) for number, place in enumerate(places, 1)
    ]
    summary = summary_of(tmp_path, exchanges, baseline=frozenset(["0abff9325a1e"]))  # the one fault of 0.1.0
    assert groups(summary) == [[1], [2], [3]]
    assert all(fault.accepted for fault in summary.faults)
